#include "cli/cluster/table.h"

/* A longer cell pushes only the rest of its own row aside. */
#define WIDEST_COLUMN 32

void sf_table_add(struct sf_table *table, const char *const *row)
{
	for (size_t column = 0; column < table->columns; column++) {
		const size_t start = table->cells.length, length = strlen(row[column]);

		sf_buf_add(&table->cells, row[column], length + 1);
		if (table->cells.failed)
			return;
		sf_plain(table->cells.data + start);
		table->widths[column] = SF_MAX(table->widths[column], SF_MIN(length, WIDEST_COLUMN));
		table->count++;
	}
}

void sf_table_print(const struct sf_table *table, struct sf_buf *out)
{
	const char *cell = table->cells.data;

	out->failed |= table->cells.failed;
	for (size_t i = 0; i < table->count; i++, cell += strlen(cell) + 1) {
		if ((i + 1) % table->columns)
			sf_buf_printf(out, "%-*s  ", (int)table->widths[i % table->columns], cell);
		else
			sf_buf_printf(out, "%s\n", cell);
	}
}
