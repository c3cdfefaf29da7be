#include "lib/incident/down.h"

#include "lib/fence/decide.h"
#include "lib/incident/fence.h"
#include "lib/incident/survivors.h"

/* How old a reading may be when DOWN rests on it. */
#define SAMPLE_AGE 10
#define NODE_AGE 1

struct inquiry {
	struct sf_visit *visit;
	struct sf_neighbours *neighbours;
	struct sf_facts facts;
	double node_read; /* or 0 */
	bool table_read;
};

static bool down_is_possible(const struct inquiry *inquiry)
{
	return sf_decide(&inquiry->facts) >= SF_IN_DOUBT && !inquiry->visit->incident->fence.released;
}

static int ask_job(struct inquiry *inquiry, struct sf_err *err)
{
	struct sf_incident *incident = inquiry->visit->incident;
	struct sf_slurm_job job;

	if (sf_slurm_job(&inquiry->visit->slurm, (uint32_t)incident->job, &job, err) < 0)
		return -1;
	inquiry->facts.job_ended = incident->fence.job_ended = !job.here;
	if (job.completing && job.end_time > 0 && job.end_time <= incident->opened && !incident->killed)
		incident->killed = job.end_time;
	return 0;
}

static int ask_table(struct inquiry *inquiry, struct sf_err *err)
{
	struct sf_incident *incident = inquiry->visit->incident;
	struct sf_slurm_jobs jobs;
	bool running = false;

	if (sf_slurm_jobs(&inquiry->visit->slurm, &jobs, err) < 0)
		return -1;
	for (const struct sf_slurm_job *job = jobs.at; job < jobs.at + jobs.n; job++) {
		running |= job->running;
		if (job->here || (job->id != incident->job && !sf_incident_covers(incident->node, job->id, 0)))
			sf_neighbours_add(inquiry->neighbours, job->id);
	}
	inquiry->table_read = true;
	inquiry->facts.neighbours = inquiry->neighbours->jobs.n || inquiry->neighbours->unknown;
	/* A running job shows in the node's record too, which is cheaper to ask for. */
	incident->schedule.held_by_node = running;
	incident->schedule.held_by_table = inquiry->facts.neighbours && !running;
	return 0;
}

static int ask_node(struct inquiry *inquiry, struct sf_err *err)
{
	if (sf_visit_begin(inquiry->visit, err) < 0)
		return -1;
	inquiry->node_read = sf_now();
	return 0;
}

/*
 * A suspended job holds no CPUs. With PrologFlags=Contain it still has a step here, but we pass over the
 * steps of a job that has an incident. Otherwise only the job table shows it.
 */
static int needs_table(struct inquiry *inquiry, bool *needed, struct sf_err *err)
{
	const struct sf_incident *incident = inquiry->visit->incident;
	struct sf_siblings siblings;
	struct sf_slurm_site site;

	if (sf_slurm_site(&inquiry->visit->slurm, &site, err) < 0)
		return -1;
	sf_siblings_read(incident, &siblings);
	*needed = !site.contain || !incident->place.version || siblings.any_open;
	return 0;
}

/*
 * Stops at the first answer against DOWN, and starts with the question that had one last time. Otherwise the node comes
 * last, so that its reading is still fresh when we change it.
 */
static int inquire(struct inquiry *inquiry, struct sf_err *err)
{
	struct sf_incident *incident = inquiry->visit->incident;
	const struct sf_schedule *schedule = &incident->schedule;
	bool needed = false;

	if (sf_decide(&inquiry->facts) == SF_JOB_RUNS && ask_job(inquiry, err) < 0)
		return -1;
	if (down_is_possible(inquiry) && needs_table(inquiry, &needed, err) < 0)
		return -1;
	if (down_is_possible(inquiry) && (schedule->held_by_table || (needed && !schedule->held_by_node)) &&
	    ask_table(inquiry, err) < 0)
		return -1;
	if (down_is_possible(inquiry) && sf_now() - schedule->sampled_at > SAMPLE_AGE) {
		sf_gather_progress(incident);
		inquiry->facts.progress = sf_progress_named(incident->progress);
	}
	if (!down_is_possible(inquiry))
		return 0;
	if (ask_node(inquiry, err) < 0)
		return -1;
	inquiry->facts.neighbours = !inquiry->visit->node.empty;
	if (down_is_possible(inquiry) && !inquiry->table_read && (needed || inquiry->visit->siblings.any_open) &&
	    ask_table(inquiry, err) < 0)
		return -1;
	if (down_is_possible(inquiry) && sf_now() - inquiry->node_read > NODE_AGE && ask_node(inquiry, err) < 0)
		return -1;
	inquiry->facts.confirmed = inquiry->visit->node.empty;
	return 0;
}

static void note_choice(struct sf_incident *incident, enum sf_choice choice, const struct sf_neighbours *neighbours)
{
	static const char *const why_not[] = {
		[SF_BY_SETTING] = "NodeAction=drain",
		[SF_FOR_EPILOG] = "only the epilog holds the job",
		[SF_NOT_STUCK] = "the job may yet end by itself",
		[SF_JOB_RUNS] = "the job still runs, and DOWN would end it on all its nodes",
		[SF_IN_DOUBT] = "slurmctld has not confirmed that the node is empty",
	};

	if (choice == SF_DOWN)
		sf_fence_note(incident, "downed", "Downed and drained: the job has ended, and no other runs here.");
	else
		sf_fence_note(incident, "drained", "Drained, not downed: %s.",
			      choice == SF_FOR_NEIGHBOURS ? sf_neighbours_text(neighbours).text : why_not[choice]);
}

int sf_down_consider(struct sf_incident *incident, const struct sf_config *config, struct sf_review *review,
		     double deadline, struct sf_err *err)
{
	SF_VISIT(visit, incident, config, deadline);
	struct inquiry inquiry = {
		.visit = &visit,
		.neighbours = review->neighbours,
		.facts = { .node_action = config->node_action,
			   .epilog = sf_incident_is_epilog(incident),
			   .progress = sf_progress_named(incident->progress),
			   .neighbours = review->neighbours->jobs.n || review->neighbours->unknown,
			   .job_ended = incident->fence.job_ended },
	};
	/* Once is enough: with ReturnToService=2 Slurm lifts our DOWN, and we let it. */
	bool deciding = review->decide && !incident->fence.downed;

	if (deciding && inquire(&inquiry, err) < 0)
		return -1;
	if (review->check_reason && inquiry.node_read == 0 && ask_node(&inquiry, err) < 0)
		return -1;
	review->found_stock = visit.stock;
	if (incident->fence.released)
		return 0;

	enum sf_choice choice = sf_decide(&inquiry.facts);

	if (deciding && choice == SF_DOWN) {
		if (sf_visit_change(&visit, SF_SLURM_DOWN, err) < 0)
			return -1;
	} else if ((review->check_reason || visit.stock) && sf_visit_refresh_reason(&visit, err) < 0) {
		return -1;
	}
	if (deciding)
		note_choice(incident, choice, review->neighbours);
	return 0;
}
