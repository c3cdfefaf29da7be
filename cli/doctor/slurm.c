/* doctor: Slurm's own settings. */
#include "cli/doctor/checkup.h"

#include "cli/doctor/site_lines.h"
#include "lib/base/trust.h"
#include "lib/kernel/host.h"
#include "lib/kernel/load.h"
#include "lib/slurm/cluster.h"
#include "lib/slurm/slurmd.h"

#include <dlfcn.h>
#include <glob.h>

#define OWN_IT "chown root, and chmod go-w, that path"
#define MOST_INCLUDES 64
#define PROGRAM_BYTES (1 << 20)

struct plugstack_line {
	char file[SF_PATH], plugin[SF_PATH], keys[4096];
	bool required;
};

/* Relative names are relative to the folder of base. */
static void add_matches(const char *pattern, const char *base, struct sf_paths *files)
{
	const char *slash = strrchr(base, '/');
	char full[SF_PATH];
	glob_t found;

	SF_SET(full, "%.*s%s", *pattern == '/' || !slash ? 0 : (int)(slash - base) + 1, base, pattern);
	if (glob(full, 0, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc && files->n < MOST_INCLUDES; i++) {
		struct sf_path *file = SF_PUSH(*files);

		if (file)
			SF_SET(file->text, "%s", found.gl_pathv[i]);
	}
	globfree(&found);
}

static bool find_line(struct sf_checkup *checkup, struct plugstack_line *found)
{
	const struct sf_slurm_site *site = checkup->site;
	SF_FREE struct sf_paths files = { 0 };

	add_matches(site->plugstack[0] ? site->plugstack : "plugstack.conf", site->path, &files);
	for (size_t i = 0; i < files.n; i++) {
		SF_FREE struct sf_buf text = { 0 };

		SF_SET(found->file, "%s", files.at[i].text);
		sf_checkup_load(checkup, found->file, NULL, &text);
		for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
			enum sf_line_kind kind = sf_plugstack_line(line, found->plugin);

			found->required = kind == SF_LINE_REQUIRED;
			if (kind == SF_LINE_INCLUDE) {
				add_matches(found->plugin, found->file, &files);
			} else if (kind != SF_LINE_OTHER && strstr(found->plugin, "stepfence.so")) {
				SF_SET(found->keys, "%s", strstr(line, found->plugin) + strlen(found->plugin));
				return true;
			}
		}
	}
	return false;
}

void sf_checkup_load_config(struct sf_checkup *checkup, struct sf_config *config)
{
	struct plugstack_line line;
	bool listed = checkup->site->path[0] && find_line(checkup, &line);

	/* The check of plugstack.conf tells of a file that cannot be read. */
	sf_config_load_with(config,
			    listed                                             ? line.keys :
			    checkup->site->path[0] && !checkup->unread.text[0] ? "" :
										 NULL,
			    NULL);
	checkup->unread.text[0] = '\0';
}

void sf_doctor_plugstack(struct sf_checkup *checkup)
{
	const char *fix = "plugstack.conf: optional stepfence.so";
	struct plugstack_line line;
	bool listed = find_line(checkup, &line);

	if (!listed && !checkup->site->hook[0])
		sf_grade(checkup, SF_FAIL, fix, "neither the plugin nor the hook is set up, so stepfence does nothing");
	else if (!listed)
		sf_grade(checkup, SF_WARN, fix,
			 "the plugin is not in plugstack.conf, so jobs are neither capped nor watched");
	else if (!sf_slurmd_pid())
		sf_grade(checkup, SF_FAIL, "systemctl restart slurmd, and read its log",
			 "the plugin is in %s, but no running slurmd has loaded it", line.file);
	else if (line.required)
		sf_grade(checkup, SF_WARN, fix,
			 "the plugin is required, so slurmd will not start after a Slurm upgrade without a rebuild");
	else
		sf_grade(checkup, SF_PASS, NULL, "slurmd has loaded the plugin");
}

static bool locate(const char *name, const char *dirs, struct sf_path *path)
{
	SF_FREE char *copy = strdup(*name == '/' ? "" : dirs);

	for (char *rest = copy, *dir; (dir = strsep(&rest, ":"));) {
		SF_SET(path->text, "%s%s%s", dir, *dir ? "/" : "", name);
		if (sf_file_exists(path->text, NULL))
			return true;
	}
	return false;
}

