/* A mount or device that the threads of running jobs wait for, from the first suspicion until it answers again. */
#ifndef SF_HUNG_MOUNT_H
#define SF_HUNG_MOUNT_H

#include "lib/base/json.h"
#include "lib/evidence/blocked_places.h"

#define SF_HANGS_FILE "hangs"
#define SF_HUNG_JOBS 1024
#define SF_HUNG_PROCESSES 256
#define SF_TWO_USERS_HOLDS 5

struct sf_hung_job {
	int64_t id;
	char node[SF_NAME];
	char place[256];     /* the job's own mount on that server, in words for its owner */
	int64_t since, seen; /* dates: when its latest wait began, and when it was last seen to wait */
	bool has_stopped_waiting;
};

/* Takes in a reading at that date. since is when the job's thread began to wait, or 0 if none of them waits. */
void sf_hung_job_follow(struct sf_hung_job *job, int64_t since, int64_t date);

struct sf_hung_mount {
	struct sf_blocked_place blocked;
	int64_t number;        /* unique within a boot; 0 until it is a finding */
	int64_t since, opened; /* dates: of the first wait, and of the finding */
	double since_at, opened_at;
	double silent_at;     /* since when the kernel has shown that the server does not do its work, or 0 */
	bool proven;          /* it did so for all of FindingHold */
	bool holds_two_users; /* and has done so for SF_TWO_USERS_HOLDS times that */
	struct SF_VEC(struct sf_hung_job) jobs; /* all that have waited since it became a finding */
	struct sf_pids processes;               /* some of those that wait now */
	struct sf_names drained;                /* the nodes that have been given an incident for it */
};

struct sf_hung_mounts SF_VEC(struct sf_hung_mount);

void sf_hung_mount_free(struct sf_hung_mount *mount);
void sf_hung_mounts_free(struct sf_hung_mounts *mounts);

/* NULL if that job has not waited for it. */
struct sf_hung_job *sf_hung_mount_job(const struct sf_hung_mount *mount, int64_t id, const char *node);

/* One reading of the threads that wait for it. Times are in seconds since boot. */
struct sf_hung_reading {
	int64_t threads;
	double waiting_at;     /* since when the oldest of them has waited */
	double moved_at;       /* when any of them was last seen to have run; 0 if none has */
	double second_user_at; /* since when threads of two users have waited directly; or 0 */
	bool direct;           /* one waits for the server itself, and not for a lock that another thread holds */
	bool unsure;           /* one of its processes is blocked, and it is not known where */
	struct sf_server server;
};

enum sf_hung_change { SF_HUNG_STAYS, SF_HUNG_OPENS, SF_HUNG_ENDS };

/* Takes the reading in. Reads nothing. SF_HUNG_ENDS also comes for a suspect that was never a finding. */
enum sf_hung_change sf_hung_mount_judge(struct sf_hung_mount *mount, const struct sf_hung_reading *reading, double now,
					double hold);
/* Whether HungAction may act on it: no one user can have caused it. */
bool sf_hung_mount_is_sites(const struct sf_hung_mount *mount);

/* "jobs 801, 809 hung in NFS on /home (nfs3:/home); nfs3 has answered none of this node's 31 requests in 6m" */
struct sf_line sf_hung_mount_evidence(const struct sf_hung_mount *mount);

/* Those that have lasted for FindingHold are kept in the run folder, for root only. */
void sf_hung_mount_to_json(const struct sf_hung_mount *mount, json_object *object);
/* From now on, a list that the run folder refuses still reaches this process and its children. */
void sf_hung_mounts_share(void);
bool sf_hung_mounts_exist(void);
/* SF_NO if there is none. */
enum sf_tristate sf_hung_mounts_load(struct sf_hung_mounts *mounts);
int sf_hung_mounts_save(const struct sf_hung_mounts *mounts, struct sf_err *err);

#endif
