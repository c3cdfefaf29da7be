#include "lib/evidence/clues.h"

#include <time.h>

#define HOST_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct match {
	const char *line, *rest; /* rest follows the pattern's source */
	struct sf_clues *clues;
	struct sf_clue *clue;
};

/* A name may go on after a space, with an address. */
static void note_server(struct sf_clue *clue, const char *name, bool silent)
{
	size_t last = SF_LEN(clue->silent) - 1, length = strcspn(name, " "), i = 0;
	struct sf_server *server = &clue->server;

	while (i < last && (strcspn(clue->silent[i], " ") != length || strncmp(clue->silent[i], name, length) != 0))
		i++;
	memmove(clue->silent + i, clue->silent + i + 1, (last - i) * sizeof(*clue->silent));
	clue->silent[last][0] = '\0';
	if (silent) {
		memmove(clue->silent + 1, clue->silent, last * sizeof(*clue->silent));
		SF_SET(clue->silent[0], "%s", name);
	}
	clue->grave = clue->silent[0][0];
	clue->recovered = !clue->grave;
	server->state = clue->grave ? SF_SERVER_SILENT : SF_SERVER_UNKNOWN;
	SF_SET(server->name, "%s", clue->grave ? clue->silent[0] : name);
	SF_SET(server->text, "%s %s, according to the log.", server->name,
	       clue->grave ? "does not answer" : "was silent and has answered again");
}

static void read_nfs(const struct match *match)
{
	char name[SF_NAME];

	SF_SET(name, "%.*s", (int)strcspn(match->rest, " "), match->rest);
	note_server(match->clue, name, strstr(match->rest, "not responding"));
}

/* Copies the word that holds mark, with the bytes after the mark that are in tail. */
static bool copy_around(const char *line, const char *mark, const char *tail, char word[SF_NAME])
{
	const char *start = mark, *end = mark ? mark + 1 + strspn(mark + 1, tail) : NULL;

	while (start && start > line && strchr(HOST_BYTES, start[-1]))
		start--;
	return start != mark && sf_format(word, SF_NAME, "%.*s", (int)(end - start), start);
}

/* A target is called FILESYSTEM-OST0003 or -MDT0000, and an address has the form 10.0.0.5@o2ib. */
static void read_lustre(const struct match *match)
{
	const char *line = match->rest, *at = strstr(line, "-OST") ? strstr(line, "-OST") : strstr(line, "-MDT");
	struct sf_server *server = &match->clue->server;
	char target[SF_NAME] = "", address[SF_NAME] = "", name[2 * SF_NAME];

	copy_around(line, at, "OSTMD0123456789abcdef", target);
	for (at = line; !address[0] && (at = strchr(at + (at != line), '@')) && at != line;)
		if (sf_matches("o2ib* tcp* kfi* gni* efa*", at + 1))
			copy_around(line, at, "abcdefghijklmnopqrstuvwxyz0123456789", address);

	bool lost = sf_mentions(line, "was lost|rc = -107|rc = -110|imed out|network error"),
	     evicted = strstr(line, "evicted");

	SF_SET(name, "%s%s%s", target, target[0] && address[0] ? " at " : "", address);
	if (target[0] && !evicted && (lost || strstr(line, "Connection restored"))) {
		note_server(match->clue, name, lost);
		return;
	}
	match->clue->grave |= lost || evicted;
	match->clue->recovered &= !match->clue->grave;
	/* A target that is lost says more than any other line. */
	if (!name[0] || match->clue->silent[0][0] || (server->name[0] && !lost && !evicted))
		return;
	server->state = lost && !evicted ? SF_SERVER_SILENT : SF_SERVER_UNKNOWN;
	SF_SET(server->name, "%s", name);
	SF_SET(server->text, "%s %s, according to the log.", name,
	       evicted ? "has evicted this client" :
	       lost    ? "does not answer" :
			 "has reported an error");
}

