#include "lib/jobs/pids.h"

#include "lib/jobs/cap.h"
#include "lib/kernel/mounts.h"

#include <inttypes.h>

/* No limit that is worth a message lies below this, and most jobs never get here. */
#define LEAST_PEAK 16

struct sf_pids_tree sf_pids_tree_of(const struct sf_job *job)
{
	struct sf_pids_tree tree = { .place = &job->place, .own_dir = job->pids_dir };

	SF_SET(tree.name, "job_%u.%s", job->id, job->node);
	return tree;
}

/* The register can lack steps for a while, as during an upgrade. */
static bool tree_has_steps(const struct sf_job *job)
{
	SF_FREE struct sf_paths steps = { 0 };

	if (job->pids_dir[0])
		sf_dir_folders(sf_path_join(job->pids_dir, ""), &steps);
	SF_EACH(step, steps)
		if (sf_cgroup_any_thread(step->text))
			return true;
	return false;
}

int sf_pids_prepare(struct sf_job *job, struct sf_step *step, struct sf_err *err)
{
	struct sf_pids_tree tree = sf_pids_tree_of(job);
	bool further = false;

	SF_EACH(other, job->steps)
		further = further || other->counted;

	int status = sf_pids_tree_add(&tree, step->id, further, job->pids_dir, err);

	if (!further && tree_has_steps(job))
		job->found_cap = SF_MAX(sf_file_number(job->pids_dir, "pids.max"), 0);
	step->counted = status == 0;
	/* A requeued job can be given the cgroup that it left behind. */
	step->limit = SF_LIMIT_UNWRITTEN;
	step->refusals =
		step->counted ? sf_pids_tree_refusals(&tree, sf_pids_tree_counter(&tree, step->id).text, false) : 0;
	return status;
}

static void find_v1_dir(pid_t task, const char *controller, const char *sign, char dir[SF_PATH])
{
	char found[SF_PATH], *job;

	if (!sf_cgroup_of(task, controller, found) || !(job = strstr(found, sign)))
		return;
	*strchrnul(job + strlen(sign), '/') = '\0';
	sf_format(dir, SF_PATH, "%s", found);
}

void sf_pids_note_counters(struct sf_job *job, pid_t task)
{
	if (sf_cgroup_is_unified(&job->place) || !task)
		return;
	find_v1_dir(task, "memory", "/job_", job->memory_dir);
	find_v1_dir(task, "cpuacct", "/job_", job->cpu_dir);
	find_v1_dir(task, "pids", "/stepfence/job_", job->pids_dir);
}

/* On v2, each step's limit is what the step held at the last balance, plus the room that the job then had. */
int64_t sf_pids_take_over(struct sf_job *job)
{
	struct sf_pids_tree tree = sf_pids_tree_of(job);
	int64_t sum = 0, sharers = 0, lowest = INT64_MAX, room = 0;

	SF_EACH(step, job->steps)
		sf_pids_note_counters(job, sf_cgroup_any_thread(sf_cgroup_user(&job->place, step->id).text));
	SF_EACH(step, job->steps) {
		struct sf_path dir = sf_pids_tree_counter(&tree, step->id);
		int64_t holds = sf_file_number(dir.text, "pids.current");

		if (step->counted || holds < 0)
			continue;
		step->counted = true;
		step->limit = sf_file_number(dir.text, "pids.max");
		step->refusals = sf_pids_tree_refusals(&tree, dir.text, true);
		if (step->limit <= 0 || (step->id == SF_STEP_EXTERN && step->limit == job->limits.extern_max))
			continue;
		sum += step->limit;
		sharers++;
		room = step->limit < lowest ? SF_MAX(step->limit - holds, 0) : room;
		lowest = SF_MIN(lowest, step->limit);
	}
	if (job->pids_dir[0])
		return sf_file_number(job->pids_dir, "pids.max");
	return sharers ? sum - (sharers - 1) * room : SF_UNSET;
}

int sf_pids_attach(const struct sf_job *job, uint32_t step, pid_t pid, struct sf_err *err)
{
	struct sf_pids_tree tree = sf_pids_tree_of(job);

	return sf_pids_tree_attach(&tree, step, pid, err);
}

void sf_pids_follow_adoptions(const struct sf_job *job)
{
	const struct sf_step *step = sf_job_step(job, SF_STEP_EXTERN);
	struct sf_pids_tree tree = sf_pids_tree_of(job);

	if (step && step->counted)
		sf_pids_tree_attach_all(&tree, step->id);
}

static int64_t count(const struct sf_job *job, const struct sf_step *step, const char *dir)
{
	SF_FREE struct sf_pids tids = { 0 };

	if (step->counted) {
		int64_t current = sf_file_number(dir, "pids.current");

		return SF_MAX(current, 0);
	}
	sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, &tids);
	return (int64_t)tids.n;
}

