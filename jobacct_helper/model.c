#include "jobacct_helper/model.h"

#include "lib/config/config.h"

#include <math.h>

#define TERMS 3

/* Solves the normal equations for the terms in the mask. Counts are scaled to 1, to keep the matrix well behaved. */
static bool solve(const double *counts, const double *costs, size_t n, unsigned mask, double *terms)
{
	double matrix[TERMS][TERMS + 1] = { 0 }, scale = 1;

	for (size_t k = 0; k < n; k++)
		scale = SF_MAX(scale, counts[k]);
	for (int i = 0; i < TERMS; i++) {
		matrix[i][i] = !(mask >> i & 1);
		for (size_t k = 0; k < n && (mask >> i & 1); k++) {
			for (int j = 0; j < TERMS; j++)
				matrix[i][j] += (mask >> j & 1) * pow(counts[k] / scale, i + j) / (costs[k] * costs[k]);
			matrix[i][TERMS] += pow(counts[k] / scale, i) / costs[k];
		}
	}
	for (int i = 0; i < TERMS; i++) {
		for (int row = 0; row < TERMS; row++) {
			double factor = row == i ? 0 : matrix[row][i] / matrix[i][i];

			for (int j = 0; j <= TERMS; j++)
				matrix[row][j] -= factor * matrix[i][j];
		}
	}
	for (int i = 0; i < TERMS; i++) {
		terms[i] = matrix[i][TERMS] / matrix[i][i] / pow(scale, i);
		if (!isfinite(terms[i]) || terms[i] < 0)
			return false;
	}
	return true;
}

struct sf_model sf_model_fit(const double *counts, const double *costs, size_t n)
{
	/* Simplest first, since a later one has to be plainly better. One point is taken for a line through zero. */
	static const unsigned masks[] = { 2, 1, 3, 6, 5, 4, 7 };
	struct sf_model best = { .typical_error = INFINITY };

	for (size_t i = 0; i < SF_LEN(masks); i++) {
		struct sf_model model = { 0 };

		if ((size_t)__builtin_popcount(masks[i]) > n || !solve(counts, costs, n, masks[i], model.terms))
			continue;
		for (size_t k = 0; k < n; k++) {
			double error = fabs(sf_model_cost(&model, counts[k]) / costs[k] - 1);

			model.typical_error += error * error / (double)n;
			model.worst_error = SF_MAX(model.worst_error, error);
		}
		model.typical_error = sqrt(model.typical_error);
		if (model.typical_error < best.typical_error - 1e-9)
			best = model;
	}
	return best;
}

double sf_model_cost(const struct sf_model *model, double count)
{
	return model->terms[0] + model->terms[1] * count + model->terms[2] * count * count;
}

double sf_model_count(const struct sf_model *model, double cost)
{
	double linear = model->terms[1], rest = cost - model->terms[0];

	if (rest <= 0)
		return 0;
	if (sf_model_cost(model, SF_PIDS_LIMIT) < cost)
		return -1;
	return 2 * rest / (linear + sqrt(linear * linear + 4 * model->terms[2] * rest));
}
