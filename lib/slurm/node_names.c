#include "lib/slurm/node_names.h"

#include "lib/slurm/cluster.h"
#include "lib/slurm/libslurm.h"

#define SEARCH_SECONDS 20
#define MOST_SLURMDS 256

/* Every series exports these, and none declares them. */
char *slurm_conf_get_nodename(const char *host);
char *slurm_conf_get_aliased_nodename(void);

struct search {
	const struct sf_config *config;
	const struct sf_pids *slurmds;
	struct sf_name names[MOST_SLURMDS];
};

/* The value of slurmd's option -N, which may end a group of options as in -DN. */
static const char *name_among(const char *words, size_t length)
{
	for (const char *word = words; word < words + length; word += strlen(word) + 1) {
		const char *option = word[0] == '-' ? word + 1 + strspn(word + 1, "bcDMsv") : "";

		if (*option == 'N')
			return option + (option[1] ? 1 : 2);
	}
	return NULL;
}

static int find_names(void *data, struct sf_err *err)
{
	struct search *search = data;
	char host[SF_NAME] = "", dir[SF_PATH];

	if (sf_slurm_start(search->config, err) < 0)
		return -1;
	gethostname(host, sizeof(host) - 1);
	*strchrnul(host, '.') = '\0';

	/* In slurmd's own order. */
	const char *of_host = LIBSLURM(slurm_conf_get_nodename)(host);

	of_host = of_host ? of_host : LIBSLURM(slurm_conf_get_aliased_nodename)();
	of_host = of_host ? of_host : LIBSLURM(slurm_conf_get_nodename)("localhost");

	for (size_t i = 0; i < SF_MIN(search->slurmds->n, MOST_SLURMDS); i++) {
		char words[4096] = "";

		SF_SET(dir, "%s/%d", sf_roots.proc, search->slurmds->at[i]);

		ssize_t length = sf_file_read(dir, "cmdline", words, sizeof(words) - 1);
		const char *given = length > 0 ? name_among(words, (size_t)length) : "";

		SF_SET(search->names[i].text, "%s", given ? given : of_host ? of_host : host);
	}
	return 0;
}

int sf_slurm_node_names(const struct sf_config *config, const struct sf_pids *slurmds, struct sf_names *names,
			struct sf_err *err)
{
	struct search search = { config, slurmds, { { "" } } };

	if (sf_child_run(SF_POOL_COMMENTS, SEARCH_SECONDS, find_names, &search, sizeof(search), err) < 0)
		return -1;
	for (size_t i = 0; i < MOST_SLURMDS; i++)
		if (search.names[i].text[0] && SF_GROW(*names))
			SF_LAST(*names) = search.names[i];
	return 0;
}
