/* CephFS. Its daemons are judged by the sessions and the requests that the client lists in debugfs. */
#include "lib/causes/cause.h"

#define BACK "caps renewed|reconnect success|came back|recovery completed| up"
#define FILE_BYTES (16 << 20)

typedef void line_reader(const char *line, struct sf_targets *targets);

static struct sf_target *daemon_named(struct sf_targets *targets, const char *kind, const char *number)
{
	char name[SF_NAME];

	SF_SET(name, "%s%s", kind, number);
	return sf_target_named(targets, name, 0);
}

/* "ID\tmds0\tOPERATION\tPATH" or "ID\tosd3\t...". A request for a lock may rightly wait, and an unsafe one has its
 * answer. */
static void add_request(const char *line, const char *kind, struct sf_targets *targets)
{
	char id[16], its_kind[4], number[12];

	if (sscanf(line, "%15[0-9]\t%3[a-z]%11[-0-9]\t", id, its_kind, number) != 3 || strcmp(its_kind, kind) != 0 ||
	    sf_mentions(line, "\tsetfilelock\t|\t(unsafe)"))
		return;
	targets->at->work ^= strtoll(id, NULL, 10);

	struct sf_target *daemon = daemon_named(targets, kind, number);

	sf_target_add_request(daemon, strtoll(id, NULL, 10));
	/* A file's name can hold a line of its own. */
	daemon->doubtful = strcmp(kind, "mds") == 0;
}

static void add_mds_request(const char *line, struct sf_targets *targets)
{
	add_request(line, "mds", targets);
}

static void add_osd_request(const char *line, struct sf_targets *targets)
{
	add_request(line, "osd", targets);
}

/* "osd3\t(1)10.0.0.5:6801\t..." in osdmap, and the same after a tab in mdsmap. */
static void add_address(const char *line, struct sf_targets *targets)
{
	char kind[4], number[12], address[16], port[6], name[24];

	if (sscanf(line, " %3[a-z]%11[0-9]\t(%*[0-9])%15[0-9.]:%5[0-9]", kind, number, address, port) != 4)
		return;
	SF_SET(name, "%s%s", kind, number);
	SF_EACH(target, *targets) {
		if (strcmp(target->name, name) != 0)
			continue;
		SF_SET(target->peer.addresses, "%s", address);
		target->peer.roots_only = true;
		target->peer.first_port = target->peer.last_port = (int)strtol(port, NULL, 10);
	}
}

/* "mds.0 open" in mds_sessions, or "\tmds0\tADDRESS\t(up:active)" in mdsmap. */
static void add_state(const char *line, struct sf_targets *targets)
{
	static const struct {
		const char *states;
		enum sf_server_answer answer;
		const char *remark;
	} meanings[] = {
		{ "hung", SF_SERVER_SILENT, "does not answer this node, whose session is" },
		{ "rejected", SF_SERVER_CLIENT_AT_FAULT, "has evicted this client, whose session is" },
		{ "restarting reconnecting up:replay up:resolve up:reconnect up:rejoin up:clientreplay",
		  SF_SERVER_RECOVERING, "is recovering, in state" },
	};
	char number[12], state[24];

	if (sscanf(line, "mds.%11[0-9] %23s", number, state) != 2 &&
	    sscanf(line, "\tmds%11[0-9]\t%*s\t(%23[^)]", number, state) != 2)
		return;
	for (size_t i = 0; i < SF_LEN(meanings); i++) {
		if (!sf_matches(meanings[i].states, state))
			continue;
		sf_target_says(daemon_named(targets, "mds", number), meanings[i].answer, "%s %s", meanings[i].remark,
			       state);
		daemon_named(targets, "mds", number)->doubtful = false;
	}
}

static void add_status(const char *line, struct sf_targets *targets)
{
	if (sf_matches("blocklisted:* blacklisted:*", line) && strstr(line, "true"))
		sf_target_says(targets->at, SF_SERVER_CLIENT_AT_FAULT,
			       "has blocklisted this client, which must mount it again");
}

