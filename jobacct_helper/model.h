/* The cost of a poll as fixed + linear n + quadratic n^2 milliseconds, and what follows from it. */
#ifndef SF_MODEL_H
#define SF_MODEL_H

#include "lib/base/util.h"

struct sf_model {
	double terms[3];
	double typical_error, worst_error; /* relative */
};

/* Least relative squares, with no term below zero. */
struct sf_model sf_model_fit(const double *counts, const double *costs, size_t n);
double sf_model_cost(const struct sf_model *model, double count);
/* The count at which a poll costs that much: 0 if it always costs more, and -1 if no node could hold so many. */
double sf_model_count(const struct sf_model *model, double cost);

#endif
