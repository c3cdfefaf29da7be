/*
 * Stories: histories from a script, with no chance in them. The judge watches them too. A story also says what the
 * invariants leave open: which calls come when, and what the report and the node's reason then say. The head of
 * tests/sim/stories/fence.story explains the lines.
 */
#include "tests/sim/sim.h"

#include "lib/incident/action_text.h"

char story_place[64];
static char notes[16384];
static double noted_since, last_note;

void story_note(const char *word)
{
	size_t used = world.seed ? 0 : strlen(notes);
	double second = (double)(int64_t)(world.time - noted_since);

	if (world.seed || used > sizeof(notes) - 64)
		return;
	if (!used || second != last_note)
		used += (size_t)sprintf(notes + used, "%s%.0f:", used ? " " : "", second);
	else
		notes[used++] = ',';
	sprintf(notes + used, "%s", word);
	last_note = second;
}

/* A line's words after the first. */
struct line {
	const char *rest;
	char word[24];
	int first, second;
};

static int choice(const char *rest, const char *const *words, int usual)
{
	for (int i = 0; words[i]; i++)
		if (strstr(rest, words[i]))
			return i;
	return usual;
}

static struct job *job_of(const struct line *line)
{
	struct job *found = NULL;

	EACH_JOB(job)
		found = job->id == (uint32_t)line->first ? job : found;
	if (!found)
		violated("story", "there is no job %d", line->first);
	return found;
}

static void set(const struct line *line)
{
	struct site *site = &world.site;
	const struct {
		const char *name;
		bool *flag;
		int *number;
	} settings[] = {
		{ "auto_resume", &site->auto_resume },
		{ "has_check", &site->has_check },
		{ "drains_for_hangs", &site->drains_for_hangs },
		{ "power_saving", &site->power_saving },
		{ "has_cgroups", &site->has_cgroups },
		{ "shared_host", &site->shared_host },
		{ "node_action", NULL, (int *)&site->node_action },
		{ "recheck_interval", NULL, &site->recheck_interval },
		{ "reboot_causes", NULL, (int *)&site->reboot_causes },
		{ "reboot_after", NULL, &site->reboot_after },
		{ "reboots_per_week", NULL, &site->reboots_per_week },
		{ "return_to_service", &world.slurm.return_to_service },
		{ "timeout_undrains", &world.slurm.timeout_undrains },
		{ "others_fenced", NULL, &world.others_fenced },
		{ "controller_silent", &world.controller_silent },
		{ "run_full", &world.run_full },
		{ "report_dir_fails", &world.report_dir_fails },
		{ "check_fails", &world.check_fails },
		{ "notify_fails", &world.notify_fails },
		{ "stacks_time_out", &world.stacks_time_out },
		{ "gpu_is_missing", &world.gpu_is_missing },
	};
	int value = (int)strtol(strchrnul(line->rest, ' '), NULL, 10);

	for (size_t i = 0; i < SF_LEN(settings); i++) {
		if (strcmp(settings[i].name, line->word) != 0)
			continue;
		if (settings[i].flag)
			*settings[i].flag = value;
		else
			*settings[i].number = value;
		apply_site();
		return;
	}
	violated("story", "there is no setting %s", line->word);
}

static void fail(const struct line *line)
{
	SF_SET(world.scripted_fault.what, "%s", line->word);
	world.scripted_fault.after_arrival = strstr(line->rest, " reply");
}

static void start(const struct line *line)
{
	if (!start_job(strstr(line->rest, "elsewhere") ? ELSEWHERE : 0, (uint32_t)line->first, (uint32_t)line->second))
		violated("story", "job %d cannot start", line->first);
}

static void stick(const struct line *line)
{
	static const char *const causes[] = { "nfs", "disk", "tracer", "users_mount", NULL };
	static const char *const paces[] = { "unmeasurable", "slow", NULL };

	stick_step(job_of(line), choice(line->rest, causes, CAUSE_NFS), choice(line->rest, paces, PACE_STUCK));
}

static void other_step(const struct line *line)
{
	job_of(line)->has_other_step = true;
	job_of(line)->other_step_ends = world.time + line->second;
}

static void epilog(const struct line *line)
{
	job_of(line)->epilog_seconds = line->second;
	job_of(line)->epilog_fails = strstr(line->rest, "fails");
}

static void end(const struct line *line)
{
	end_job(job_of(line));
}

static void hook(const struct line *line)
{
	run_hook(step_of(line->first));
}

static void clear(const struct line *line)
{
	clear_step(step_of(line->first), line->second);
}

static void pace(const struct line *line)
{
	step_of(line->first)->pace = strstr(line->rest, "slow") ? PACE_SLOW : PACE_STUCK;
}