/* NVIDIA's actions, least urgent first. With a task that cannot be killed, a reset takes a reboot. */
static const struct action {
	const char *xids, *words, *advice;
} actions[] = {
	{ "43 45 63", NULL, "This Xid reports an application's fault or routine work, not a failed GPU." },
	{ "8 11 13 25 31 32 39 40 41 60 68 69 70 71 72 94", NULL,
	  "NVIDIA recommends restarting the application. If its tasks cannot be killed, reboot the node." },
	{ NULL, NULL, "Look the Xid up in NVIDIA's catalogue, and do not run nvidia-smi while tasks hang." },
	{ "46 62 64 95 109 110 119 120 136 140 143 155 156 158", "(GPU Reset Required)|(Drain and Reset)",
	  "NVIDIA recommends resetting the GPU. If a task that holds the GPU cannot be killed, reboot the node." },
	{ "79", "(Node Reboot Required)|fallen off the bus", "NVIDIA recommends rebooting the node." },
};

#define UNLISTED_XID 3 /* its row's number, from 1 */

const char *sf_xid_advice(int64_t xid)
{
	for (size_t i = 0; i < SF_LEN(actions); i++)
		if (sf_matches(actions[i].xids, sf_count(xid).text))
			return actions[i].advice;
	return actions[UNLISTED_XID - 1].advice;
}

/* "NVRM: Xid (PCI:0000:05:00): 79, pid=..., text", or "NVRM: GPU 0000:05:00.0: GPU has fallen off the bus." */
static void read_xid(const struct match *match)
{
	const char *at = match->rest + strcspn(match->rest, "0123456789"), *number = strstr(at, "): ");
	struct sf_clue *clue = match->clue;
	char xid[8] = "", gpu[24];
	int urgency = UNLISTED_XID;

	SF_SET(gpu, "%.*s", (int)strspn(at, "0123456789abcdefABCDEF:"), at);
	if (number)
		SF_SET(xid, "%.*s", (int)strspn(number + 3, "0123456789"), number + 3);
	for (int i = 0; i < (int)SF_LEN(actions); i++)
		if (sf_matches(actions[i].xids, xid) || sf_mentions(at, actions[i].words))
			urgency = i + 1;
	clue->grave |= urgency >= UNLISTED_XID && (xid[0] || urgency > UNLISTED_XID);
	if ((!xid[0] && urgency == UNLISTED_XID) || urgency < clue->urgency || (urgency == clue->urgency && !xid[0]))
		return;
	clue->urgency = urgency;
	clue->xid = strtol(xid, NULL, 10);
	SF_SET(clue->device, "%s%s", gpu[0] ? "GPU " : "a GPU", gpu);
	if (xid[0])
		SF_SET(clue->note.text, "%s has reported Xid %s.", clue->device, xid);
	else
		SF_SET(clue->note.text, "%s has fallen off the bus.", clue->device);
	SF_SET(clue->advice.text, "%s", actions[urgency - 1].advice);
}

/* "[2026-12-25T03:14:07.002] [812.0] ...". Returns 0 for a line without the date and the step. */
static int64_t read_step(const char *line, char step[32])
{
	const char *date = strstr(line, "[2"), *at = date ? strstr(date, "] [") : NULL;
	struct tm time = { 0 };

	if (!at || !strptime(date + 1, "%Y-%m-%dT%H:%M:%S", &time))
		return 0;
	sf_format(step, 32, "%.*s", (int)strspn(at + 3, HOST_BYTES "+"), at + 3);
	return timegm(&time);
}

static void read_no_stack(const struct match *match)
{
	if (!match->clue->advice.text[0])
		SF_SET(match->clue->advice.text,
		       "These lines do not say where the tasks waited. To get their stacks next time, set "
		       "UnkillableStepProgram to stepfence-unkillable, or run 'stepfence capture' while they hang.");
}

static void read_given_up(const struct match *match)
{
	read_no_stack(match);
	match->clues->given_up = read_step(match->line, match->clues->step);
}

static void mark_grave(const struct match *match)
{
	match->clue->grave = true;
}