/* Slurm loads a plugin only if the series in this symbol is its own. */
static int series_of(const char *path, struct sf_name *series, struct sf_err *err)
{
	void *plugin = dlopen(path, RTLD_LAZY);
	const uint32_t *version = plugin ? dlsym(plugin, "plugin_version") : NULL;

	if (!version)
		return sf_fail(err, "%s", dlerror());
	SF_SET(series->text, "%u.%02u.", *version >> 16, *version >> 8 & 0xff);
	return 0;
}

void sf_doctor_build(struct sf_checkup *checkup)
{
	const char *fix = "build stepfence with --with-slurm and --with-spank-dir for this Slurm";
	struct plugstack_line line;
	struct sf_err err;
	struct sf_path path;
	struct sf_name series;

	/* libslurm has just loaded this Slurm's own plugins, so it is of the same series. */
	if (!find_line(checkup, &line))
		sf_grade(checkup, SF_PASS, NULL, "built for Slurm %s", sf_slurm_version());
	else if (!locate(line.plugin, checkup->site->plugin_dir, &path))
		sf_grade(checkup, SF_FAIL, fix, "there is no %s in %s", line.plugin,
			 line.plugin[0] == '/' ? "that place" : checkup->site->plugin_dir);
	else if (sf_path_trusted(path.text, &err) < 0)
		sf_grade(checkup, SF_FAIL, OWN_IT, "Slurm loads %s as root, but %s", path.text, err.text);
	else if (sf_slurm_load(&err) < 0 || series_of(path.text, &series, &err) < 0)
		sf_grade(checkup, SF_FAIL, fix, "%s", err.text);
	else if (!sf_starts(sf_slurm_version(), series.text))
		sf_grade(checkup, SF_FAIL, fix, "%s was built for Slurm %sx, not %s", line.plugin, series.text,
			 sf_slurm_version());
	else
		sf_grade(checkup, SF_PASS, NULL, "the plugin and the programs are built for Slurm %s",
			 sf_slurm_version());
}

bool sf_program_runs_hook(const char *path)
{
	SF_FREE struct sf_buf text = { 0 };

	if (strcmp(basename(path), basename(SF_HOOK)) == 0)
		return true;
	sf_file_load(path, NULL, PROGRAM_BYTES, &text, NULL);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (line[strspn(line, " \t")] != '#' && strstr(line, basename(SF_HOOK)))
			return true;
	return false;
}

void sf_doctor_hook(struct sf_checkup *checkup)
{
	const char *hook = checkup->site->hook, *fix = "slurm.conf: UnkillableStepProgram=" SF_HOOK;
	struct sf_err err;

	if (!*hook)
		sf_grade(checkup, SF_WARN, fix,
			 "there is no UnkillableStepProgram, so Slurm drains with no evidence taken first");
	else if (access(hook, X_OK) < 0)
		sf_grade(checkup, SF_FAIL, fix, "Slurm silently skips %s: %m", hook);
	else if (sf_path_trusted(hook, &err) < 0)
		sf_grade(checkup, SF_FAIL, OWN_IT, "Slurm runs %s as root, but %s", hook, err.text);
	else if (!sf_program_runs_hook(hook))
		sf_grade(checkup, SF_WARN, SF_CHAIN_FIX, "the hook is %s, which does not name stepfence-unkillable",
			 hook);
	/* Slurm waits for the hook, and the hook's deadline starts only once the kernel has read the program. */
	else if (!sf_is_on_system_disk(hook))
		sf_grade(checkup, SF_WARN, "install stepfence on the node's root filesystem",
			 "%s is not on the root filesystem, so the hook can hang before its deadline starts", hook);
	else
		sf_grade(checkup, SF_PASS, NULL, "%s", hook);
}

void sf_doctor_proctrack(struct sf_checkup *checkup)
{
	if (strstr(checkup->site->proctrack, "cgroup"))
		sf_grade(checkup, SF_PASS, NULL, "%s", checkup->site->proctrack);
	else
		sf_grade(checkup, SF_FAIL, "slurm.conf: ProctrackType=proctrack/cgroup",
			 "with %s, jobs have no cgroup to cap or watch", checkup->site->proctrack);
}

void sf_doctor_contain(struct sf_checkup *checkup)
{
	if (checkup->site->contain)
		sf_grade(checkup, SF_PASS, NULL, "every job has an extern step");
	else
		sf_grade(checkup, SF_WARN, "slurm.conf: add Contain to PrologFlags",
			 "ssh sessions belong to no job, and a job that runs no step here has no cgroup");
}

/* proctrack/cgroup looks at 1, 3, 7, 15, 31, 63, 95... seconds, and the hook is due at the timeout plus one. */
static bool races(long long timeout)
{
	return timeout == 2 || timeout == 6 || timeout == 14 || timeout % 32 == 30;
}

