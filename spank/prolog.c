/* In the job's prolog: note its partition, account and QOS, which Slurm tells root here and in no step. */
#include "spank/plugin.h"

#include "lib/config/copies.h"
#include "lib/jobs/identity.h"

#include <errno.h>

static int note_job(spank_t spank, int argc, char **argv)
{
	SF_AUTO(sf_identity_free) struct sf_job_identity identity = { 0 };
	const char *node = getenv("SLURMD_NODENAME"), *account = getenv("SLURM_JOB_ACCOUNT");
	uint32_t id;

	(void)argc;
	(void)argv;
	/* This is the prolog's own environment, which slurmd has made. It has the QOS only from 26.05. */
	sf_identity_set(&identity, SF_SELECTOR_PARTITION, getenv("SLURM_JOB_PARTITION"));
	sf_identity_set(&identity, SF_SELECTOR_QOS, getenv("SLURM_JOB_QOS"));
	/* The restart count comes from the job's credential too, so with it a missing account means that there is none.
	 */
	sf_identity_set(&identity, SF_SELECTOR_ACCOUNT,
			account                           ? account :
			getenv("SLURM_JOB_RESTART_COUNT") ? "" :
							    NULL);
	if (node && spank_get_item(spank, S_JOB_ID, &id) == ESPANK_SUCCESS)
		sf_identity_save(sf_job_entry(id, node).text, &identity, NULL);
	return ESPANK_SUCCESS;
}

static bool has_read_copy;

static struct sf_path locate(const char *path)
{
	const struct sf_path found = sf_config_copy_of(path);

	has_read_copy |= strcmp(found.text, path) != 0;
	return found;
}

/*
 * If slurmd finds this symbol in any plugin, it starts one more process for every job. So in slurmd the symbol resolves
 * to nothing unless a line needs it. Until slurmd's restart, a line that is added later is served by asking slurmctld.
 */
static __attribute__((used)) spank_f *choose_prolog(void)
{
	struct sf_config config;

	if (strcmp(program_invocation_short_name, "slurmd") != 0)
		return note_job;
	sf_config_load_with(&config, "", &(struct sf_config_query){ .locate = locate });
	/* A copy may lack the line for which slurmd has been restarted. */
	return has_read_copy || (config.selectors & (SF_SELECTS(PARTITION) | SF_SELECTS(QOS) | SF_SELECTS(ACCOUNT))) ?
		       note_job :
		       NULL;
}

int slurm_spank_job_prolog(spank_t spank, int argc, char **argv) __attribute__((ifunc("choose_prolog")));
