/* Columns that are as wide as their text. */
#ifndef SF_TABLE_H
#define SF_TABLE_H

#include "lib/base/text.h"

#define SF_MOST_COLUMNS 8

/* Starts zeroed but for columns. SF_FREE releases it. */
struct sf_table {
	struct sf_buf cells; /* each ends with NUL */
	size_t columns, count;
	size_t widths[SF_MOST_COLUMNS];
};

/* Appends a row, as plain text. */
void sf_table_add(struct sf_table *table, const char *const *row);
#define SF_TABLE_ROW(table, ...) sf_table_add(table, (const char *const[SF_MOST_COLUMNS]){ __VA_ARGS__ })
void sf_table_print(const struct sf_table *table, struct sf_buf *out);

#endif
