/* Has Slurm carry the question to the job's nodes, and gathers their answers. */
#include "cli/why/why.h"

#include "cli/why/srun.h"
#include "lib/ranks/answer.h"
#include "lib/ranks/survey.h"

#include <poll.h>

/* For the first task to start, and then at least for all the others. */
#define FIRST_SECONDS 45
#define OTHERS_SECONDS 8
#define END_SECONDS 2
#define MOST_STEPS 256
#define MOST_ERROR_BYTES 4096
/* Of the answers that are not complete yet, and of all ranks. */
#define MOST_BYTES (256 << 20)
#define MOST_RANKS (2 << 20)

/* One for each of the ranks' nodes. Those of a step are sorted by name. */
struct inbox {
	char name[SF_NAME];
	double greeted_at;
	struct sf_buf answer;
};

struct step {
	struct sf_carrying_step process;
	size_t first, count; /* of its nodes */
	struct sf_buf line, errors;
};

struct gathering {
	struct sf_ranks *ranks;
	struct sf_names unreachable;
	struct SF_VEC(struct inbox) inboxes;
	struct SF_VEC(struct step) steps;
	double started, first_greeting, last_greeting;
	size_t asked, greeted, done, bytes;
};

static int name_order(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void note_unreachable(const struct sf_slurm_record *record, void *data)
{
	struct sf_names *names = data;

	if (record->unreachable && SF_GROW(*names))
		SF_SET(SF_LAST(*names).text, "%s", record->node);
}

static int add_node(struct gathering *gathering, const char *name, const char *note, struct sf_err *err)
{
	if (!SF_GROW(gathering->inboxes) || !SF_GROW(gathering->ranks->nodes))
		return sf_fail(err, "no memory for the job's nodes");
	SF_SET(SF_LAST(gathering->inboxes).name, "%s", name);
	SF_SET(SF_LAST(gathering->ranks->nodes).name, "%s", name);
	SF_SET(SF_LAST(gathering->ranks->nodes).note, "%s", note);
	return 0;
}

static int start_step(struct gathering *gathering, const struct sf_srun *srun, const struct sf_job_part *part,
		      const struct sf_names *nodes, struct sf_err *err)
{
	struct step step = { .first = gathering->inboxes.n, .count = nodes->n };

	SF_EACH(node, *nodes)
		if (add_node(gathering, node->text, "", err) < 0)
			return -1;
	if (gathering->steps.n == MOST_STEPS || !SF_GROW(gathering->steps))
		return sf_fail(err, "the job would need more than %d steps", MOST_STEPS);
	gathering->asked += nodes->n;

	int status = sf_carrying_step_start(srun, part, nodes, &step.process, err);

	SF_LAST(gathering->steps) = step;
	return status;
}

/* slurmctld would hold a step back for a node that is not responding. */
static int start_part(struct gathering *gathering, const struct sf_srun *srun, const struct sf_job_part *part,
		      struct sf_err *err)
{
	SF_FREE struct sf_names nodes = { 0 };
	size_t kept = 0;

	if (!sf_hostlist_expand(part->nodes, &nodes))
		return sf_fail(err, "cannot read the job's list of nodes");
	SF_SORT(nodes, name_order);
	SF_EACH(node, nodes) {
		if (!SF_FIND(gathering->unreachable, node, name_order))
			nodes.at[kept++] = *node;
		else if (add_node(gathering, node->text, "slurmctld says that it is not responding", err) < 0)
			return -1;
	}

	const size_t width = srun->no_tree ? kept : SF_MAX(srun->width, kept / (MOST_STEPS / 4) + 1);

	for (size_t first = 0; first < kept; first += width)
		if (start_step(gathering, srun, part,
			       &(struct sf_names){ nodes.at + first, .n = SF_MIN(width, kept - first) }, err) < 0)
			return -1;
	return 0;
}

static void take_answer(struct gathering *gathering, struct inbox *inbox)
{
	const bool fits = gathering->ranks->list.n < MOST_RANKS;

	sf_answer_read(sf_buf_text(&inbox->answer), fits ? inbox->answer.length : 0,
		       (size_t)(inbox - gathering->inboxes.at), gathering->ranks);
	gathering->bytes -= inbox->answer.length;
	gathering->done++;
	free(inbox->answer.data);
	inbox->answer = (struct sf_buf){ 0 };
}

/* A site's TaskProlog can print lines of its own. */
static void take_line(struct gathering *gathering, const struct step *step, char *line)
{
	const char *name = strsep(&line, " ");
	struct inbox *inbox =
		bsearch(name, gathering->inboxes.at + step->first, step->count, sizeof(*inbox), name_order);

	if (!inbox || !line || gathering->ranks->nodes.at[inbox - gathering->inboxes.at].reply)
		return;
	if (inbox->greeted_at == 0) {
		inbox->greeted_at = gathering->last_greeting = sf_now();
		gathering->first_greeting = gathering->greeted++ ? gathering->first_greeting : sf_now();
	}
	if (*line == '+') {
		sf_buf_add(&inbox->answer, line + 1, strlen(line + 1));
		gathering->bytes += strlen(line + 1);
	}
	if (strcmp(line, SF_PIECE_END) == 0 || inbox->answer.length > SF_MOST_ANSWER_BYTES ||
	    gathering->bytes > MOST_BYTES)
		take_answer(gathering, inbox);
}

static void close_pipe(int *fd)
{
	close(*fd);
	*fd = -1;
}

static void read_output(struct gathering *gathering, struct step *step)
{
	if (sf_buf_read(&step->line, step->process.output) <= 0) {
		close_pipe(&step->process.output);
		return;
	}

	char *start = step->line.data, *end = start + step->line.length;

	for (char *stop; (stop = memchr(start, '\n', (size_t)(end - start))); start = stop + 1) {
		*stop = '\0';
		take_line(gathering, step, start);
	}
	step->line.length = end - start > 2L * SF_PIECE_BYTES ? 0 : (size_t)(end - start);
	memmove(step->line.data, start, step->line.length);
}

static void read_errors(struct step *step)
{
	if (sf_buf_read(&step->errors, step->process.errors) <= 0)
		close_pipe(&step->process.errors);
	step->errors.length = SF_MIN(step->errors.length, MOST_ERROR_BYTES);
}

/* A node that has greeted us is alive, and has the time that its watcher may need. */
static double deadline_of(const struct gathering *gathering)
{
	if (!gathering->greeted)
		return gathering->started + FIRST_SECONDS;
	if (gathering->done < gathering->greeted)
		return SF_MIN(gathering->last_greeting, gathering->started + 2 * FIRST_SECONDS) + SF_SURVEY_SECONDS;
	return SF_MIN(gathering->last_greeting, gathering->started + 2 * FIRST_SECONDS) +
	       SF_MAX(OTHERS_SECONDS, 2 * (gathering->first_greeting - gathering->started));
}

static void gather(struct gathering *gathering)
{
	struct pollfd events[2 * MOST_STEPS];
	bool any_open = true;

	while (any_open && gathering->done < gathering->asked && sf_now() < deadline_of(gathering)) {
		for (size_t i = 0; i < gathering->steps.n; i++) {
			events[2 * i] = (struct pollfd){ gathering->steps.at[i].process.output, .events = POLLIN };
			events[2 * i + 1] = (struct pollfd){ gathering->steps.at[i].process.errors, .events = POLLIN };
		}
		poll(events, 2 * gathering->steps.n, 200);
		any_open = false;
		for (size_t i = 0; i < gathering->steps.n; i++) {
			struct step *step = &gathering->steps.at[i];

			if (events[2 * i].revents)
				read_output(gathering, step);
			if (events[2 * i + 1].revents)
				read_errors(step);
			any_open |= step->process.output >= 0 || step->process.errors >= 0;
		}
	}
}

/* The first line that holds the text, without srun's own prefixes. */
static struct sf_line complaint_about(const struct step *step, const char *text)
{
	const char *errors = sf_buf_text(&step->errors), *at = strstr(errors, text);
	struct sf_line line = { "" };

	while (at && at > errors && at[-1] != '\n')
		at--;
	for (; at && (sf_starts(at, "srun: ") || sf_starts(at, "error: ")); at = strchr(at, ' ') + 1)
		;
	SF_SET(line.text, "%.*s", at ? (int)strcspn(at, "\n") : 0, at ? at : "");
	sf_plain(line.text);
	return line;
}

/* A node whose slurmd has started the task, or has refused to, is not silent. */
static void explain_gaps(struct gathering *gathering, const struct step *step)
{
	const bool is_refused = step->process.output < 0 && !strstr(sf_buf_text(&step->errors), "Task launch for");
	char mention[SF_NAME + 16];

	for (size_t i = step->first; i < step->first + step->count; i++) {
		struct sf_rank_node *node = &gathering->ranks->nodes.at[i];

		if (node->reply)
			continue;
		SF_SET(mention, " %s: task", node->name);

		struct sf_line ended = complaint_about(step, mention);

		SF_SET(mention, "node %s:", node->name);
		if (ended.text[0] || is_refused)
			node->reply = SF_REPLY_FAILED;
		if (ended.text[0])
			SF_SET(node->note, "the task that carries the question has failed (%s)", ended.text);
		else
			SF_SET(node->note, "%s", complaint_about(step, is_refused ? "error" : mention).text);
	}
}

int sf_why_ask_nodes(const struct sf_config *config, const struct sf_job_parts *parts, struct sf_ranks *ranks,
		     struct sf_err *err)
{
	struct gathering gathering = { ranks, .started = sf_now() };
	struct sf_srun srun;

	if (sf_slurm_srun(config, &srun, err) < 0)
		return -1;
	sf_slurm_visit_nodes(note_unreachable, &gathering.unreachable, NULL);
	SF_SORT(gathering.unreachable, name_order);
	SF_EACH(part, *parts)
		if (part->phase == SF_JOB_RUNNING && start_part(&gathering, &srun, part, err) < 0)
			return -1;
	gather(&gathering);

	const double deadline = sf_now() + (gathering.done == gathering.asked ? END_SECONDS : 0);
	bool any_reached = !gathering.asked;

	SF_EACH(step, gathering.steps) {
		explain_gaps(&gathering, step);
		sf_carrying_step_end(&step->process, deadline);
	}
	SF_EACH(node, ranks->nodes)
		any_reached |= node->reply != SF_REPLY_FAILED;
	/* That says more about Slurm, or this host's network, than about any one node. */
	if (any_reached && !gathering.greeted && gathering.asked > 1)
		return sf_fail(err, "Slurm has started the step that asks the job's nodes on none of them in %d s",
			       FIRST_SECONDS);
	if (any_reached)
		return 0;
	if (!gathering.greeted)
		return sf_fail(err, "Slurm has not run the step that asks the job's nodes: %s",
			       complaint_about(gathering.steps.at, "error").text[0] ?
				       complaint_about(gathering.steps.at, "error").text :
				       complaint_about(gathering.steps.at, "").text);
	return sf_fail(err, "%s gave no answer: %s", ranks->nodes.at->name, ranks->nodes.at->note);
}
