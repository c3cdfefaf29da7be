/* libFuzzer targets for our parsers. scripts/fuzz builds this once, and FUZZ_TARGET picks the parser. */
#include "cli/advise/cap_advice.h"
#include "cli/doctor/site_lines.h"
#include "jobacct_helper/daemons.h"
#include "jobacct_helper/jobacct.h"
#include "jobacct_helper/model.h"
#include "lib/base/trust.h"
#include "lib/config/config.h"
#include "lib/evidence/evidence.h"
#include "lib/causes/log_lines.h"
#include "lib/pasted/saved_text.h"
#include "lib/evidence/where.h"
#include "lib/fence/reason.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/report.h"
#include "lib/kernel/kcore_wait.h"
#include "lib/kernel/kernel_log.h"
#include "lib/kernel/load.h"
#include "lib/kernel/mounts.h"
#include "lib/publish/verdict_text.h"
#include "lib/ranks/answer.h"
#include "lib/ranks/groups.h"
#include "lib/slurm/slurmd.h"
#include "lib/slurm/stepd.h"
#include "tests/unit/kernel_image.h"

#include <sys/mman.h>

/* Whatever came in, what goes to a terminal is plain text. */
static void require_plain(const struct sf_buf *text)
{
	for (size_t i = 0; i < text->length; i++)
		if (text->data[i] != '\n' && (text->data[i] < ' ' || text->data[i] > '~'))
			abort();
}

static void fuzz_reason(char *text, size_t length)
{
	struct sf_reason_parts parts;

	(void)length;
	sf_reason_parse(text, &parts);
	if (parts.job_count > SF_LEN(parts.jobs) || strchr(parts.place.mount, '\n') || strchr(parts.place.server, ' '))
		abort();
}

/* Anyone's text in a comment. Whatever is added to it can be read back. */
static void fuzz_comment(char *text, size_t length)
{
	const struct sf_notice news = { .cause = "nfs", .place = { "/home" }, .since = 1, .node = "n1", .seconds = 9 };
	SF_FREE struct sf_buf after = { 0 };
	bool has_notice = false;

	if (!sf_verdict_text_amend(text, (int64_t)length * 100, &news, &after))
		return;

	const char *rest = sf_buf_text(&after);

	for (struct sf_comment_part part; sf_comment_next(&rest, &part);)
		has_notice |= part.is_notice;
	if (!has_notice)
		abort();
}

static void fuzz_trace(char *text, size_t length)
{
	SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { 0 };
	SF_FREE struct sf_buf report = { 0 };
	FILE *in = fmemopen(text, length + 1, "r");

	sf_saved_text_read(in, &evidence, NULL);
	fclose(in);
	sf_report_evidence(&evidence, true, &report);
	require_plain(&report);
}

/* Makes every file of that list, in the folder FUZZ_DIR, hold the text. That folder stands for /proc, /sys and /run. */
static void fill(const char *const *names, const void *text, size_t length)
{
	static int fd = -1;
	char path[SF_PATH], target[64];

	if (fd < 0) {
		fd = memfd_create("input", 0);
		sf_roots.proc = sf_roots.sys = sf_roots.run = getenv("FUZZ_DIR");
		SF_SET(target, "/proc/self/fd/%d", fd);
		for (; *names; names++) {
			SF_SET(path, "%s/%s", sf_roots.run, *names);
			*strrchr(path, '/') = '\0';
			sf_dir_ensure(path, 0700, NULL);
			SF_SET(path, "%s/%s", sf_roots.run, *names);
			if (symlink(target, path) < 0)
				abort();
		}
	}
	if (pwrite(fd, text, length, 0) < 0 || ftruncate(fd, (off_t)length) < 0)
		abort();
}

/* The text is both stepfence.conf and the file "more", so that it can include another file, or itself. */
static void fuzz_config(char *text, size_t length)
{
	static const char *const names[] = { "stepfence.conf", "more", NULL };
	SF_AUTO(sf_identity_free) struct sf_job_identity identity = { 0 };
	struct sf_config config;
	char path[SF_PATH];

	fill(names, text, length);
	for (enum sf_selector selector = 0; selector < SF_SELECTORS; selector++)
		sf_identity_set(&identity, selector, "n7");
	SF_SET(path, "%s/stepfence.conf", sf_roots.run);
	sf_config_defaults(&config);
	sf_config_read(&config, path, true, &(struct sf_config_query){ .identity = &identity });
	sf_config_soften(&config);
	if (config.watch_interval < 1 || config.limits.base > SF_PIDS_LIMIT || config.report_dir[0] != '/' ||
	    (config.problems && (config.limits.mode == SF_CAP_ENFORCE || config.node_action == SF_NODE_ACTION_AUTO)))
		abort();
}

