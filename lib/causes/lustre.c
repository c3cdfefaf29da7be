/* Lustre. Its targets are judged by this client's import of each, or else by the kernel's log. */
#include "lib/causes/cause.h"

#include <ctype.h>

#define LNET_PORT 988
/* A healthy target is CONNECTING for a moment whenever its idle connection is opened again. */
#define MOMENT_SECONDS 5
#define RECENT_SECONDS 600
#define FILE_BYTES 8192

extern const struct sf_cause sf_cause_lustre;

/* A target's files are under /proc up to 2.16, but for some that are in debugfs. From 2.17 all are. */
struct folder {
	struct sf_path in_proc, in_debugfs;
};

static bool read_file(const struct folder *folder, const char *name, char text[FILE_BYTES])
{
	return sf_file_read(folder->in_proc.text, name, text, FILE_BYTES) > 0 ||
	       sf_file_read(folder->in_debugfs.text, name, text, FILE_BYTES) > 0;
}

/* -1 if the key is not there. */
static int64_t number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? strtoll(at + strlen(key), NULL, 10) : -1;
}

struct history {
	int64_t lost_seconds; /* since it was last connected */
	int reconnections;    /* lately, and each soon after the connection was lost */
};

/* The lines of "state" are " - [ DATE, STATE ]", oldest first. */
static struct history read_history(const char *text)
{
	struct history history = { 0 };
	int64_t lost = 0;
	bool timed_out = false;

	for (const char *at = text; (at = strstr(at, "- [ ")); at++) {
		char *state;
		const int64_t date = strtoll(at + strlen("- [ "), &state, 10);
		const bool connected = sf_starts(state, ", FULL") || sf_starts(state, ", IDLE");

		history.reconnections +=
			connected && timed_out && date - lost <= MOMENT_SECONDS && sf_date() - date <= RECENT_SECONDS;
		timed_out = !connected && (timed_out || sf_starts(state, ", DISCONN"));
		lost = connected ? 0 : lost ? lost : date;
	}
	history.lost_seconds = lost ? llabs(sf_date() - lost) : -1;
	return history;
}

static int64_t samples_of(const char *stats, const char *name)
{
	return SF_MAX(sf_field_number(stats, name), 0);
}

/*
 * "stats" counts the replies to each kind of request, and all in req_waittime. Locks are the exception, and are counted
 * when they are asked for. An OST can answer everything else while its I/O hangs.
 */
static bool read_work(const struct folder *folder, struct sf_target *target)
{
	static const char *const no_work[] = { "obd_ping ",    "ost_connect ",    "ost_disconnect ", "ost_statfs ",
					       "mds_connect ", "mds_disconnect ", "mds_statfs " };
	char text[FILE_BYTES];
	const bool does_io =
		read_file(folder, "rpc_stats", text) &&
		number_after(text, "read RPCs in flight:") + number_after(text, "write RPCs in flight:") > 0;

	if (!read_file(folder, "stats", text))
		return false;
	target->work = does_io ? samples_of(text, "ost_read ") + samples_of(text, "ost_write ") :
				 samples_of(text, "req_waittime ");
	for (size_t i = 0; i < SF_LEN(no_work) && !does_io; i++)
		target->work -= samples_of(text, no_work[i]);
	return true;
}

static void judge_state(const char *state, struct history history, struct sf_target *target)
{
	if (sf_matches("FULL IDLE", state)) {
		if (history.reconnections >= 2 && (target->waiting || target->counts_none))
			sf_target_says(target, SF_SERVER_ANSWERING,
				       "connects, but has let this node's requests time out %d times within %s",
				       history.reconnections, sf_span(RECENT_SECONDS).text);
	} else if (strcmp(state, "EVICTED") == 0) {
		sf_target_says(target, SF_SERVER_CLIENT_AT_FAULT,
			       "has evicted this client, which has not connected again");
	} else if (sf_matches("REPLAY* RECOVER", state)) {
		sf_target_says(target, SF_SERVER_RECOVERING, "is back, and is recovering (%s)", state);
	} else if (history.lost_seconds < MOMENT_SECONDS) {
		sf_target_says(target, SF_SERVER_UNKNOWN, "is in state %s, perhaps only for a moment", state);
	} else {
		sf_target_says(target, SF_SERVER_SILENT, "has not answered this node for %s (%s)",
			       sf_span((double)history.lost_seconds).text, state);
	}
}

