/* How one node's news goes into a job's SystemComment, which the job's other nodes also write. Reads nothing. */
#ifndef SF_VERDICT_TEXT_H
#define SF_VERDICT_TEXT_H

#include "lib/publish/notice.h"

/*
 * Gives the whole new comment, and returns whether it says more than the old one. ended is the date of the job's end,
 * or 0. Other people's text stays as it is, and where it is.
 */
bool sf_verdict_text_amend(const char *before, int64_t ended, const struct sf_notice *news, struct sf_buf *after);

#endif
