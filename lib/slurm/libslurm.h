/* What this folder's files share about libslurm. No other folder includes this. */
#ifndef SF_LIBSLURM_H
#define SF_LIBSLURM_H

#include "lib/base/child.h"
#include "lib/base/file.h"
#include "lib/slurm/slurm.h"

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

/* Exported by every series and filled by slurm_init, though slurm.h declares only its type. */
extern slurm_conf_t slurm_conf;

/* A function or variable of libslurm's, with the type that Slurm's headers give it. Only after sf_slurm_start. */
#define LIBSLURM(name) (*(__typeof__(name) *)sf_libslurm_symbol(#name))
/* Ends the child if there is no such symbol. */
void *sf_libslurm_symbol(const char *name);

/* How libslurm's calls name a job. */
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
static inline slurm_step_id_t job_key(uint32_t id)
{
	slurm_step_id_t key = SLURM_STEP_ID_INITIALIZER;

	key.job_id = id;
	return key;
}
#else
static inline uint32_t job_key(uint32_t id)
{
	return id;
}
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
typedef hostlist_t *hostlist_handle;
#else
typedef hostlist_t hostlist_handle;
#endif

/* The slurm.conf to use; empty if libslurm should find it. */
struct sf_path sf_libslurm_conf(const struct sf_config *config);
/* The folder that the node's running slurmd is installed under, such as /opt/slurm/24.11.6; empty if unknown. */
struct sf_path sf_libslurm_prefix(void);
/* "SLURM_CONF=PATH" for one of Slurm's commands, or "" if the command should find the file itself. */
void sf_libslurm_conf_setting(const struct sf_config *config, char *setting, size_t size);
/* Finds one of those commands, without PATH. Can block. */
int sf_libslurm_find_program(const char *name, char path[SF_PATH], struct sf_err *err);
/* database.c: a list of one item, and the connection after sf_slurm_reach_database. */
struct xlist *sf_libslurm_list_of(const void *item);
void *sf_libslurm_database(void);
/* The flags that ask slurmdbd for each run of a job, with its own times and without its steps. */
#define SF_EVERY_RUN (JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC)
/* slurmdbd's list of the job's runs, or NULL. task is an array's, or -1. */
struct xlist *sf_libslurm_past_jobs(uint32_t id, int64_t task);
/* Runs work in a child, as sf_child_run does, until the call's deadline. */
int sf_libslurm_run(const struct sf_slurm *slurm, sf_child_work *work, void *data, size_t size, struct sf_err *err);
/* Whether a hostlist, which may be NULL, holds the node. */
enum sf_tristate sf_libslurm_lists(const char *hostlist, const char *node);
/* Fails with libslurm's words for errno. */
int sf_libslurm_refused(const char *what, struct sf_err *err);

/* From 23.02, a node whose registration is refused after a reboot keeps REBOOT_ISSUED for good. */
static inline bool awaits_boot(uint32_t state)
{
	return (state & NODE_STATE_REBOOT_ISSUED) && !(state & NODE_STATE_INVALID_REG);
}

/* The words for a state or a reason. Every series exports these functions, and not every series declares them. */
static inline const char *words_for(const char *function, uint32_t code)
{
	const char *words = ((const char *(*)(uint32_t))sf_libslurm_symbol(function))(code);

	return words ? words : "";
}

static inline const char *or_empty(const char *text)
{
	return text ? text : "";
}

#endif
