/* A mount or device that the threads of running jobs wait for, from the first suspicion until it answers again. */
#ifndef SF_HUNG_H
#define SF_HUNG_H

#include "lib/base/json.h"
#include "lib/evidence/hangs.h"

#define SF_HANGS_FILE "hangs"
#define SF_HUNG_JOBS 1024
#define SF_HUNG_PROCESSES 256

struct sf_hung_job {
	int64_t id;
	char node[SF_NAME];
};

struct sf_hung {
	struct sf_hang hang;
	int64_t number;        /* unique within a boot; 0 until it is a finding */
	int64_t since, opened; /* dates: of the first wait, and of the finding */
	double since_at, opened_at;
	double silent_at; /* since when the server's counters have shown it silent, or 0 */
	bool proven;      /* they did so for all of FindingHold */
	bool announced;
	struct SF_VEC(struct sf_hung_job) jobs; /* all that have waited since it became a finding */
	struct sf_pids processes;               /* some of those that wait now */
	struct sf_names drained;                /* the nodes that have been given an incident for it */
};

struct sf_hungs SF_VEC(struct sf_hung);

void sf_hung_free(struct sf_hung *hung);
void sf_hungs_free(struct sf_hungs *hungs);

/* The same for all mounts of one server, and for all of one device. */
uint64_t sf_hung_key(const struct sf_hang *hang);

/* One look at the threads that wait for it. Times are in seconds since boot. */
struct sf_hung_look {
	int64_t threads;
	double waiting_at; /* since when the oldest of them has waited */
	double moved_at;   /* when any of them was last seen to have run; 0 if none has */
	bool direct;       /* one waits for the server itself, and not for a lock that another thread holds */
	bool unsure;       /* one of its processes is blocked, and it is not known where */
	struct sf_server server;
	enum sf_tristate reachable; /* for NFS with no thread left: whether the server has answered a ping */
};

enum sf_hung_turn { SF_HUNG_STAYS, SF_HUNG_OPENS, SF_HUNG_ENDS };

/* Takes the look in. Reads nothing. SF_HUNG_ENDS also comes for a suspect that was never a finding. */
enum sf_hung_turn sf_hung_judge(struct sf_hung *hung, const struct sf_hung_look *look, double now, double hold);
/* Whether HungAction may act on it: the counters prove the silence, and no user can have caused it. */
bool sf_hung_is_sites(const struct sf_hung *hung);

/* "jobs 801, 809 hung in NFS on /home (nfs3:/home); nfs3 has answered none of 31 requests in 6m" */
struct sf_line sf_hung_evidence(const struct sf_hung *hung);

/* The findings are kept in the run folder, for root only. */
void sf_hung_to_json(const struct sf_hung *hung, json_object *object);
bool sf_hungs_exist(void);
/* SF_NO if there is none. */
enum sf_tristate sf_hungs_load(struct sf_hungs *hungs);
int sf_hungs_save(const struct sf_hungs *hungs, struct sf_err *err);

#endif
