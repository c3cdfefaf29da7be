/* A node's Comment in slurmctld, and a job's SystemComment in slurmdbd. Each call runs in a child, as in slurm.h. */
#ifndef SF_SLURM_COMMENTS_H
#define SF_SLURM_COMMENTS_H

#include "lib/base/text.h"
#include "lib/slurm/slurm.h"

#define SF_COMMENT_BYTES 6000

struct sf_slurm_comment {
	bool no_such_node;
	bool private_jobs; /* slurm.conf has PrivateData=jobs */
	bool cut;
	char text[SF_COMMENT_BYTES];
};

int sf_slurm_read_comment(const struct sf_slurm *slurm, struct sf_slurm_comment *comment, struct sf_err *err);
/* An empty text clears the comment. Nothing else of the node changes. */
int sf_slurm_write_comment(const struct sf_slurm *slurm, const char *text, struct sf_err *err);

enum sf_amendment_result { SF_AMENDMENT_NO_DATABASE, SF_AMENDMENT_NO_RUN, SF_AMENDMENT_NEEDLESS, SF_AMENDMENT_WRITTEN };

/* A change to the SystemComment of the job's last run on this node that had begun by that date. */
struct sf_amendment {
	uint32_t job;
	int64_t date;
	/* Runs in the child. ended is the run's end, or 0. Returns whether to write the new text. */
	bool (*amend)(const char *before, int64_t ended, const void *data, struct sf_buf *after);
	const void *data;
	/* The answer: */
	enum sf_amendment_result result;
	bool has_ended;
};

/* Connects to slurmdbd and reads the job. A write takes two more calls. */
int sf_slurm_amend_job(const struct sf_slurm *slurm, struct sf_amendment *amendment, struct sf_err *err);

#endif
