/* A sweep and its analysis, to and from JSON. */
#include "jobacct_helper/jobacct.h"

const char *const sf_shape_names[] = { "processes", "threads", "churn", "ssh", NULL };

#define SLURM(kind, member) SF_JSON_FIELD(#member, kind, struct sf_sweep_slurm, member)
#define NODE(kind, member) SF_JSON_FIELD(#member, kind, struct sf_sweep_node, member)
#define POINT(kind, member) SF_JSON_FIELD(#member, kind, struct sf_point, member)
#define THRESHOLD(kind, member) SF_JSON_FIELD(#member, kind, struct sf_threshold, member)

static const struct sf_json_field sweep_fields[] = { SF_JSON_ENUM("shape", sf_shape_names, struct sf_sweep, shape),
						     { 0 } };
const struct sf_json_field sf_sweep_slurm_fields[] = { SLURM(TEXT, version),
						       SLURM(TEXT, gather_type),
						       SLURM(TEXT, gather_params),
						       SLURM(TEXT, gather_frequency),
						       SLURM(TEXT, proctrack),
						       SLURM(INT, interval),
						       { 0 } };
static const struct sf_json_field node_fields[] = { NODE(TEXT, host),       NODE(TEXT, kernel),
						    NODE(TEXT, cpu_model),  NODE(INT, cgroup_version),
						    NODE(INT, cores),       NODE(INT, cpus),
						    NODE(INT, slurm_cores), { 0 } };
static const struct sf_json_field point_fields[] = { POINT(INT, processes),    POINT(INT, polls),
						     POINT(REAL, poll_cpu_ms), POINT(REAL, min_ms),
						     POINT(REAL, max_ms),      { 0 } };
static const struct sf_json_field threshold_fields[] = {
	THRESHOLD(INT, core_percent), THRESHOLD(KNOWN, processes), THRESHOLD(BOOL, extrapolated), { 0 }
};

static double if_measured(json_object *point, const char *key)
{
	return sf_json_get(point, key) ? sf_json_real(point, key) : -1;
}

void sf_sweep_from_json(json_object *document, struct sf_sweep *sweep)
{
	json_object *points = sf_json_get(document, "points");
	double counts[SF_MOST_POINTS], costs[SF_MOST_POINTS];

	*sweep = (struct sf_sweep){ .n = SF_MIN(sf_json_length(points), SF_MOST_POINTS) };
	sf_json_restore(document, sweep_fields, sweep);
	sf_json_restore(sf_json_get(document, "slurm"), sf_sweep_slurm_fields, &sweep->slurm);
	sf_json_restore(sf_json_get(document, "node"), node_fields, &sweep->node);
	sweep->timed_sstat = json_object_object_get_ex(sf_json_at(points, 0), "sstat_ms", NULL);
	for (size_t i = 0; i < sweep->n; i++) {
		sf_json_restore(sf_json_at(points, i), point_fields, &sweep->at[i]);
		sweep->at[i].login_cpu_ms = if_measured(sf_json_at(points, i), "login_cpu_ms");
		sweep->at[i].sstat_ms = if_measured(sf_json_at(points, i), "sstat_ms");
		counts[i] = (double)sweep->at[i].processes;
		costs[i] = SF_MAX(sweep->at[i].poll_cpu_ms, 0.001);
	}
	sweep->model = sf_model_fit(counts, costs, sweep->n);
}

json_object *sf_sweep_load(const char *path, struct sf_sweep *sweep, struct sf_err *err)
{
	SF_JSON document = sf_json_load(path, NULL, err);

	sf_sweep_from_json(document, sweep);

	bool sound =
		sweep->n && sweep->n == sf_json_length(sf_json_get(document, "points")) && sweep->slurm.interval > 0;

	SF_EACH_POINT(point, sweep)
		sound = sound && point->processes > (point > sweep->at ? point[-1].processes : 0) &&
			point->poll_cpu_ms > 0;
	if (document && !sound)
		sf_fail(err,
			"%s is not a sweep: a sweep has an interval, and up to %d points with rising counts and their costs",
			path, SF_MOST_POINTS);
	return sound ? json_object_get(document) : NULL;
}

void sf_analysis_to_json(const struct sf_sweep *sweep, const struct sf_analysis *analysis, json_object *document)
{
	json_object *model = sf_json_add_object(document, "model"),
		    *thresholds = sf_json_add_array(document, "thresholds"),
		    *list = sf_json_add_array(document, "advice");

	sf_json_add_real(model, "fixed_ms", sweep->model.terms[0]);
	sf_json_add_real(model, "linear_ms", sweep->model.terms[1]);
	sf_json_add_real(model, "quadratic_ms", sweep->model.terms[2]);
	sf_json_add_real(model, "typical_error_percent", sweep->model.typical_error * 100);
	sf_json_add_real(model, "worst_error_percent", sweep->model.worst_error * 100);
	sf_json_add_real(document, "budget_percent", analysis->budget);
	sf_json_add_real(document, "budget_ms", analysis->budget_ms);
	for (size_t i = 0; i < SF_LEN(analysis->thresholds); i++)
		sf_json_store(sf_json_add_object(thresholds, NULL), threshold_fields, &analysis->thresholds[i]);
	if (analysis->grows_with_age != SF_UNKNOWN)
		sf_json_add_bool(document, "grows_with_age", analysis->grows_with_age == SF_YES);
	for (const struct sf_setting_advice *advice = analysis->advice;
	     advice < analysis->advice + analysis->advice_count; advice++) {
		json_object *item = sf_json_add_object(list, NULL), *lines = sf_json_add_array(item, "lines");

		sf_json_add_text(item, "file", "%s", advice->file);
		for (size_t i = 0; i < SF_LEN(advice->lines) && advice->lines[i].text[0]; i++)
			sf_json_add_text(lines, NULL, "%s", advice->lines[i].text);
		sf_json_add_text(item, "why", "%s", advice->why.text);
		sf_json_add_text(item, "loses", "%s", advice->loses.text);
	}
}
