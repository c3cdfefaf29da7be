/* The judge of a history of publishing, and the world that it reads. As judge.h, it includes nothing of stepfence's. */
#ifndef SIM_COMMENTS_H
#define SIM_COMMENTS_H

#include "tests/sim/world.h"

#define MOST_PUBLISHERS 1000
#define COMMENT_BYTES 6000
#define HUNG_JOB 7

/* One job runs on all the nodes, and one server hangs under it. Times are the world's. */
struct outage {
	int nodes;
	bool may_publish, was_turned_off, private_jobs;
	double hang_began, hang_ended, job_ended; /* each NEVER until then */
	bool has_booted;                          /* any node, which loses what it had yet to send */
	char comments[MOST_PUBLISHERS][256];
	char system_comment[COMMENT_BYTES];
	bool has_others_text; /* OTHERS_TEXT is in that */
};

#define OTHERS_TEXT "Ann's \"note\""

extern struct outage outage;

struct publishing_calls {
	int most_by_a_node; /* to slurmctld */
	int database_reads, database_writes;
};

extern struct publishing_calls publishing_calls;

void judge_comments_reset(void);
/* Someone else has written or cleared the comment. */
void judge_outside_comment(int node);
/* A node has booted, or a new hang has begun. Either brings a new ration of calls. */
void judge_new_ration(int node);
/* The first is called for each call to slurmctld, and the others when the request arrives. */
void judge_comment_call(int node);
void judge_comment_reading(int node);
void judge_comment(int node, const char *text);
void judge_verdict(const char *text);
/* Gives what has yet to be published or cleared once the faults have stopped, or NULL. */
const char *judge_published(void);

#endif
