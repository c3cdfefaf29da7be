/* SMB. Its server is judged by the connection's state and the requests that the client lists. */
#include "lib/causes/cause.h"

#include <ctype.h>

#define SMB_PORT 445
#define FILE_BYTES (16 << 20)
#define CONNECTED 1
/* LOCK, ECHO and CHANGE_NOTIFY, of which two may rightly wait and one is no work. */
#define NO_WORK "10 13 15"

/* Each connection's part of DebugData starts with a number at the start of a line. Returns the next part. */
static char *cut_part(char *part)
{
	for (char *end = part; (end = strchr(end, '\n')); end++)
		if (isdigit((unsigned char)end[1]))
			return *end = '\0', end + 1;
	return NULL;
}

static void add_connection(const char *part, struct sf_target *server)
{
	char status[8], command[8], id[24];

	SF_COPY_AFTER(status, part, "TCP status: ", " \n");
	if (status[0] && strtol(status, NULL, 10) != CONNECTED)
		sf_target_says(server, SF_SERVER_SILENT, "does not answer this node, which has lost its connection");
	for (const char *at = part; (at = strstr(at, "\tState: ")); at++)
		if (sscanf(at, "\tState: %*s com: %7s pid: %*s cbdata: %*s mid %23s", command, id) == 2 &&
		    !sf_matches(NO_WORK, command))
			sf_target_add_request(server, strtoll(id, NULL, 10));
	server->shows_all = true;
	server->peer = (struct sf_tcp_peer){ "", SMB_PORT, SMB_PORT, .roots_only = false };
	SF_COPY_AFTER(server->peer.addresses, part, ") Address: ", " \n");
}

static void read_targets(const struct sf_where *where, const char *log, struct sf_targets *targets)
{
	SF_FREE struct sf_buf text = { 0 };
	char share[2 * SF_NAME];

	(void)log;
	SF_SET(share, "\\\\%s\\", where->server);
	sf_file_load(sf_roots.proc, "fs/cifs/DebugData", FILE_BYTES, &text, NULL);
	for (char *part = text.data, *next; part; part = next) {
		next = cut_part(part);
		if (strstr(part, share))
			add_connection(part, sf_target_named(targets, where->server, 0));
	}
}

/* "CIFS: VFS: \\HOST has not responded in 180 seconds", or before Linux 5.4 "CIFS VFS: Server HOST has ...". */
static void read_silence(const char *line, const char *rest, struct sf_clue *clue)
{
	char name[SF_NAME];

	(void)line;
	SF_COPY_AFTER(name, rest, strstr(rest, "\\\\") ? "\\\\" : "Server ", " \\");
	clue->grave = true;
	if (name[0])
		sf_clue_note_server(clue, name, SF_SERVER_SILENT);
}

const struct sf_cause sf_cause_cifs = {
	"cifs",
	"SMB",
	SF_WEIGHT_SUBSYSTEM,
	"SMB",
	.advice = "Check the SMB server, and the network to it, before rebooting.",
	.modules = "cifs smb*",
	.symbols = "cifs* CIFS* smb_* smb2_* smb3_* smb311_* SMB2_* SendReceive* compound_send_recv",
	.filesystems = "cifs smb3",
	.log_words = "CIFS",
	.fault = SF_FAULT_SERVER,
	.sleeps = "!cifs_lock* !cifs_posix_lock* cifs* smb2_reconnect wait_for_response* wait_for_free_credits",
	.sign = "module/cifs",
	.read_targets = read_targets,
	.polls = "cifs",
	.log_patterns =
		SF_LOG_PATTERNS({ "CIFS", "has not responded in|stuck for", read_silence },
				{ "CIFS", "Error connecting to socket|reconnect tcon failed|Send error in SessSetup",
				  sf_clue_is_grave }),
};
