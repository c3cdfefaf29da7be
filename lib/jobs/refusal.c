#include "lib/jobs/refusal.h"

#include <time.h>

#define NODE_PENDING_SECONDS 60

bool sf_refusal_is_new(const struct sf_job *job)
{
	if (job->findings[SF_FINDING_CAP].opened)
		return false;
	return job->limits.mode == SF_CAP_OBSERVE ? job->peak > job->cap : job->refusals + job->extern_refusals > 0;
}

/* The sentence on who holds the PIDs, with a space after it. Also sets the job's shape. */
static struct sf_line holders_text(struct sf_job *job, const struct sf_census *census)
{
	const struct sf_workers *most = &census->largest;
	int64_t each = (most->threads + most->processes / 2) / most->processes;
	const char *share = most->threads * 2 > census->threads ? "Most are" : "The largest group is";
	struct sf_line line;

	SF_SET(job->shape, "%s", sf_workers_shape(most).text);
	if (most->processes == 1)
		SF_SET(line.text, "%s the %s of one %s. ", share, sf_counted(each, "thread").text, most->name);
	else if (each > 1)
		SF_SET(line.text, "%s %s %s workers with %s threads each. ", share, sf_count(most->processes).text,
		       most->name, sf_count(each).text);
	else
		SF_SET(line.text, "%s %s %s workers. ", share, sf_count(most->processes).text, most->name);
	return line;
}

struct sf_holders sf_holders_of(struct sf_job *job, const struct sf_census *census, int64_t limit, int64_t host_cpus)
{
	const struct sf_task *parent = &census->zombie_parent;
	/* What is left after a burst has ended says nothing about the burst. */
	bool seen = census->threads * 2 >= limit && census->largest.threads > 0;
	struct sf_holders holders = { .brief = "the processes have since ended" };

	if (census->zombies > census->largest.threads && (census->zombies + census->threads) * 2 >= limit) {
		SF_SET(job->shape, "%s of %s", sf_counted(census->zombies, "zombie").text, parent->name);
		SF_SET(holders.brief, "held by %s, which %s (pid %d) does not wait for",
		       sf_counted(census->zombies, "zombie").text, parent->name, parent->pid);
		SF_SET(holders.advice,
		       "Most are %s: children that have ended, and that %s (pid %d) has not waited for. The parent must call wait().",
		       sf_counted(census->zombies, "zombie").text, parent->name, parent->pid);
		SF_SET(holders.words, "%s", holders.advice);
		return holders;
	}
	SF_SET(holders.advice, "%s",
	       sf_workers_advice(seen ? &census->largest : &(struct sf_workers){ 0 }, host_cpus, job->cpus).text);
	SF_SET(holders.words, "%s%s", seen ? holders_text(job, census).text : "", holders.advice);
	if (seen)
		SF_SET(holders.brief, "held by %s", job->shape);
	return holders;
}

void sf_refusal_open(struct sf_job *job, const struct sf_census *census, int64_t host_cpus)
{
	struct sf_finding *finding = &job->findings[SF_FINDING_CAP];
	bool observing = job->limits.mode == SF_CAP_OBSERVE, ssh = !observing && !job->refusals;
	bool own = !ssh && (observing ? job->lowered : job->own_refusals > 0);
	int64_t limit = ssh ? job->limits.extern_max : job->cap;
	struct sf_holders holders = sf_holders_of(job, census, limit, host_cpus);

	*finding = (struct sf_finding){ .opened = time(NULL), .open = true, .untold = sf_job_speaks(job) };
	SF_SET(finding->evidence, "%s at %s of %s; %s", observing ? "forks would be refused" : "forks were refused",
	       ssh ? "the ssh sessions' limit" :
	       own ? "the job's own --max-pids" :
		     "the cap",
	       sf_count(limit).text, holders.brief);
	SF_SET(finding->advice, "%s",
	       own ? "The job's owner set this limit with --max-pids, and can raise it or leave it out." :
		     holders.advice);
	SF_SET(finding->message, "job %u %s limit of %s processes and threads%s on %s (%s).\n%s\n%s", job->id,
	       observing ? "passed its planned" : "reached its", sf_count(limit).text, ssh ? " in ssh sessions" : "",
	       job->node, sf_counted(job->cpus, "CPU").text,
	       observing ? "Nothing was refused, because the limit is not enforced yet." : SF_REFUSED_WORDS,
	       own ? "You set this limit with --max-pids, below the site's limit. Raise --max-pids, or leave the option out." :
		     holders.words);
}

void sf_refusal_count_login(struct sf_job *job, int64_t sessions, int64_t most)
{
	struct sf_finding *finding = &job->findings[SF_FINDING_ADOPTION];

	job->login_refusals++;
	job->adopted = finding->open = true;
	SF_SET(finding->evidence, "%s refused, with %s in the extern step (limit %s)",
	       job->login_refusals > 1 ? "ssh logins were" : "an ssh login was",
	       sf_counted(sessions, "ssh session").text, sf_count(most).text);
	SF_SET(finding->advice, "Have the job start its tasks with srun, or raise AdoptSessionsMax for the job.");
	if (finding->opened)
		return;
	finding->opened = time(NULL);
	finding->untold = sf_job_speaks(job);
	SF_SET(finding->message,
	       "job %u has reached its limit of %s on %s, so further logins are refused.\nStart tasks with srun, or open fewer sessions at a time.",
	       job->id, sf_counted(most, "ssh session").text, job->node);
}

bool sf_refusal_by_node_is_new(const struct sf_job *job)
{
	return job->node_refusals && !job->findings[SF_FINDING_NODE].message[0];
}

/* The job's owner can read its entry, so this names no other job. */
void sf_refusal_open_node(struct sf_job *job, const struct sf_host *host)
{
	struct sf_finding *finding = &job->findings[SF_FINDING_NODE];

	finding->open = true;
	/* The administrator hears of this job alone only if no announcement for the whole node comes in that time. */
	if (!finding->opened) {
		finding->opened = sf_date();
		finding->pending_until = sf_now() + NODE_PENDING_SECONDS;
	}
	SF_SET(finding->evidence, "%s of the node's %s process ids are in use, and this job holds %s%s",
	       sf_count(host->in_use).text, sf_count(host->most).text, sf_count(job->holds).text,
	       job->node_refusals ? "; forks were refused, to keep the node's reserve" : "");
	SF_SET(finding->advice, SF_NODE_ADVICE);
	if (!sf_refusal_by_node_is_new(job))
		return;
	finding->untold = sf_job_speaks(job);
	SF_SET(finding->message,
	       "node %s is running out of process ids, so job %u could not grow past %s processes and threads.\n"
	       "That is the node's limit, and not the job's own cap. " SF_REFUSED_WORDS
	       "\nStart fewer processes at a time.",
	       job->node, job->id, sf_count(job->peak).text);
}
