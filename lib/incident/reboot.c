#include "lib/incident/reboot.h"

#include "lib/base/child.h"
#include "lib/base/trust.h"
#include "lib/fence/reason.h"
#include "lib/slurm/cluster.h"
#include "lib/slurm/slurmd.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#define RECORD_SECONDS 5
#define RECORD_BYTES 65536
#define WEEK 604800

/* The file ReportDir/reboots.NODE has a line "DATE BOOT-ID" for each boot that we have asked Slurm to end. */
struct record {
	const struct sf_slurm *slurm;
	bool add;
	int64_t recent;
};

int sf_reboot_check_dir(const char *dir, struct sf_err *err)
{
	struct statfs about;

	if (statfs(dir, &about) < 0)
		return sf_fail(err, "cannot read %s: %m", dir);
	/* Diskless nodes lay an overlay in memory over their image. */
	if (about.f_type == TMPFS_MAGIC || about.f_type == RAMFS_MAGIC || about.f_type == OVERLAYFS_SUPER_MAGIC)
		return sf_fail(err, "ReportDir is in memory or on an overlay, so a reboot could lose the reports");
	return 0;
}

/* A date in the future, which a clock that was set back leaves, counts as recent. */
static int keep_recent(struct sf_buf *text, struct sf_buf *kept, int64_t *recent)
{
	if (strlen(sf_buf_text(text)) != text->length)
		return -1;
	for (char *rest = text->data, *line; (line = strsep(&rest, "\n"));) {
		char *boot = line;
		int64_t date;

		if (!*line)
			continue;
		if (!sf_parse_count(strsep(&boot, " "), INT64_MAX, &date) || !boot)
			return -1;
		if (date <= sf_date() - WEEK || strcmp(boot, sf_boot_id().text) == 0)
			continue;
		sf_buf_printf(kept, "%lld %s\n", (long long)date, boot);
		++*recent;
	}
	return 0;
}

static int use_record(void *data, struct sf_err *err)
{
	struct record *record = data;
	const char *dir = record->slurm->config->report_dir;
	SF_FREE struct sf_buf text = { 0 };
	SF_FREE struct sf_buf kept = { 0 };
	char name[SF_PATH];

	SF_SET(name, "reboots.%s", record->slurm->node);
	if (sf_path_trusted(dir, err) < 0 || sf_reboot_check_dir(dir, err) < 0 ||
	    (sf_file_load(dir, name, RECORD_BYTES, &text, err) < 0 && errno != ENOENT))
		return -1;
	if (keep_recent(&text, &kept, &record->recent) < 0)
		return sf_fail(err, "%s/%s is damaged, so RebootMaxPerWeek cannot be checked", dir, name);
	sf_buf_printf(&kept, "%lld %s\n", (long long)sf_date(), sf_boot_id().text);
	if (kept.failed)
		return sf_fail(err, "no memory for %s/%s", dir, name);
	return record->add ? sf_file_replace(dir, name, kept.data, kept.length, SF_FILE_DURABLE, err) : 0;
}

int sf_reboot_check_host(const struct sf_slurm *slurm, int64_t *recent, struct sf_err *err)
{
	SF_FREE struct sf_pids slurmds = { 0 };
	struct record record = { slurm, false, 0 };
	struct sf_slurm_site site;

	sf_proc_named("slurmd", &slurmds);
	if (slurmds.n != 1)
		return sf_fail(err, slurmds.n ? "this host runs the slurmd of another node too" :
						"no slurmd runs here, and Slurm needs one for a reboot");
	if (sf_slurm_site(slurm, &site, err) < 0)
		return -1;
	if (!site.reboot_program[0])
		return sf_fail(err, "slurm.conf has no RebootProgram");
	if (sf_child_run(SF_POOL_STORE, RECORD_SECONDS, use_record, &record, sizeof(record), err) < 0)
		return -1;
	*recent = record.recent;
	return 0;
}

int sf_reboot_record(const struct sf_slurm *slurm, struct sf_err *err)
{
	return sf_child_run(SF_POOL_STORE, RECORD_SECONDS, use_record, &(struct record){ slurm, true, 0 }, 0, err);
}

struct counting {
	const struct sf_slurm *slurm;
	struct sf_cluster_count count;
};

static void count_node(const struct sf_slurm_record *record, void *data)
{
	struct counting *counting = data;
	struct sf_reason_parts parts;

	if (record->absent)
		return;
	sf_reason_parse(record->reason, &parts);
	counting->count.nodes++;
	counting->count.others_fenced +=
		(parts.kind || record->rebooting) && strcmp(record->node, counting->slurm->node) != 0;
}

static int count_cluster(void *data, struct sf_err *err)
{
	const struct counting *counting = data;

	return sf_slurm_start(counting->slurm->config, err) < 0 ? -1 : sf_slurm_visit_nodes(count_node, data, err);
}

int sf_reboot_count_cluster(const struct sf_slurm *slurm, struct sf_cluster_count *count, struct sf_err *err)
{
	struct counting counting = { .slurm = slurm };
	int status = sf_child_run(SF_POOL_SLURM, SF_MAX(slurm->deadline - sf_now(), 0), count_cluster, &counting,
				  sizeof(counting), err);

	*count = counting.count;
	return status;
}
