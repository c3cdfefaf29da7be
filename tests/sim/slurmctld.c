#include "tests/sim/slurmctld.h"

#include <stdio.h>
#include <string.h>

#define EACH_JOB(job, model) \
	for (__typeof__(&(model)->jobs[0]) job = (model)->jobs; job < (model)->jobs + (model)->job_count; job++)

bool model_is_active(const struct model_job *job)
{
	return job->state == MODEL_RUNNING || job->state == MODEL_SUSPENDED;
}

bool model_in_service(const struct model_node *node)
{
	return !node->drain && !node->down;
}

int model_count(const struct model *model, int node, enum model_job_state state)
{
	int count = 0;

	EACH_JOB(job, model)
		count += job->state == state && (job->nodes >> node & 1);
	return count;
}

int model_count_completing(const struct model *model, int node)
{
	int count = 0;

	EACH_JOB(job, model)
		count += (int)(job->awaited >> node & 1);
	return count;
}

bool model_has_jobs(const struct model *model, int node)
{
	return model_count(model, node, MODEL_RUNNING) || model_count(model, node, MODEL_SUSPENDED) ||
	       model_count_completing(model, node);
}

bool model_is_empty(const struct model *model, int node)
{
	return model->nodes[node].down || !model_count(model, node, MODEL_RUNNING);
}

/* slurmdbd hears of a node only once it has no job, and not when only its reason changes. */
static void account(struct model *model, int node)
{
	struct model_node *record = &model->nodes[node];

	if (!model_in_service(record) && !model_count(model, node, MODEL_RUNNING) &&
	    !model_count_completing(model, node))
		strcpy(record->accounted, record->reason); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
}

void model_set_reason(struct model *model, int node, const char *reason)
{
	struct model_node *record = &model->nodes[node];

	if (strcmp(record->reason, reason) == 0)
		return;
	snprintf(record->reason, sizeof(record->reason), "%s", reason);
	record->reason_date = model->date;
}

/* A change of state cancels ResumeAfter, and a state that the node has already does not. */
static void set_state(struct model *model, int node, bool *flag, const char *reason, int64_t resume_after)
{
	struct model_node *record = &model->nodes[node];

	if (resume_after || !*flag)
		record->resume_date = resume_after ? model->date + resume_after : 0;
	if (!*flag)
		record->reason_date = model->date;
	*flag = true;
	model_set_reason(model, node, reason);
}

void model_drain(struct model *model, int node, const char *reason, int64_t resume_after)
{
	set_state(model, node, &model->nodes[node].drain, reason, resume_after);
	account(model, node);
}

void model_end_job(struct model *model, struct model_job *job, enum model_job_state state)
{
	job->state = state;
	job->end_date = model->date;
	for (int node = 0; node < MODEL_NODES; node++)
		job->awaited |= model->nodes[node].down ? 0 : job->nodes & 1U << node;
}

/* slurmctld takes one component's node, past or present, or one component's NODE_FAIL, for the whole job's. */
static bool counts_as_on_node(const struct model *model, const struct model_job *job, int node)
{
	EACH_JOB(part, model)
		if (job->het_id && part->het_id == job->het_id &&
		    ((part->nodes >> node & 1) || part->state == MODEL_NODE_FAIL))
			return true;
	return job->nodes >> node & 1;
}

void model_down(struct model *model, int node, const char *reason, int64_t resume_after)
{
	set_state(model, node, &model->nodes[node].down, reason, resume_after);
	EACH_JOB(job, model) {
		job->awaited &= ~(1U << node);
		if (model_is_active(job) && counts_as_on_node(model, job, node))
			model_end_job(model, job, MODEL_NODE_FAIL);
	}
	account(model, node);
}

/* A node that has jobs keeps the text of its reason. A power-down that has been asked for stays. */
bool model_resume(struct model *model, int node)
{
	struct model_node *record = &model->nodes[node];

	if (record->invalid || (model_in_service(record) && !record->reboot_requested))
		return false;
	record->drain = record->down = record->reboot_requested = record->reboot_issued = false;
	record->resume_date = 0;
	record->accounted[0] = '\0';
	if (!model_has_jobs(model, node))
		record->reason[0] = '\0';
	return true;
}

void model_append(struct model *model, int node, const char *text)
{
	struct model_node *record = &model->nodes[node];
	size_t length = strlen(record->reason);

	if (!strstr(record->reason, text))
		snprintf(record->reason + length, sizeof(record->reason) - length, "%s%s", length ? " : " : "", text);
	record->reason_date = model->date;
}

void model_request_power_down(struct model *model, int node, int64_t delay)
{
	model->nodes[node].power_down_date = model->date + delay;
	model->nodes[node].power_down_requested = !model->nodes[node].powering_down;
}

void model_request_reboot(struct model *model, int node)
{
	struct model_node *record = &model->nodes[node];

	record->reboot_requested |= !record->reboot_issued && !record->power_down_requested && !record->powering_down;
}

/* A node that is drained already keeps no trace of the failure. */
bool model_complete(struct model *model, struct model_job *job, int node, bool failed)
{
	struct model_node *record = &model->nodes[node];
	bool drains = failed && !record->drain, awaited = job->awaited >> node & 1;

	job->awaited &= ~(1U << node);
	if (drains && model_in_service(record))
		model_set_reason(model, node, "Epilog error");
	record->drain |= drains;
	if (awaited)
		account(model, node);
	return drains;
}

void model_reboot_times_out(struct model *model, int node)
{
	struct model_node *record = &model->nodes[node];

	if (!record->reboot_issued || record->invalid)
		return;
	record->reboot_issued = false;
	record->drain = record->drain && !model->timeout_undrains;
	model_append(model, node, "reboot timed out");
}

/* DOWN goes after a reboot that Slurm has issued, and always with ReturnToService=2. */
void model_register(struct model *model, int node, bool invalid)
{
	struct model_node *record = &model->nodes[node];

	record->invalid = invalid;
	record->powering_down = false;
	if (invalid) {
		record->drain |= !record->down;
		model_set_reason(model, node, "gres/gpu count reported lower than configured (7 < 8)");
		return;
	}
	if (record->down && (record->reboot_issued || model->return_to_service)) {
		record->down = false;
		record->resume_date = 0;
	}
	record->reboot_issued = false;
}

enum model_news model_background(struct model *model, int node)
{
	struct model_node *record = &model->nodes[node];

	if (record->resume_date && model->date > record->resume_date) {
		record->resume_date = 0;
		return model_resume(model, node) ? MODEL_TIMER_FIRED : MODEL_NO_NEWS;
	}
	if ((!record->reboot_requested && !record->power_down_requested) || model_has_jobs(model, node))
		return MODEL_NO_NEWS;
	if (record->reboot_requested) {
		record->reboot_requested = false;
		record->reboot_issued = record->down = true;
		model_append(model, node, "reboot issued");
		return MODEL_REBOOT_ISSUED;
	}
	if (record->reboot_issued || model->date < record->power_down_date)
		return MODEL_NO_NEWS;
	record->power_down_requested = record->drain = false;
	record->powering_down = true;
	return MODEL_POWER_DOWN_BEGUN;
}
