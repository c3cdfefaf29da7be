/* Loads libslurm. No program links it, because the loader would then wait for that file before main could set a
 * deadline. */
#include "lib/slurm/libslurm.h"

#include "lib/base/log.h"
#include "lib/slurm/cluster.h"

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

int sf_slurm_load(struct sf_err *err)
{
	/* Slurm's own plugins take their symbols from it. */
	library = dlopen(SF_SLURM_LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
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
