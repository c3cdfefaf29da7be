/* Loads libslurm. No program links it, because the loader would then wait for that file before main could set a
 * deadline. */
#include "lib/slurm/libslurm.h"

#include "lib/base/log.h"
#include "lib/base/trust.h"
#include "lib/slurm/cluster.h"
#include "lib/kernel/procfs.h"
#include "lib/slurm/slurmd.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>

static void *library;

struct sf_path sf_libslurm_conf(const struct sf_config *config)
{
	struct sf_path path;

	SF_SET(path.text, "%s", config->slurm_conf);
	if (!path.text[0] && !getenv("SLURM_CONF") &&
	    sf_file_read(sf_roots.run, "slurm_conf", path.text, sizeof(path.text)) > 0 &&
	    !sf_file_exists(path.text, NULL))
		path.text[0] = '\0';
	return path;
}

void *sf_libslurm_symbol(const char *name)
{
	int saved = errno;
	void *symbol = library ? dlsym(library, name) : NULL;

	if (!symbol) {
		sf_log(LOG_ERR, "%s has no %s; build stepfence again for this Slurm", SF_SLURM_LIBRARY, name);
		_exit(127);
	}
	errno = saved;
	return symbol;
}

static struct sf_path prefix_of(pid_t slurmd)
{
	struct sf_path prefix = { "" };
	char link[SF_PATH];

	SF_SET(link, "%s/%d/exe", sf_roots.proc, slurmd);

	char *program =
		readlink(link, prefix.text, sizeof(prefix.text) - 1) > 0 ? strstr(prefix.text, "/sbin/slurmd") : NULL;

	*(program ? program : prefix.text) = '\0';
	return prefix;
}

struct sf_path sf_libslurm_prefix(void)
{
	SF_FREE struct sf_pids slurmds = { 0 };
	pid_t with_plugin = sf_slurmd_pid();

	if (with_plugin)
		return prefix_of(with_plugin);
	if (geteuid() == 0)
		sf_proc_named("slurmd", &slurmds);
	/* Without the plugin, a process counts as slurmd only by its name, so its folder has to be root's. */
	SF_EACH(slurmd, slurmds)
		if (prefix_of(*slurmd).text[0] && sf_path_trusted(prefix_of(*slurmd).text, NULL) == 0)
			return prefix_of(*slurmd);
	return (struct sf_path){ "" };
}

void sf_libslurm_conf_setting(const struct sf_config *config, char *setting, size_t size)
{
	struct sf_path conf = sf_libslurm_conf(config);
	const char *chosen = conf.text[0] ? conf.text : or_empty(getenv("SLURM_CONF"));

	sf_format(setting, size, "%s%s", *chosen ? "SLURM_CONF=" : "", chosen);
}

int sf_libslurm_find_program(const char *name, char path[SF_PATH], struct sf_err *err)
{
	struct sf_path prefix = sf_libslurm_prefix();
	char beside_slurmd[SF_PATH] = "";
	const char *const dirs[] = { beside_slurmd, SF_SLURM_BINDIR, "/usr/local/bin", "/usr/bin" };

	if (prefix.text[0])
		SF_SET(beside_slurmd, "%s/bin", prefix.text);
	for (size_t i = 0; i < SF_LEN(dirs); i++)
		if (dirs[i][0] && sf_format(path, SF_PATH, "%s/%s", dirs[i], name) && access(path, X_OK) == 0)
			return 0;
	return sf_fail(err, "%s is neither under Slurm's prefix, nor in /usr/local/bin or /usr/bin", name);
}

/* Slurm's own plugins need the libslurm of their patch release, and many sites keep one folder for each release. */
static struct sf_path library_path(void)
{
	static const char *const folders[] = { "lib64", "lib" };
	struct sf_path prefix = sf_libslurm_prefix(), path;

	for (size_t i = 0; prefix.text[0] && i < SF_LEN(folders); i++)
		if (SF_SET(path.text, "%s/%s/%s", prefix.text, folders[i], basename(SF_SLURM_LIBRARY)) &&
		    sf_file_exists(path.text, NULL))
			return path;
	return (struct sf_path){ SF_SLURM_LIBRARY };
}

int sf_slurm_load(struct sf_err *err)
{
	/* Slurm's own plugins take their symbols from it. */
	library = dlopen(library_path().text, RTLD_LAZY | RTLD_GLOBAL);
	return library ? 0 : sf_fail(err, "cannot load libslurm: %s", dlerror());
}

int sf_slurm_start(const struct sf_config *config, struct sf_err *err)
{
	SF_CLOSE int quiet = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct sf_path path = sf_libslurm_conf(config);

	/* libslurm would wait a minute for the file to appear. */
	if (path.text[0] && access(path.text, R_OK) < 0)
		return sf_fail(err, "cannot read %s: %m", path.text);
	if (sf_slurm_load(err) < 0)
		return -1;
	if (quiet >= 0)
		dup2(quiet, STDERR_FILENO);
	LIBSLURM(slurm_init)(path.text[0] ? path.text : NULL);
	return 0;
}

int sf_libslurm_refused(const char *what, struct sf_err *err)
{
	return sf_fail(err, "cannot %s: %s", what, LIBSLURM(slurm_strerror)(errno));
}

int sf_libslurm_run(const struct sf_slurm *slurm, sf_child_work *work, void *data, size_t size, struct sf_err *err)
{
	double seconds = slurm->deadline - sf_now();

	return seconds <= 0 ? sf_fail(err, "no time was left to call Slurm") :
			      sf_child_run(SF_POOL_SLURM, seconds, work, data, size, err);
}

enum sf_tristate sf_libslurm_lists(const char *hostlist, const char *node)
{
	hostlist_handle nodes = LIBSLURM(slurm_hostlist_create)(hostlist);

	if (!nodes)
		return SF_UNKNOWN;

	bool found = LIBSLURM(slurm_hostlist_find)(nodes, node) >= 0;

	LIBSLURM(slurm_hostlist_destroy)(nodes);
	return found ? SF_YES : SF_NO;
}