/* A client can have thousands of targets, so one that is connected and has no request costs one read. */
static void add_target(const struct folder *folder, const char *name, uint32_t mount, struct sf_targets *targets)
{
	char import[FILE_BYTES], states[FILE_BYTES] = "", state[16], address[SF_NAME], label[2 * SF_NAME];
	const bool has_import = read_file(folder, "import", import), is_mdt = strstr(name, "-MDT");

	SF_COPY_AFTER(state, import, " state: ", "\n");

	const int64_t waiting = SF_MAX(number_after(import, " inflight:"), 0), idle = number_after(import, " idle:");
	const char *averages = strstr(import, "_data_averages:");

	/* A target that the site has retired stays in the list. */
	if (sf_mentions(import, " deactive| IMPF_DEACTIVE"))
		return;
	targets->at->work += averages ? (int64_t)(sf_hash(averages, strlen(averages)) >> 24) : 0;
	if (!waiting && !is_mdt && sf_matches("FULL IDLE", state))
		return;
	/* With lockdown, import cannot be opened. */
	if (!read_file(folder, "state", states) && !has_import)
		return;
	if (!has_import)
		SF_COPY_AFTER(state, states, "current_state: ", "\n");
	SF_COPY_AFTER(address, import, " current_connection: ", "\n");

	const char *nid = address + (address[0] == '"');

	SF_SET(label, "%s%s%.*s", name, *nid ? " at " : "", (int)strcspn(nid, "\""), nid);

	/* The address alternates between a target's servers, so it is no part of the id. */
	struct sf_target *target = sf_target_named(targets, name, mount);

	SF_SET(target->name, "%s", label);
	/* The attempt to connect counts as a request. */
	target->waiting = waiting - (waiting && strcmp(state, "CONNECTING") == 0);
	target->heard_at = idle < 0 ? 0 : SF_MAX(sf_now() - (double)idle, 0.1);
	target->counts_none = !has_import;
	/* Without the counts, a request that stands still cannot be told from the next. */
	target->doubtful = !read_work(folder, target) && sf_matches("FULL IDLE", state);
	if (strstr(nid, "@tcp")) {
		target->peer = (struct sf_tcp_peer){ "", LNET_PORT, LNET_PORT, .roots_only = true };
		SF_SET(target->peer.addresses, "%.*s", (int)strcspn(nid, "@"), nid);
	}
	judge_state(state, read_history(states), target);
	target->doubtful &= !target->remark[0];
	targets->at->work += is_mdt ? target->work : 0;
	targets->at->shows_all &= has_import;
}

/* A client's folder is FILESYSTEM-OST0003-osc-HEX. A server's own ends in the name of its MDT. */
static bool is_clients(const char *folder, const char *filesystem)
{
	const char *rest = folder + strlen(filesystem);

	return sf_starts(folder, filesystem) && (sf_starts(rest, "-OST") || sf_starts(rest, "-MDT")) &&
	       strlen(rest) > strlen("-OST0003-osc-") && isxdigit((unsigned char)rest[strlen("-OST0003-osc-")]);
}

/* Returns how many there are. */
static int add_targets(const char *kind, const char *filesystem, struct sf_targets *targets)
{
	SF_FREE struct sf_names names = { 0 };
	struct folder kinds;
	char name[SF_NAME];
	int count = 0;

	SF_SET(kinds.in_proc.text, "%s/fs/lustre/%s", sf_roots.proc, kind);
	SF_SET(kinds.in_debugfs.text, "%s/kernel/debug/lustre/%s", sf_roots.sys, kind);
	sf_dir_list(kinds.in_debugfs.text, SF_FOLDERS, &names);
	if (!names.n)
		sf_dir_list(kinds.in_proc.text, SF_FOLDERS, &names);
	SF_EACH(folder, names) {
		if (!is_clients(folder->text, filesystem))
			continue;
		SF_SET(name, "%.*s", (int)(strlen(filesystem) + strlen("-OST0003")), folder->text);
		add_target(&(struct folder){ sf_path_join(kinds.in_proc.text, folder->text),
					     sf_path_join(kinds.in_debugfs.text, folder->text) },
			   name, (uint32_t)sf_hash(folder->text, strlen(folder->text)), targets);
		count++;
	}
	return count;
}