void sf_doctor_timeouts(struct sf_checkup *checkup)
{
	long long timeout = checkup->site->unkillable_timeout, least = 5 * checkup->site->message_timeout;
	/* Slurm's timer starts when a step's last task ends. The watcher waits for KillWait, and may be two rounds
	 * late. */
	long long to_finish = SF_MAX(checkup->site->kill_wait, 5) + 2 * checkup->config->watch_interval + 10;
	long long better = SF_MAX(timeout, SF_MAX(least, to_finish));
	char fix[64];

	SF_SET(fix, "slurm.conf: UnkillableStepTimeout=%lld", better + (races(better) ? 3 : 0));
	if (races(timeout))
		sf_grade(checkup, SF_WARN, fix,
			 "UnkillableStepTimeout=%lld races with proctrack's own wait, and the hook may be skipped",
			 timeout);
	else if (timeout < least)
		sf_grade(checkup, SF_WARN, fix,
			 "UnkillableStepTimeout=%lld is under 5 x MessageTimeout, so a slow message can drain the node",
			 timeout);
	else if (timeout < to_finish)
		sf_grade(checkup, SF_WARN, fix,
			 "UnkillableStepTimeout=%lld leaves stepfence no time to finish a kill after KillWait",
			 timeout);
	else
		sf_grade(checkup, SF_PASS, NULL, "UnkillableStepTimeout=%lld", timeout);
}

void sf_doctor_return(struct sf_checkup *checkup)
{
	if (checkup->site->powers_down)
		sf_grade(
			checkup, SF_WARN,
			sf_slurm_can_exclude_states() ?
				"slurm.conf: add down,drain to SuspendExcStates" :
				"slurm.conf: add this node to SuspendExcNodes, since SuspendExcStates needs Slurm 23.02",
			"power saving can power a fenced node down%s, so stepfence only drains this node",
			checkup->site->idles_on_suspend ? " and bring it back idle" : "");
	else if (checkup->site->return_to_service == 2)
		sf_grade(checkup, SF_WARN, "slurm.conf: ReturnToService=1, if you want DOWN to last",
			 "with ReturnToService=2 Slurm lifts DOWN by itself; the node stays drained");
	else
		sf_grade(checkup, SF_PASS, NULL, "a downed node stays down");
}

void sf_doctor_resume(struct sf_checkup *checkup)
{
	const struct sf_config *config = checkup->config;
	const struct sf_slurm_site *site = checkup->site;

	if (!config->auto_resume && config->hung_action != SF_HUNG_ACTION_DRAIN)
		sf_grade(checkup, SF_PASS, NULL, "stepfence resumes no node");
	else if (site->has_scripts && !site->slurmd_log[0] && !config->resume_check_program[0])
		sf_grade(
			checkup, SF_WARN,
			"stepfence.conf: ResumeCheckProgram=a program that makes your epilog's checks",
			"slurmd keeps no SlurmdLogFile with full dates, so stepfence would resume a node whose prolog or epilog has failed");
	else
		sf_grade(checkup, SF_PASS, NULL, "a resume undoes no failure of a prolog or epilog");
}

void sf_doctor_memory(struct sf_checkup *checkup)
{
	int64_t total = sf_node_memory().total_kb / 1024, wanted = SF_MIN(SF_MAX(total / 50, 256), 8192);
	const char *name = checkup->node;
	char fix[SF_PATH];
	struct sf_slurm_node node;
	struct sf_err err;

	if (sf_slurm_node(&(struct sf_slurm){ checkup->config, name, sf_now() + 8 }, &node, &err) < 0) {
		sf_grade(checkup, SF_WARN, NULL, "not checked: %s", err.text);
		return;
	}

	int64_t kept = total - (node.memory_mb - node.reserved_mb);

	/* Not MemSpecLimit: Slurm can make that slurmd's own limit too, and the shortfall may be a few megabytes. */
	SF_SET(fix, "slurm.conf: RealMemory=%lld, on the line that defines %s",
	       (long long)(total - wanted + node.reserved_mb), name);
	if (kept < wanted)
		sf_grade(checkup, SF_WARN, fix, "jobs may take %s MB of the node's %s, so the daemons can starve",
			 sf_count(node.memory_mb - node.reserved_mb).text, sf_count(total).text);
	else
		sf_grade(checkup, SF_PASS, NULL, "%s MB are kept for the system", sf_count(kept).text);
}
