/* From saved text of any length and under any prefix to evidence: stacks, the output of ps, and log lines. */
#ifndef SF_SAVED_TEXT_H
#define SF_SAVED_TEXT_H

#include "lib/evidence/evidence.h"

/* Leaves evidence->taken false if the text shows nothing. Memory does not grow with the input. */
int sf_saved_text_read(FILE *in, struct sf_evidence *evidence, struct sf_err *err);

#endif