static void read_targets(const struct sf_where *where, const char *log, struct sf_targets *targets)
{
	struct sf_clue clue = { 0 };
	char filesystem[SF_NAME], name[2 * SF_NAME];

	SF_COPY_AFTER(filesystem, where->source, ":/", "/");
	SF_SET(name, "Lustre %s", filesystem);
	sf_target_named(targets, name, 0)->shows_all = true;
	if (!targets->n || add_targets("mdc", filesystem, targets) + add_targets("osc", filesystem, targets))
		return;
	targets->n = 0;
	sf_clue_read_kernel_log(sf_cause_lustre.log_patterns, log, 0, &clue);
	if (clue.silent[0][0] && sf_starts(clue.server.name, filesystem) && clue.server.name[strlen(filesystem)] == '-')
		sf_target_says(sf_target_named(targets, clue.server.name, 0), clue.server.answer,
			       "%s, according to the log",
			       clue.server.answer == SF_SERVER_SILENT ? "does not answer this node" :
									"lets requests time out");
}

/* Copies the word that holds mark, with the bytes after the mark that are in tail. */
static bool copy_around(const char *line, const char *mark, const char *tail, char word[SF_NAME])
{
	const char *start = mark, *end = mark ? mark + 1 + strspn(mark + 1, tail) : NULL;

	while (start && start > line && strchr(SF_HOST_BYTES, start[-1]))
		start--;
	return start != mark && sf_format(word, SF_NAME, "%.*s", (int)(end - start), start);
}

enum { EVICTION = 1, BUG };

/* A target is called FILESYSTEM-OST0003 or -MDT0000, and an address has the form 10.0.0.5@o2ib. Returns whether there
 * is a target. */
static bool name_server(const char *text, char name[2 * SF_NAME])
{
	const char *ost = strstr(text, "-OST"), *mdt = strstr(text, "-MDT");
	char target[SF_NAME] = "", address[SF_NAME] = "";

	copy_around(text, ost && (!mdt || ost < mdt) ? ost : mdt, "OSTMD0123456789abcdef", target);
	for (const char *at = text; !address[0] && (at = strchr(at + (at != text), '@')) && at != text;)
		if (sf_matches("o2ib* tcp* kfi* gni* efa*", at + 1))
			copy_around(text, at, "abcdefghijklmnopqrstuvwxyz0123456789", address);
	if (!target[0] && sf_starts(address, "MGC"))
		sf_format(name, 2 * (size_t)SF_NAME, "MGS at %s", address + strlen("MGC"));
	else
		sf_format(name, 2 * (size_t)SF_NAME, "%s%s%s", target, target[0] && address[0] ? " at " : "", address);
	return target[0];
}

static void read_bug(const char *line, const char *rest, struct sf_clue *clue)
{
	(void)line, (void)rest;
	clue->grave = true;
	clue->urgency = BUG;
	SF_SET(clue->note.text, "Lustre has hit a bug of its own on this node (LBUG).");
	SF_SET(clue->advice.text,
	       "The thread that hit the bug never goes on. Save the kernel log, and reboot the node.");
}

/* To evict a client, the server must have answered. */
static void read_eviction(const char *line, const char *rest, struct sf_clue *clue)
{
	char name[2 * SF_NAME];

	(void)line;
	if (name_server(rest, name))
		sf_clue_note_server(clue, name, SF_SERVER_UNKNOWN);
	clue->grave = true;
	clue->recovered = false;
	if (clue->urgency == BUG || !name[0] || clue->silent[0][0])
		return;
	clue->urgency = EVICTION;
	SF_SET(clue->server.name, "%s", name);
	SF_SET(clue->server.text, "%s has evicted this client, according to the log.", name);
	SF_SET(clue->advice.text,
	       "I/O that was under way has failed. The server's log says why. Reboot the node only if it does not connect again.");
}

