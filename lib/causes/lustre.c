/* Lustre. Its servers are judged by the state of this client's imports, or else by the kernel's log. */
#include "lib/causes/cause.h"

#include <glob.h>

struct targets {
	int64_t count, lost, in_flight;
	char name[SF_NAME], address[SF_NAME], state[16]; /* of the first that is lost */
};

extern const struct sf_cause sf_cause_lustre;

static bool is_loaded(void)
{
	return sf_file_exists(sf_roots.sys, "fs/lustre");
}

static void copy_value(const char *import, const char *key, char *value, size_t size)
{
	const char *at = strstr(import, key);

	at = at ? at + strlen(key) : "";
	at += strspn(at, " \"");
	sf_format(value, size, "%.*s", (int)strcspn(at, "\"\n"), at);
}

static void add_import(const char *path, const char *filesystem, struct targets *targets)
{
	char import[8192], name[SF_NAME], state[sizeof(targets->state)], number[10];

	sf_file_read(path, NULL, import, sizeof(import));
	copy_value(import, " target:", name, sizeof(name));
	copy_value(import, " state:", state, sizeof(state));
	if (!sf_starts(name, filesystem) || name[strlen(filesystem)] != '-')
		return;
	targets->count++;
	copy_value(import, " inflight:", number, sizeof(number));
	targets->in_flight += strtol(number, NULL, 10);
	/* A target that the site has retired stays in the list. */
	if (sf_matches("FULL IDLE", state) || strstr(import, " deactive") || targets->lost++)
		return;
	SF_SET(targets->name, "%.*s", (int)(strstr(name, "_UUID") ? strlen(name) - strlen("_UUID") : strlen(name)),
	       name);
	SF_SET(targets->state, "%s", state);
	copy_value(import, " current_connection:", targets->address, sizeof(targets->address));
}

/* A read takes a lock in Lustre, and so can block. */
static void read_targets(const char *filesystem, struct targets *targets)
{
	char pattern[2 * SF_PATH];
	glob_t imports;

	SF_SET(pattern, "{%s/fs,%s/kernel/debug}/lustre/{mdc,osc}/*/import", sf_roots.proc, sf_roots.sys);
	if (glob(pattern, GLOB_BRACE, NULL, &imports) != 0)
		return;
	for (size_t i = 0; i < imports.gl_pathc; i++)
		add_import(imports.gl_pathv[i], filesystem, targets);
	globfree(&imports);
}

static bool read_server(const struct sf_where *where, const char *log, bool first_of_series, struct sf_server *server)
{
	const char *slash = strstr(where->source, ":/");
	struct targets targets = { 0 };
	struct sf_clue clue = { 0 };
	char filesystem[SF_NAME], predicate[128];

	(void)first_of_series;
	SF_SET(filesystem, "%.*s", slash ? (int)strcspn(slash + 2, "/") : 0, slash ? slash + 2 : "");
	read_targets(filesystem, &targets);
	if (!targets.count) {
		sf_clue_read_kernel_log(sf_cause_lustre.log_patterns, log, &clue);
		if (clue.lines && sf_starts(clue.server.name, filesystem))
			*server = clue.server;
		return true;
	}
	server->waiting = targets.in_flight;
	if (!targets.lost) {
		SF_SET(server->name, "Lustre %s", filesystem);
		SF_SET(predicate, "is connected to all of its %s", sf_counted(targets.count, "target").text);
		return sf_server_decide(server, SF_SERVER_ANSWERS, predicate);
	}
	SF_SET(server->name, "%s at %s", targets.name, targets.address);
	SF_SET(predicate, "is in state %s; %s of %s not connected", targets.state, sf_count(targets.lost).text,
	       sf_counted(targets.count, "target").text);
	return sf_server_decide(server, SF_SERVER_SILENT, predicate);
}

/* Copies the word that holds mark, with the bytes after the mark that are in tail. */
static bool copy_around(const char *line, const char *mark, const char *tail, char word[SF_NAME])
{
	const char *start = mark, *end = mark ? mark + 1 + strspn(mark + 1, tail) : NULL;

	while (start && start > line && strchr(SF_HOST_BYTES, start[-1]))
		start--;
	return start != mark && sf_format(word, SF_NAME, "%.*s", (int)(end - start), start);
}

/* A target is called FILESYSTEM-OST0003 or -MDT0000, and an address has the form 10.0.0.5@o2ib. */
static void read_log_line(const char *line, const char *rest, struct sf_clue *clue)
{
	const char *at = strstr(rest, "-OST") ? strstr(rest, "-OST") : strstr(rest, "-MDT");
	struct sf_server *server = &clue->server;
	char target[SF_NAME] = "", address[SF_NAME] = "", name[2 * SF_NAME];

	(void)line;
	copy_around(rest, at, "OSTMD0123456789abcdef", target);
	for (at = rest; !address[0] && (at = strchr(at + (at != rest), '@')) && at != rest;)
		if (sf_matches("o2ib* tcp* kfi* gni* efa*", at + 1))
			copy_around(rest, at, "abcdefghijklmnopqrstuvwxyz0123456789", address);

	bool lost = sf_mentions(rest, "was lost|rc = -107|rc = -110|imed out|network error"),
	     evicted = strstr(rest, "evicted");

	SF_SET(name, "%s%s%s", target, target[0] && address[0] ? " at " : "", address);
	if (target[0] && !evicted && (lost || strstr(rest, "Connection restored"))) {
		sf_clue_note_server(clue, name, lost);
		return;
	}
	clue->grave |= lost || evicted;
	clue->recovered &= !clue->grave;
	/* A target that is lost says more than any other line. */
	if (!name[0] || clue->silent[0][0] || (server->name[0] && !lost && !evicted))
		return;
	server->state = lost && !evicted ? SF_SERVER_SILENT : SF_SERVER_UNKNOWN;
	SF_SET(server->name, "%s", name);
	SF_SET(server->text, "%s %s, according to the log.", name,
	       evicted ? "has evicted this client" :
	       lost    ? "does not answer" :
			 "has reported an error");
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
	.sleeps = "!ldlm_flock_* ptlrpc_* ldlm_* obd_* osc_* mdc_* cl_* ll_*",
	.sleeps_blocked = true,
	.may_have_sleepers = is_loaded,
	.polls = "ptlrpc* osc mdc lustre obdclass",
	.has_targets = true,
	.read_server = read_server,
	.log_patterns = SF_LOG_PATTERNS(
		{ "LustreError: ", NULL, read_log_line }, { "LNetError: ", NULL, read_log_line },
		{ "Lustre: ", "was lost|evicted|imed out|network error|Connection restored", read_log_line },
		{ "LNet: ", "imed out", read_log_line }),
};