/* The parsers that open the kernel's files themselves. */
static void read_kernel_files(const char *text, size_t length)
{
	static const char *const names[] = { "9/cgroup",        "9/syscall",         "9/fdinfo/5",
					     "9/mountinfo",     "9/task/9/children", "self/mountinfo",
					     "self/mountstats", "fs/nfsfs/volumes",  "loadavg",
					     "pressure/io",     "cgroup.threads",    NULL };
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_place place;
	struct sf_where where;

	fill(names, text, length);
	sf_cgroup_locate(9, &place, NULL);
	sf_cgroup_threads(sf_roots.proc, &pids);
	sf_slurmd_children(9, &pids);
	sf_node_load();
	sf_node_pressure("io");
	SF_AUTO(sf_mount_tables_free) struct sf_mount_tables tables = { 0 };

	sf_where_find(&tables, 9, &(struct sf_diagnosis){ .cause = sf_cause_named(length % 2 ? "nfs" : "fuse") }, text,
		      &where);
}

/* The short texts that the kernel and Slurm hand us. */
static void fuzz_kernel(char *text, size_t length)
{
	struct sf_stepd_identity identity;
	struct sf_daemon daemon;
	struct sf_mount mount;
	struct sf_stack stack;
	struct sf_task task;
	SF_FREE struct sf_buf log = { 0 };
	SF_FREE struct sf_lines lines = { 0 };

	read_kernel_files(text, length);
	sf_stack_parse(text, &stack);
	sf_kernel_log_add(text, &log);
	sf_log_lines_choose(text, sf_cause_named("nfs"), &(struct sf_where){ .server = "a" }, 0, &lines);

	struct sf_targets targets = { 0 };

	sf_cause_named("nfs")->read_targets(&(struct sf_where){ .mount = "/home", .server = "a" }, "", &targets);
	free(targets.at);
	sf_sysrq_would_flood(text, 7, 300);
	sf_task_parse_stat(text, &task);
	sf_task_parse_status(text, &task);
	for (const char *at = text; sf_mount_next(&at, &mount);)
		;
	sf_range_size(text);
	sf_stepd_parse_socket(text, &identity);
	sf_daemon_parse_title(text, &daemon);
	sf_slurm_poll_interval(text);
	sf_reason_is_stock(text);
}

/* The site's own files, which doctor reads. */
static void fuzz_site(char *text, size_t length)
{
	char name[SF_PATH];
	struct sf_pam_line pam;

	(void)length;
	for (char *line; (line = strsep(&text, "\n"));) {
		sf_pam_line(line, &pam);
		if (pam.jump < 0 || (sf_plugstack_line(line, name) != SF_LINE_OTHER && !*name))
			abort();
	}
}

/* A job's records, and its entry in the register. Of that, the input gives what follows the cgroup's paths. */
static void fuzz_records(char *text, size_t length)
{
	static const char *const names[] = { "jobs/1.n", NULL };
	const struct sf_job head = { .layout = SF_JOB_LAYOUT, .id = 1 };
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	SF_AUTO(sf_history_free) struct sf_history history = { 0 };
	SF_FREE struct sf_buf entry = { 0 };
	static struct sf_cap_advice advice;

	sf_buf_add(&entry, (const char *)&head, offsetof(struct sf_job, limits));
	sf_buf_add(&entry, text, length);
	fill(names, entry.data, entry.length);
	if (sf_job_read("1.n", &job, NULL) == 0)
		SF_EACH(step, job.steps)
			if (!step->stepd || !sf_job_step(&job, step->id))
				abort();
	for (char *line; (line = strsep(&text, "\n"));)
		sf_history_add_record(line, strlen(line), &history, NULL);
	/* Advice takes a hundred jobs. */
	for (size_t i = 0; history.jobs.held.n && history.jobs.held.n < 120; i++) {
		struct sf_past_job *copy = SF_PUSH(history.jobs.held);

		if (!copy)
			break;
		*copy = history.jobs.held.at[i];
		copy->id++;
	}
	memset(&advice, 0, sizeof(advice));
	sf_advise_cap(&history, 5, &advice, NULL);
}