static void read_connection(const char *line, const char *rest, struct sf_clue *clue)
{
	struct sf_server *server = &clue->server;
	char name[2 * SF_NAME];
	const bool has_target = name_server(rest, name), restored = strstr(rest, "Connection restored"),
		   lost = sf_mentions(rest, "was lost|rc = -107|rc = -110|imed out|network error");

	(void)line;
	if (strstr(rest, "imed out for slow reply"))
		clue->timed_out_at = clue->now;

	/* A target that takes a new connection as soon as a request has timed out was never away. */
	const bool at_once = clue->timed_out_at > 0 && clue->silent[0][0] && clue->now >= clue->timed_out_at &&
			     clue->now - clue->timed_out_at <= MOMENT_SECONDS;

	if (has_target && lost && clue->urgency == EVICTION)
		clue->advice.text[0] = '\0';
	if (has_target && (lost || restored)) {
		sf_clue_note_server(clue, name,
				    lost    ? SF_SERVER_SILENT :
				    at_once ? SF_SERVER_ANSWERING :
					      SF_SERVER_UNKNOWN);
		clue->grave |= clue->urgency > 0;
		return;
	}
	clue->grave |= lost;
	clue->recovered &= !clue->grave;
	/* A target that is lost says more than any other line. */
	if (!name[0] || restored || clue->silent[0][0] || clue->urgency || (server->name[0] && !lost))
		return;
	server->answer = lost ? SF_SERVER_SILENT : SF_SERVER_UNKNOWN;
	SF_SET(server->name, "%s", name);
	SF_SET(server->text, "%s %s, according to the log.", name, lost ? "does not answer" : "has reported an error");
}

const struct sf_cause sf_cause_lustre = {
	"lustre",
	"LUS",
	SF_WEIGHT_SUBSYSTEM,
	"Lustre",
	.advice = "Check the Lustre servers and this client's connections (lctl dl) before rebooting.",
	.modules =
		"lustre ptlrpc* osc mdc lov lmv mgc fid fld obdclass obdecho lnet libcfs ko2iblnd ksocklnd kkfilnd kgnilnd "
		"ldiskfs osd_* mdt mdd ofd ost lod osp lquota lfsck",
	.symbols =
		"!ll_rw_block !ll_back_merge_fn !ll_front_merge_fn ll_* ptlrpc* ldlm_* osc_* mdc_* lov_* lmv_* vvp_* cl_* obd_* "
		"lnet_* LNet* lustre_* kiblnd_* ksocknal_* lu_object_* lu_context_*",
	.filesystems = "lustre",
	.log_words = "Lustre|LNet",
	.fault = SF_FAULT_SERVER,
	.at_rest = "ldlm_flock_completion_ast ptlrpcd ptlrpc_main ptlrpc_wait_event ldlm_bl_thread_main",
	/* A lock that the program has asked for with flock is no wait for the filesystem. */
	.sleeps = "!ldlm_flock_* ptlrpc_* ldlm_* obd_* osc_* mdc_* lov_* lmv_* cl_* ll_* vvp_* range_lock",
	.sign = "fs/lustre",
	.polls = "ptlrpc* osc mdc lustre obdclass",
	.read_targets = read_targets,
	/* For direct I/O the OST takes the lock itself, and so keeps the request while any user holds a group lock. */
	.stalls_server = "cl_sync_io_wait_recycle|ll_direct_IO",
	.excuses = SF_EXCUSES(
		{ "lock", "ldlm_completion_ast ldlm_flock_completion_ast", SF_SERVER_ANSWERING,
		  .remark = "has not granted a lock that another client holds",
		  .advice =
			  "This node is not at fault. Look for the client that holds the lock, which the server's log names when it evicts one." }),
	.log_patterns = SF_LOG_PATTERNS(
		{ "LustreError: ", "LBUG|ASSERTION(", read_bug }, { "LNetError: ", "LBUG|ASSERTION(", read_bug },
		{ "LustreError: ", "evicted", read_eviction }, { "Lustre: ", "evicted|Evicted", read_eviction },
		{ "LustreError: ", NULL, read_connection }, { "LNetError: ", NULL, read_connection },
		{ "Lustre: ", "was lost|imed out|network error|Connection restored", read_connection },
		{ "LNet: ", "imed out", read_connection }),
};