static void read_step_end(const struct match *match)
{
	struct sf_clues *clues = match->clues;
	char step[32] = "";
	int64_t ended = read_step(match->line, step);

	if (clues->given_up && ended >= clues->given_up && strcmp(step, clues->step) == 0)
		SF_SET(match->clue->note.text,
		       "Step %s ended %s after UnkillableStepTimeout ran out. If no task was left behind, the step was only slow, "
		       "and a longer timeout would have spared the node.",
		       step, sf_span((double)(ended - clues->given_up)).text);
}

/* The first pattern that fits counts. A line must hold the source, and after it one of the words, if there are any. */
static const struct pattern {
	const char *cause, *source, *words;
	void (*read)(const struct match *);
} patterns[] = {
	{ "nfs", "nfs: server ", "not responding| OK", read_nfs },
	{ "nfs", "NFS server ", "not responding", read_nfs },
	{ "nfs", "lockd: ", "not responding|cannot monitor", NULL },
	{ "nfs", "NFS: ", "state manager|reclaim failed|lease expired|locks lost|lost locks|fileid changed", NULL },
	{ "lustre", "LustreError: ", NULL, read_lustre },
	{ "lustre", "LNetError: ", NULL, read_lustre },
	{ "lustre", "Lustre: ", "was lost|evicted|imed out|network error|Connection restored", read_lustre },
	{ "lustre", "LNet: ", "imed out", read_lustre },
	{ "gpfs", "GPFS Deadman", NULL, mark_grave },
	{ "gpfs", "GPFS: ", "6027-|rror|unmount|ssert|xpel", NULL },
	{ "gpfs", "mmfs: ", "[E]|[X]|Error=|xpel|unmount|eadlock|ong waiter", mark_grave },
	{ "gpfs", "mmfs[", "[E]|[X]|Error=|xpel|unmount|eadlock|ong waiter", mark_grave },
	{ "gpfs", ": [A] ", "Deadlock", mark_grave },
	{ "gpfs", ": [E] ", "<c0n|<c1n|cluster|unmount|isk lease", NULL },
	{ "gpfs", "] ",
	  "lease renewal is overdue|isk lease period expired|Lost membership in cluster|is being expelled|"
	  "Expelling",
	  mark_grave },
	{ "gpfs", "aiting ", "on ThCond|on ThMutex", mark_grave },
	{ "beegfs", "beegfs: ", "onnect failed|ommunication error|imeout", mark_grave },
	{ "ceph", "ceph: ", " hung|caps stale|went stale|session lost|evicted|klisted|reconnect denied", mark_grave },
	{ "ceph", "libceph: ", "socket closed|socket error|connect error", NULL },
	{ "cifs", "CIFS", "has not responded in|stuck for", mark_grave },
	{ "zfs", "WARNING: Pool '", "suspended", mark_grave },
	{ "nvidia", "NVRM: Xid", NULL, read_xid },
	{ "nvidia", "NVRM: GPU", "fallen off the bus", read_xid },
	{ "nvidia", "NVRM: ", "ailed|imeout|imedout|imed out|fallen off the bus", NULL },
	{ "nvidia", "nvidia-", "SXid|ERROR", NULL },
	{ "nvidia", "Unable to determine the device handle for GPU", NULL, mark_grave },
	{ "amdgpu", "amdgpu", "timeout,|job_timedout|GPU reset|failed to respond|page fault", mark_grave },
	{ "intelgpu", "i915 ", "GPU HANG|Resetting|timed out", mark_grave },
	{ "intelgpu", "xe 0000:", "imedout|wedged", mark_grave },
	{ "rdma", "mlx5_", "imeout|imed out|No done completion|ealth|internal error|atal error|slot is unavailable",
	  mark_grave },
	{ "rdma", "mlx5", "error cqe|error CQE|Completion with error", NULL },
	{ "rdma", "mlx4_", "timed out|nternal error|going to be reset", mark_grave },
	{ "rdma", "hfi1 ", "timeout|timed out|freeze", NULL },
	{ "block", "error, dev ", "sd|nvme|vd|dm-|md|nbd|rbd|loop", mark_grave },
	{ "block", "nvme nvme", "timeout|controller is down", mark_grave },
	{ "block", "timing out command", NULL, mark_grave },
	{ "block", "rejecting I/O to", NULL, mark_grave },
	{ "block", "multipath: ", "Failing path", NULL },
	{ "localfs", "EXT4-fs error", NULL, NULL },
	{ "localfs", "XFS (", "rror|orruption|deadlock", NULL },
	{ "localfs", "BTRFS ", "error|critical", NULL },
	{ "memory", "ut of memory: Kill", NULL, NULL },
	{ "epilog", "epilog", ": timeout after|timed out", NULL },
	{ "other", "STEPD TERMINATED", NULL, read_given_up },
	{ "other", "] done with ", "job|step", read_step_end },
	{ "other", " Kill task failed", NULL, read_no_stack },
	{ "other", "=Kill task failed", NULL, read_no_stack },
	{ "other", "Kill task failed ", NULL, read_no_stack },
	{ "other", "error: ", "Unable to destroy container|problem deleting step cgroup|Unable to remove cgroup",
	  read_no_stack },
	{ "other", " blocked for more than ", NULL, read_no_stack },
	{ "other", "soft lockup - CPU", NULL, read_no_stack },
	{ "other", "hard LOCKUP", NULL, read_no_stack },
};