/* What our own limit leaves the step, as it was last set. */
static int64_t own_room(const struct sf_job *job, const struct sf_step *step)
{
	int64_t whole = job->pids_dir[0] ? sf_file_number(job->pids_dir, "pids.max") : -1;
	int64_t room = step->limit >= 0 ? step->limit - step->holds : SF_PIDS_LIMIT;

	return whole >= 0 ? SF_MIN(room, whole - job->holds) : room;
}

/* Before Linux 6.11 a refusal is counted where the fork was, whichever cgroup's limit caused it. */
static bool outer_limit_is_tighter(const struct sf_job *job, const struct sf_pids_tree *tree,
				   const struct sf_step *step)
{
	struct sf_outer_limit outer = sf_pids_outer_limit(tree);

	return outer.most && outer.room < own_room(job, step);
}

static void note_refusals(struct sf_job *job, const struct sf_pids_tree *tree, struct sf_step *step, const char *dir)
{
	bool near_limit = step->limit >= 0 && step->holds + step->holds / 10 >= step->limit;
	int64_t refusals = sf_pids_tree_refusals(tree, dir, near_limit), more = refusals - step->refusals;
	int64_t peak = sf_file_number(dir, "pids.peak");

	job->peak = SF_MAX(job->peak, peak);
	job->peak_sampled = job->peak_sampled || (peak < 0 && sf_file_exists(dir, "pids.current"));
	if (more <= 0)
		return;
	step->refusals = refusals;
	if (step->closed)
		return;
	if (outer_limit_is_tighter(job, tree, step)) {
		job->outer_refusals += more;
	} else if (step->id == SF_STEP_EXTERN && step->limit == job->limits.extern_max && step->limit != SF_UNSET &&
		   job->holds < job->cap) {
		job->extern_refusals += more;
		job->at_cap_at = sf_now();
	} else if (job->held_by_node) {
		job->node_refusals += more;
		job->node_refused_at = sf_now();
	} else if (!sf_cgroup_is_unified(&job->place) ||
		   (step->limit >= 0 && sf_cap_was_full(job->cap, step->limit, job->holds - step->holds))) {
		job->refusals += more;
		job->at_cap_at = sf_now();
		job->own_refusals += job->lowered ? more : 0;
	}
}

static int set_limit(const char *dir, int64_t limit, struct sf_err *err)
{
	char text[24] = "max";

	if (limit != SF_UNSET)
		SF_SET(text, "%" PRId64, limit);
	/* Slurm removes a step's cgroup when it likes. */
	return sf_file_set(dir, "pids.max", text, err) < 0 && sf_file_exists(dir, NULL) ? -1 : 0;
}

/* The --max-pids of the newest step that has one, or 0. */
static int64_t asked_for(const struct sf_job *job)
{
	int64_t asked = job->found_cap > sf_cap_for(&job->limits, job->cpus, 0, SF_PIDS_LIMIT) ? job->found_cap : 0;

	SF_EACH(step, job->steps)
		if (step->asked && (!step->ended || step->holds))
			asked = step->asked;
	return asked;
}

static int set_step_limits(struct sf_job *job, const struct sf_path *dirs, int64_t allowed, struct sf_err *err)
{
	SF_FREE struct sf_share *shares = calloc(job->steps.n + 1, sizeof(*shares));
	bool enforce = job->limits.mode == SF_CAP_ENFORCE;
	int status = 0;

	if (!shares)
		return sf_fail(err, "no memory to share out the cap");
	for (size_t i = 0; i < job->steps.n; i++) {
		shares[i].holds = job->steps.at[i].holds;
		shares[i].own_max =
			enforce && job->steps.at[i].id == SF_STEP_EXTERN ? job->limits.extern_max : SF_UNSET;
		if (enforce ? job->steps.at[i].closed : job->steps.at[i].killed)
			shares[i].own_max = 0;
		shares[i].limit = shares[i].own_max;
	}
	if (enforce && sf_cgroup_is_unified(&job->place))
		sf_cap_share(allowed, shares, job->steps.n);
	for (size_t i = 0; i < job->steps.n; i++) {
		struct sf_step *step = &job->steps.at[i];

		if (!step->counted || step->limit == shares[i].limit)
			continue;
		if (set_limit(dirs[i].text, shares[i].limit, err) < 0)
			status = -1;
		else
			step->limit = shares[i].limit;
	}
	return status;
}