static void read_lines(const char *folder, const char *file, line_reader *take, struct sf_targets *targets)
{
	SF_FREE struct sf_buf text = { 0 };

	sf_file_load(folder, file, FILE_BYTES, &text, NULL);
	/* What follows in osdc lasts as long as the mount. */
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && strcmp(line, "LINGER REQUESTS") != 0;)
		take(line, targets);
}

/* A client's folder is FSID.clientN. Only a source in the newer form, USER@FSID.NAME=/, says which cluster a mount is
 * of. */
static void read_targets(const struct sf_where *where, const char *log, struct sf_targets *targets)
{
	SF_FREE struct sf_paths clients = { 0 };
	char cluster[40];
	int matches = 0;

	(void)log;
	SF_COPY_AFTER(cluster, where->source, "@", ".");
	sf_dir_folders(sf_path_join(sf_roots.sys, "kernel/debug/ceph"), &clients);
	SF_EACH(client, clients) {
		if (!sf_starts(basename(client->text), cluster) || !sf_file_exists(client->text, "mdsc"))
			continue;
		sf_target_named(targets, "CephFS", 0);
		if (!targets->n)
			return;
		read_lines(client->text, "osdc", add_osd_request, targets);
		read_lines(client->text, "mdsc", add_mds_request, targets);
		read_lines(client->text, "mds_sessions", add_state, targets);
		read_lines(client->text, "mdsmap", add_state, targets);
		read_lines(client->text, "status", add_status, targets);
		read_lines(client->text, "mdsmap", add_address, targets);
		read_lines(client->text, "osdmap", add_address, targets);
		matches++;
	}
	SF_EACH(target, *targets)
		if (matches > 1 && target->answer == SF_SERVER_CLIENT_AT_FAULT)
			sf_target_says(target, SF_SERVER_UNKNOWN,
				       "has evicted one of this node's clients, perhaps that of another mount");
}

/* "ceph: mds0 caps stale" or "libceph: osd3 (1)10.0.0.5:6801 socket closed", in newer kernels with "[FSID N]: " before.
 */
static void read_daemon_line(const char *line, const char *rest, struct sf_clue *clue)
{
	char kind[4], number[12], name[24];

	(void)line;
	rest = strstr(rest, "]: ") ? strstr(rest, "]: ") + strlen("]: ") : rest;
	if (sscanf(rest, "%3[a-z]%11[0-9] ", kind, number) == 2 && SF_SET(name, "%s%s", kind, number))
		sf_clue_note_server(clue, name, sf_mentions(rest, BACK) ? SF_SERVER_UNKNOWN : SF_SERVER_SILENT);
	clue->grave |= clue->advice.text[0] != '\0';
}

static void read_eviction(const char *line, const char *rest, struct sf_clue *clue)
{
	(void)line, (void)rest;
	*clue = (struct sf_clue){ clue->lines, .grave = true };
	SF_SET(clue->note.text, "Ceph has evicted this client.");
	SF_SET(clue->advice.text,
	       "Mount the filesystem again, or reboot the node if tasks hold the mount. The MDS's log says why it evicted the client.");
}

const struct sf_cause sf_cause_ceph = {
	"ceph",
	"CEP",
	SF_WEIGHT_SUBSYSTEM,
	"CephFS",
	.advice = "Check the MDS and the OSDs (ceph health detail) before rebooting.",
	.modules = "ceph libceph",
	.symbols = "ceph_*",
	.filesystems = "ceph",
	.log_words = "ceph: ",
	.fault = SF_FAULT_SERVER,
	.sleeps = "!ceph_lock_* ceph_*",
	.sign = "module/ceph",
	.read_targets = read_targets,
	.excuses = SF_EXCUSES(
		{ "caps", "ceph_get_caps", SF_SERVER_ANSWERING, .remark = "has not granted this node the use of a file",
		  .advice =
			  "Look for a client that does not give its capabilities back (ceph health detail). This node may be innocent." }),
	.log_patterns =
		SF_LOG_PATTERNS({ "ceph: ", "evicted|klisted|reconnect denied|rejected session", read_eviction },
				{ "ceph: ", " hung|caps stale|went stale| down|" BACK, read_daemon_line },
				{ "ceph: ", "session lost", sf_clue_is_grave },
				{ "libceph: ", "socket closed|socket error|connect error", NULL }),
};