static void admin(const struct line *line)
{
	if (strcmp(line->word, "resumes") == 0)
		admin_resumes_node(0);
	else if (strcmp(line->word, "reboots") == 0 || strcmp(line->word, "powers_down") == 0)
		admin_asks_for(0, line->word[0] == 'p');
	else
		admin_holds_node(0, strcmp(line->word, "downs") == 0, strtol(strchrnul(line->rest, ' '), NULL, 10));
}

static void slurm(const struct line *line)
{
	if (strcmp(line->word, "times_out") == 0)
		model_reboot_times_out(&world.slurm, 0);
	else
		model_register(&world.slurm, 0, false);
}

static void server(const struct line *line)
{
	server_changes(strcmp(line->word, "hangs") == 0);
}

static void boot(const struct line *line)
{
	host_reboots(strstr(line->rest, "run_is_kept"), 100, line->first);
}

static void wait(const struct line *line)
{
	pass_time(line->first);
}

static void watch(const struct line *line)
{
	for (double until = world.time + line->first; world.time < until;) {
		pass_time(1);
		run_watcher();
	}
}

static void expect(const char *what, const char *wanted, const char *got)
{
	if (strcmp(wanted, got) != 0)
		violated("story", "%s\n#   wanted: %s\n#   got:    %s", what, wanted, got);
}

static void forget(const struct line *line)
{
	(void)line;
	notes[0] = '\0';
	noted_since = world.time;
}

static void did(const struct line *line)
{
	expect("what stepfence did", line->rest, notes[0] ? notes : "nothing");
	forget(line);
}

static void reason(const struct line *line)
{
	const struct model_node *node = world.slurm.nodes;
	char got[MODEL_REASON + 32];

	SF_SET(got, "%s%s%s",
	       model_in_service(node) ? "in service" :
	       node->down             ? "down " :
					"drained ",
	       node->resume_date ? "with a timer " : "", model_in_service(node) ? "" : node->reason);
	expect("the node", line->rest, got);
}

static void report(const struct line *line)
{
	const struct sf_incident *incident =
		line->first ? store_incident_of(step_of(line->first), true) : store_hang_report();
	char got[2048] = "none";

	if (incident)
		SF_SET(got, "%d %s%s, lasted %lld: %s%s%s", line->first, report_for(incident).action,
		       incident->state.killed ? ", with the time of the kill" : "", (long long)incident->state.lasted,
		       incident->action_text, incident->reboot_text[0] ? " " : "", incident->reboot_text);
	expect("the report", line->rest, got);
}

static void run_line(char *text)
{
	static const struct {
		const char *name;
		void (*run)(const struct line *line);
	} verbs[] = {
		{ "set", set },
		{ "fail", fail },
		{ "start", start },
		{ "stick", stick },
		{ "other_step", other_step },
		{ "epilog", epilog },
		{ "end", end },
		{ "hook", hook },
		{ "clear", clear },
		{ "pace", pace },
		{ "admin", admin },
		{ "slurm", slurm },
		{ "server", server },
		{ "boot", boot },
		{ "wait", wait },
		{ "watch", watch },
		{ "forget", forget },
		{ "did", did },
		{ "node", reason },
		{ "report", report },
	};
	const char *verb = strsep(&text, " ");
	struct line line = { text ? text : "" };
	char *after;

	SF_SET(line.word, "%.*s", (int)strcspn(line.rest, " "), line.rest);
	line.first = (int)strtol(line.rest, &after, 10);
	line.second = (int)strtol(after, NULL, 10);
	for (size_t i = 0; i < SF_LEN(verbs); i++)
		if (strcmp(verbs[i].name, verb) == 0)
			return verbs[i].run(&line);
	violated("story", "there is no verb \"%s\"", verb);
}

/* A line of expectation runs to its end. Any other holds several steps, with "; " between them. */
static void run_steps(char *text)
{
	if (sf_starts(text, "node ") || sf_starts(text, "report "))
		return run_line(text);
	while (text) {
		text += strspn(text, " ");
		run_line(strsep(&text, ";"));
	}
}

bool run_stories(const char *path, bool tracing)
{
	FILE *file = fopen(path, "re");
	char text[sizeof(notes)], title[256] = "";

	for (int number = 1; file && fgets(text, sizeof(text), file); number++) {
		*strchrnul(text, '\n') = '\0';
		SF_SET(story_place, "%s:%d", basename(path), number);
		if (text[0] == '\t')
			run_steps(text + 1);
		if (text[0] == '\t' || text[0] == '#' || !text[0])
			continue;
		if (title[0])
			printf("ok story: %s\n", title);
		SF_SET(title, "%s", text);
		begin_history(0, tracing);
		forget(NULL);
	}
	printf("%s story: %s\n", title[0] ? "ok" : "not ok", title[0] ? title : path);
	if (file)
		fclose(file);
	return title[0];
}
