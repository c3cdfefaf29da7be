/* doctor: what Publish needs. */
#include "cli/doctor/checkup.h"

#include "lib/base/child.h"
#include "lib/publish/notice.h"
#include "lib/slurm/cluster.h"
#include "lib/slurm/comments.h"

#define CALL_SECONDS 4

struct probe {
	const struct sf_config *config;
	bool has_database;
};

static int reach_database(void *data, struct sf_err *err)
{
	struct probe *probe = data;

	if (sf_slurm_start(probe->config, err) < 0)
		return -1;
	probe->has_database = sf_slurm_has_database();
	return probe->has_database ? sf_slurm_reach_database(err) : 0;
}

void sf_doctor_publish(struct sf_checkup *checkup)
{
	const struct sf_slurm slurm = { checkup->config, checkup->node, sf_now() + CALL_SECONDS };
	struct probe probe = { checkup->config, false };
	struct sf_slurm_comment comment;
	struct sf_err err;

	if (!sf_config_may_publish(checkup->config))
		sf_grade(checkup, SF_PASS, NULL, "publishing is off, so 'stepfence cluster' shows only drained nodes");
	else if (sf_slurm_read_comment(&slurm, &comment, NULL) == 0 && !sf_comment_is_ours(comment.text))
		sf_grade(
			checkup, SF_WARN, "keep your note elsewhere, such as in the node's Extra field",
			"this node has a Comment of yours, so 'stepfence cluster' cannot show a hang on it while it is in service");
	else if (sf_child_run(SF_POOL_COMMENTS, CALL_SECONDS, reach_database, &probe, sizeof(probe), &err) < 0)
		sf_grade(checkup, SF_WARN, "slurm.conf: an AccountingStorageHost that the compute nodes can reach",
			 "this node cannot keep a job's verdict in sacct: %s", err.text);
	else
		sf_grade(checkup, SF_PASS, NULL, "a hang goes into the node's Comment, %s",
			 probe.has_database ? "and into each job's SystemComment" :
					      "but without slurmdbd no record of it stays with the jobs");
}
