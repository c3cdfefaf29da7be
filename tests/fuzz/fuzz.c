/* libFuzzer targets for our parsers. scripts/fuzz builds this once, and FUZZ_TARGET picks the parser. */
#include "common/config.h"
#include "common/stepd.h"
#include "incident/decide.h"
#include "incident/evidence.h"
#include "incident/incident.h"
#include "incident/report.h"
#include "incident/trace.h"
#include "jobacct_helper/daemons.h"
#include "jobacct_helper/jobacct.h"
#include "jobacct_helper/model.h"

#include <sys/mman.h>

/* Whatever came in, what goes to a terminal is plain text. */
static void require_plain(const struct sf_buf *text)
{
	for (size_t i = 0; i < text->length; i++)
		if (text->data[i] != '\n' && (text->data[i] < ' ' || text->data[i] > '~'))
			abort();
}

static void fuzz_config(char *text, size_t length)
{
	struct sf_config config;

	sf_config_defaults(&config);
	sf_config_parse(&config, text, length, "fuzz", SF_FROM_FILE, NULL);
	if (config.watch_interval < 1 || config.limits.base > SF_PIDS_LIMIT || config.report_dir[0] != '/')
		abort();
}

static void fuzz_trace(char *text, size_t length)
{
	SF_AUTO(sf_groups_free) struct sf_groups groups = { 0 };
	SF_JSON evidence = sf_json_document();
	SF_FREE struct sf_buf report = { 0 };
	FILE *in = fmemopen(text, length + 1, "r");

	sf_trace_read(in, &groups, NULL);
	fclose(in);
	sf_evidence_describe(evidence, NULL, &groups);
	sf_report_evidence(evidence, true, &report);
	require_plain(&report);
}

/* The short texts that the kernel and Slurm hand us. */
static void fuzz_kernel(char *text, size_t length)
{
	struct sf_stepd_identity identity;
	struct sf_daemon daemon;
	struct sf_mount mount;
	struct sf_task task;

	(void)length;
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

static void fuzz_incident(char *text, size_t length)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_buf report = { 0 };

	sf_incident_adopt(sf_json_parse(text, length, "fuzz", NULL), &incident);
	sf_report_incident(sf_incident_document(&incident), true, &report);
	require_plain(&report);
}

static void fuzz_sweep(char *text, size_t length)
{
	SF_CLOSE int fd = memfd_create("sweep", 0);
	SF_FREE struct sf_buf plots = { 0 };
	char path[64];

	SF_SET(path, "/proc/self/fd/%d", fd);

	SF_JSON sweep = write(fd, text, length) < 0 ? NULL : sf_sweep_load(path, NULL);

	if (!sweep)
		return;
	sf_model_annotate(sweep, 10);
	sf_plot_terminal(sweep, &plots);
	sf_plot_svg(sweep, &plots);
	require_plain(&plots);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	static const struct {
		const char *name;
		void (*run)(char *text, size_t length);
	} targets[] = { { "config", fuzz_config },
			{ "trace", fuzz_trace },
			{ "kernel", fuzz_kernel },
			{ "incident", fuzz_incident },
			{ "sweep", fuzz_sweep } };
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
