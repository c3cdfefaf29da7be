#include "lib/slurm/names.h"

#include "lib/slurm/cluster.h"
#include "lib/slurm/libslurm.h"

#include <slurm/slurmdb.h>

struct known {
	bool asked;
	struct SF_VEC(const char *) names;
};

static void add(struct known *known, const char *name)
{
	if (name && SF_GROW(known->names))
		SF_LAST(known->names) = name;
}

static void ask(enum sf_selector selector, struct known *known)
{
	partition_info_msg_t *partitions = NULL;
	struct xlist *list = NULL;

	if (selector == SF_SELECTOR_PARTITION) {
		LIBSLURM(slurm_load_partitions)(0, &partitions, SHOW_ALL | SHOW_LOCAL);
		for (uint32_t i = 0; partitions && i < partitions->record_count; i++)
			add(known, partitions->partition_array[i].name);
	} else if (sf_slurm_reach_database(NULL) == 0) {
		list = selector == SF_SELECTOR_QOS ?
			       LIBSLURM(slurmdb_qos_get)(sf_libslurm_database(), &(slurmdb_qos_cond_t){ 0 }) :
			       LIBSLURM(slurmdb_accounts_get)(sf_libslurm_database(), &(slurmdb_account_cond_t){ 0 });
	}
	for (const void *one; list && (one = LIBSLURM(slurm_list_pop)(list));)
		add(known, selector == SF_SELECTOR_QOS ? ((const slurmdb_qos_rec_t *)one)->name :
							 ((const slurmdb_account_rec_t *)one)->name);
}

enum sf_tristate sf_slurm_has_name(enum sf_selector selector, const char *name)
{
	static struct known kinds[SF_SELECTORS];
	struct known *known = &kinds[selector];

	if (!known->asked)
		ask(selector, known);
	known->asked = true;
	SF_EACH(one, known->names)
		if (strcasecmp(*one, name) == 0)
			return SF_YES;
	return known->names.n && (geteuid() == 0 || !LIBSLURM(slurm_conf).private_data) ? SF_NO : SF_UNKNOWN;
}
