/* What this folder's files share about libslurm. No other folder includes this. */
#ifndef SF_LIBSLURM_H
#define SF_LIBSLURM_H

#include "lib/base/file.h"
#include "lib/slurm/slurm.h"

/* From 26.05, keeps the calls that take a plain job id. */
#define SLURM_BACKWARD_COMPAT
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

/* Exported by every series and filled by slurm_init, though slurm.h declares only its type. */
extern slurm_conf_t slurm_conf;

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
typedef hostlist_t *hostlist_handle;
#else
typedef hostlist_t hostlist_handle;
#endif

/* The slurm.conf to use; empty if libslurm should find it. */
struct sf_path sf_libslurm_conf(const struct sf_config *config);
/* Fails with libslurm's words for errno. */
int sf_libslurm_refused(const char *what, struct sf_err *err);

static inline const char *or_empty(const char *text)
{
	return text ? text : "";
}

#endif