int sf_pids_balance(struct sf_job *job, const struct sf_host *host, struct sf_err *err)
{
	job->holds = 0;
	if (!job->steps.n)
		return 0;

	SF_FREE struct sf_path *dirs = calloc(job->steps.n, sizeof(*dirs));
	struct sf_pids_tree tree = sf_pids_tree_of(job);

	if (!dirs)
		return sf_fail(err, "no memory to share out the cap");
	for (size_t i = 0; i < job->steps.n; i++) {
		dirs[i] = sf_pids_tree_counter(&tree, job->steps.at[i].id);
		job->steps.at[i].holds = count(job, &job->steps.at[i], dirs[i].text);
		job->holds += job->steps.at[i].holds;
	}
	job->peak = SF_MAX(job->peak, job->holds);
	for (size_t i = 0; i < job->steps.n; i++)
		if (job->steps.at[i].counted)
			note_refusals(job, &tree, &job->steps.at[i], dirs[i].text);

	/* After SMT has been turned on, the watcher and older slurmstepds can still hold the topology from before. */
	job->cpus = SF_MAX(job->cpus, job->cores * host->threads_per_core);
	job->cpus = SF_MAX(job->cpus, job->step_cpus);
	job->cap = sf_cap_for(&job->limits, job->cpus, asked_for(job), host->ceiling);
	job->at_cap_at = job->holds >= job->cap ? sf_now() : job->at_cap_at;
	job->lowered = job->cap < sf_cap_for(&job->limits, job->cpus, 0, host->ceiling);

	int64_t allowed = SF_MIN(job->cap, sf_node_allowance(host, job->holds));
	int64_t whole = job->limits.mode == SF_CAP_ENFORCE ? allowed : SF_UNSET;

	job->held_by_node = allowed < job->cap;
	if (job->pids_dir[0] && sf_file_number(job->pids_dir, "pids.max") != whole &&
	    set_limit(job->pids_dir, whole, err) < 0)
		return -1;
	return set_step_limits(job, dirs, allowed, err);
}

bool sf_pids_met_cap(const struct sf_job *job)
{
	return job->limits.mode == SF_CAP_OBSERVE ? job->peak > job->cap : job->refusals + job->extern_refusals > 0;
}

/* A script sets ulimit -u for its own children, so the newest thread knows best. */
static void read_process_limit(struct sf_job *job)
{
	SF_FREE struct sf_pids tids = { 0 };
	char text[4096];

	SF_EACH(step, job->steps)
		if (step->id != SF_STEP_EXTERN)
			sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, &tids);
	if (tids.n && sf_task_read(SF_LAST(tids), "limits", text, sizeof(text)) > 0)
		job->process_limit = SF_MAX(sf_field_number(text, "Max processes"), 0);
}

bool sf_pids_take_new_peak(struct sf_job *job)
{
	if (!job->steps.n || job->peak <= job->checked_peak || job->peak < LEAST_PEAK)
		return false;
	job->checked_peak = job->peak;
	read_process_limit(job);
	return true;
}

void sf_pids_retire(struct sf_job *job)
{
	struct sf_pids_tree tree = sf_pids_tree_of(job);
	size_t kept = 0;

	SF_EACH(step, job->steps) {
		/* The counter includes zombies, which are in no cgroup's list. */
		if (!step->ended || (step->holds && sf_cgroup_any_thread(sf_cgroup_user(&job->place, step->id).text))) {
			job->steps.at[kept++] = *step;
			continue;
		}
		if (step->told_to_end > 0)
			job->exit_seconds = SF_MAX(job->exit_seconds, sf_now() - step->told_to_end);
		sf_pids_tree_remove_step(&tree, step->id);
	}
	job->steps.n = kept;
	if (!kept && !tree_has_steps(job)) {
		sf_pids_tree_remove(&tree);
		job->pids_dir[0] = '\0';
	}
}

static int remove_if_lost(struct sf_job *job, void *dir, struct sf_err *err)
{
	struct sf_pids_tree tree = { .own_dir = dir };

	(void)err;
	SF_SET(tree.name, "%s", basename(dir));
	if (!job->id && !sf_cgroup_any_thread(dir))
		sf_pids_tree_remove(&tree);
	return 0;
}

void sf_pids_sweep(void)
{
	SF_FREE struct sf_buf mounts = { 0 };
	SF_FREE struct sf_paths dirs = { 0 };
	struct sf_mount mount;

	sf_mounts_load(0, &mounts);
	for (const char *at = sf_buf_text(&mounts); sf_mount_next(&at, &mount);)
		if (strcmp(mount.type, "cgroup") == 0 && sf_list_has(mount.options, ',', "pids"))
			sf_dir_folders(sf_path_join(mount.point, "stepfence"), &dirs);
	SF_EACH(dir, dirs)
		if (sf_starts(basename(dir->text), "job_"))
			sf_job_update(basename(dir->text) + strlen("job_"), 0, remove_if_lost, dir->text, NULL);
}