static bool read_line(struct sf_clues *clues, const char *line, bool anchored)
{
	for (const struct pattern *pattern = patterns; pattern < patterns + SF_LEN(patterns); pattern++) {
		const char *at = !anchored                        ? strstr(line, pattern->source) :
				 sf_starts(line, pattern->source) ? line :
								    NULL;

		if (!at || (pattern->words && !sf_mentions(at + strlen(pattern->source), pattern->words)))
			continue;

		const struct sf_cause *cause = sf_cause_named(pattern->cause);
		struct sf_clue *clue = &clues->of_cause[(cause - sf_causes) % SF_MOST_CAUSES];

		clue->cause = cause;
		/* Every step's log ends with that line. */
		clue->last_line = pattern->read == read_step_end ? clue->last_line : ++clues->lines;
		if (pattern->read)
			pattern->read(&(struct match){ line, at + strlen(pattern->source), clues, clue });
		return true;
	}
	return false;
}

bool sf_clues_read_line(struct sf_clues *clues, const char *line)
{
	return read_line(clues, line, false);
}

void sf_clues_read_kernel_log(struct sf_clues *clues, const char *log)
{
	char message[1024];

	for (const char *line = log, *end; *line; line = end + (*end == '\n')) {
		const char *start = line + strcspn(line, "]\n");

		end = strchrnul(line, '\n');
		if (end - start > 2 && SF_SET(message, "%.*s", (int)SF_MIN(end - start - 2, 1000), start + 2))
			read_line(clues, message, true);
	}
}

const struct sf_clue *sf_clues_about(const struct sf_clues *clues, const struct sf_cause *cause)
{
	const struct sf_clue *clue = &clues->of_cause[(cause - sf_causes) % SF_MOST_CAUSES];

	return clue->last_line ? clue : NULL;
}

static bool is_better(const struct sf_clue *clue, const struct sf_clue *other)
{
	if (clue->grave != other->grave)
		return clue->grave;
	if (clue->recovered != other->recovered)
		return other->recovered;
	if (clue->cause->weight != other->cause->weight)
		return clue->cause->weight > other->cause->weight;
	return clue->last_line > other->last_line;
}

static const struct sf_clue *best_of(const struct sf_clues *clues, bool only_storage)
{
	const struct sf_clue *best = NULL;

	for (const struct sf_clue *clue = clues->of_cause; clue < clues->of_cause + SF_MOST_CAUSES; clue++)
		if (clue->last_line && (!only_storage || sf_cause_filesystems(clue->cause)) &&
		    (!best || is_better(clue, best)))
			best = clue;
	return best;
}

const struct sf_clue *sf_clues_best(const struct sf_clues *clues)
{
	return best_of(clues, false);
}

const struct sf_clue *sf_clues_best_of_storage(const struct sf_clues *clues)
{
	return best_of(clues, true);
}