static void fuzz_incident(char *text, size_t length)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_buf report = { 0 };
	SF_JSON read = sf_json_parse(text, length, "fuzz", NULL);

	sf_incident_from_json(read, &incident);
	json_object_put(sf_incident_to_json(&incident));
	sf_report_incident(&incident, true, &report);
	require_plain(&report);
}

/* A word of an object, or of a stack that is in use. */
static uint64_t *image_word(struct kernel_image *image, unsigned number)
{
	number %= IMAGE_OBJECT_WORDS + IMAGE_TASKS * IMAGE_STACK_WORDS;
	if (number < IMAGE_OBJECT_WORDS)
		return &image->words[number];
	number -= IMAGE_OBJECT_WORDS;
	return image_stack(image, (pid_t)(101 + number / IMAGE_STACK_WORDS)) + number % IMAGE_STACK_WORDS;
}

/* Every five bytes change one word of a made-up kernel: to a pointer, a copy of another word, a number or letters. */
static void fuzz_kcore(char *text, size_t length)
{
	static struct kernel_image image;
	SF_AUTO(sf_kcore_close) struct sf_kcore kcore;
	struct sf_kernel_wait wait;

	image_build(&image);
	for (const unsigned char *at = (unsigned char *)text; length >= 5; at += 5, length -= 5) {
		unsigned value = at[3] << 8 | at[4];
		const uint64_t *other = image_word(&image, value);
		const uint64_t choices[] = { IMAGE_BASE + 8 * (uint64_t)(other - image.words) + (at[2] >> 5), *other,
					     value, value * 0x0001000100010001U };

		*image_word(&image, at[0] << 8 | at[1]) = choices[at[2] % SF_LEN(choices)];
	}
	image_attach(&image, &kcore);
	for (int i = 0; i < 2 * IMAGE_TASKS; i++) {
		sf_kcore_wait(&kcore, &(struct sf_kernel_question){ 101 + i / 2, "nfs4", i % 2, i % 2 }, &wait);
		if (!memchr(wait.file, '\0', sizeof(wait.file)))
			abort();
	}
}

static void fuzz_sweep(char *text, size_t length)
{
	SF_CLOSE int fd = memfd_create("sweep", 0);
	SF_FREE struct sf_buf plots = { 0 };
	char path[64];

	SF_SET(path, "/proc/self/fd/%d", fd);

	struct sf_analysis analysis;
	struct sf_sweep sweep;
	SF_JSON document = write(fd, text, length) < 0 ? NULL : sf_sweep_load(path, &sweep, NULL);

	if (!document)
		return;
	sf_analyse(&sweep, 10, &analysis);
	sf_analysis_to_json(&sweep, &analysis, document);
	sf_plot_terminal(&sweep, &analysis, &plots);
	sf_plot_svg(&sweep, &analysis, &plots);
	require_plain(&plots);
}

static void fuzz_answer(char *text, size_t length)
{
	SF_AUTO(sf_ranks_free) struct sf_ranks ranks = { 0 };
	SF_AUTO(sf_comparison_free) struct sf_comparison comparison = { 0 };
	SF_AUTO(sf_rank_groups_free) struct sf_rank_groups groups = { 0 };
	SF_FREE struct sf_buf shown = { 0 };

	if (SF_GROW(ranks.nodes))
		sf_answer_read(text, length, 0, &ranks);
	sf_ranks_compare(&ranks, SF_ANY_STEP, &comparison);
	sf_rank_groups_of(&comparison, &groups);
	SF_EACH(group, groups.list) {
		sf_rank_group_numbers(group, &shown);
		sf_buf_printf(&shown, "%s", group->frames);
	}
	require_plain(&shown);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	static const struct {
		const char *name;
		void (*run)(char *text, size_t length);
	} targets[] = { { "config", fuzz_config }, { "trace", fuzz_trace },     { "kernel", fuzz_kernel },
			{ "site", fuzz_site },     { "records", fuzz_records }, { "incident", fuzz_incident },
			{ "kcore", fuzz_kcore },   { "sweep", fuzz_sweep },     { "reason", fuzz_reason },
			{ "answer", fuzz_answer }, { "comment", fuzz_comment } };
	const char *wanted = getenv("FUZZ_TARGET");
	SF_FREE char *text = calloc(1, length + 1);

	for (size_t i = 0; text && wanted && i < SF_LEN(targets); i++) {
		if (strcmp(targets[i].name, wanted) == 0) {
			targets[i].run(memcpy(text, bytes, length), length);
			return 0;
		}
	}
	abort();
}
