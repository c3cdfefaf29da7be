/* NFS. Its server is judged by the client's counts of requests, and by a ping over a connection of our own. */
#include "lib/causes/cause.h"

#include <netdb.h>
#include <sys/socket.h>

#define NFS_PROGRAM 100003
#define PING_SECONDS 0.3
#define TABLE_BYTES (64 << 20)
#define TYPES "nfs nfs4"

struct requests {
	int64_t answered, unanswered;
	int64_t idle_seconds; /* since a request last ended; 0 also while there is no connection */
};

/* "tcp PORT BINDS CONNECTS CONNECT-TIME IDLE SENDS RECEIVES", the same for rdma; "udp PORT BINDS SENDS RECEIVES". */
static bool add_transport(const char *line, struct requests *requests)
{
	size_t sends = sf_starts(line, "udp") ? 2 : 5;
	int64_t numbers[7];

	if (sf_read_numbers(line + strcspn(line, " \n"), numbers, sends + 2) < sends + 2)
		return false;
	requests->answered += numbers[sends + 1];
	requests->unanswered += SF_MAX(numbers[sends] - numbers[sends + 1], 0);
	if (sends == 5 && numbers[4] && (!requests->idle_seconds || numbers[4] < requests->idle_seconds))
		requests->idle_seconds = numbers[4];
	return true;
}

/* Finds the mount in the text of mountstats, and adds up the connections to its server. */
static bool count_requests(const char *mountstats, const char *mount_point, struct requests *requests)
{
	bool ours = false, found = false;
	char point[SF_PATH];

	for (const char *line = mountstats, *end; *line; line = end + (*end == '\n')) {
		end = strchrnul(line, '\n');
		if (sf_starts(line, "device ")) {
			/* The kernel escapes the spaces in the two names. */
			const char *rest = sf_mount_field(line + strlen("device "), point, sizeof(point));

			if (found)
				break;
			ours = sf_starts(rest, "mounted on ") &&
			       sf_mount_field(rest + strlen("mounted on "), point, sizeof(point)) &&
			       strcmp(sf_plain(point), mount_point) == 0;
		} else if (ours && sf_starts(line, "\txprt:\t")) {
			found |= add_transport(line + strlen("\txprt:\t"), requests);
		}
	}
	return found;
}

/* RFC 5531. A server that does not have this version of NFS says so, and that is an answer too. */
static bool answers(const struct addrinfo *server, double seconds)
{
	enum { LAST_FRAGMENT = 1 << 7, ID = 0x73666e63, CALL = 0, RPC_VERSION = 2, NFS_VERSION = 3, CALL_BYTES = 40 };
	const uint32_t call[1 + CALL_BYTES / 4] = { htonl((uint32_t)LAST_FRAGMENT << 24 | CALL_BYTES),
						    htonl(ID),
						    htonl(CALL),
						    htonl(RPC_VERSION),
						    htonl(NFS_PROGRAM),
						    htonl(NFS_VERSION) };
	const struct timeval limit = { (time_t)seconds, (suseconds_t)(seconds * 1e6) % 1000000 };
	SF_CLOSE int fd = socket(server->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	uint32_t reply[2];

	return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) == 0 &&
	       setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) == 0 &&
	       connect(fd, server->ai_addr, server->ai_addrlen) == 0 &&
	       send(fd, call, sizeof(call), MSG_NOSIGNAL) == sizeof(call) &&
	       recv(fd, reply, sizeof(reply), MSG_WAITALL) == sizeof(reply) && reply[1] == htonl(ID);
}

static bool ping_address(const char *options, double seconds)
{
	const struct addrinfo numbers_only = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					       .ai_socktype = SOCK_STREAM };
	struct addrinfo *server;
	char address[SF_NAME], port[8];

	SF_COPY_AFTER(address, options, ",addr=", ",");
	SF_COPY_AFTER(port, options, ",port=", ",");
	if (!port[0] || !strcmp(port, "0") || !strstr(options, ",proto=tcp"))
		SF_SET(port, "2049");
	if (getaddrinfo(address, port, &numbers_only, &server) != 0)
		return false;

	bool answered = answers(server, seconds);

	freeaddrinfo(server);
	return answered;
}

/* Calls NFS's NULL procedure over TCP, at the address and port in the mount's options. */
static enum sf_tristate ping(const struct sf_where *where, double seconds)
{
	SF_FREE struct sf_buf mounts = { 0 };
	struct sf_mount mount;

	if (sf_mounts_load(0, &mounts) < 0)
		return SF_NO;
	for (const char *at = sf_buf_text(&mounts); sf_mount_next(&at, &mount);)
		if (strcmp(mount.device, where->number) == 0 && sf_matches(TYPES, mount.type))
			return ping_address(mount.options, seconds) ? SF_YES : SF_NO;
	return SF_UNKNOWN;
}

static bool read_server(const struct sf_where *where, const char *log, bool first_of_series, struct sf_server *server)
{
	SF_FREE struct sf_buf mountstats = { 0 };
	struct requests requests = { 0 };
	char point[SF_PATH];

	(void)log;
	sf_file_load(sf_roots.proc, "self/mountstats", TABLE_BYTES, &mountstats, NULL);
	SF_SET(point, "%s", where->mount);
	if (!count_requests(sf_buf_text(&mountstats), sf_plain(point), &requests))
		return true;
	SF_SET(server->name, "%s", where->server);

	double quiet = sf_server_count(server, requests.answered, requests.unanswered, first_of_series);

	if (quiet < 0)
		return sf_server_decide(server, SF_SERVER_ANSWERS, "answers this node's requests");
	if (quiet < SF_QUIET_SECONDS)
		return false;
	/*
	 * Requests that an outage has lost stay unanswered for good, and a client with nothing to send closes its
	 * connection. Neither is excused unless a ping has shown the outage: a server that answered pings throughout
	 * may be sitting on those requests.
	 */
	bool excused = requests.unanswered ? !server->ping_failed && requests.unanswered <= server->requests_lost :
					     !requests.idle_seconds && (server->ping_failed || server->outage_was_seen);
	bool turns_quiet = (requests.unanswered || !requests.idle_seconds) && !server->ping_failed &&
			   server->pinged_at < server->answered_at;
	enum sf_tristate answer = excused || turns_quiet ? ping(where, PING_SECONDS) : SF_UNKNOWN;

	if (excused && answer == SF_YES)
		return sf_server_decide(server, SF_SERVER_ANSWERS,
					"answers a ping again, and has left no new request unanswered");
	if (turns_quiet && !excused)
		server->pinged_at = sf_now();
	server->ping_failed |= answer == SF_NO && !excused;
	if (requests.unanswered)
		return sf_server_decide_silent(server, "answered", SF_MAX(quiet, (double)requests.idle_seconds));
	/* Either requests wait unsent, or the client has had none to send and has closed the connection. */
	if (!requests.idle_seconds)
		return sf_server_decide(server, SF_SERVER_UNKNOWN, "has no connection with this node");
	return sf_server_decide(server, SF_SERVER_ANSWERS, "has answered every request that this node has sent");
}

/*
 * Whether the kernel's last word on this NFS server is that it does not answer. Only the start of a message counts:
 * further on, the kernel quotes names that users choose, such as that of a program that crashed.
 */
static bool is_silent(const struct sf_mount *mount, const char *server, const char *log)
{
	bool silent = false;
	char phrase[2 * SF_NAME];

	(void)mount;
	SF_SET(phrase, "] nfs: server %s ", server);
	for (const char *line = log; *line; line = strchrnul(line, '\n'), line += *line == '\n') {
		const char *message = line + strcspn(line, "]\n");

		if (sf_starts(message, phrase))
			silent = sf_starts(message + strlen(phrase), "not responding");
	}
	return silent;
}

static bool is_mounted(const char *mounts, const char *device)
{
	struct sf_mount mount;

	while (sf_mount_next(&mounts, &mount))
		if (strcmp(mount.device, device) == 0)
			return true;
	return false;
}

/* After "umount -l", the kernel still lists the volume. */
static bool has_detached_volume(const char *mounts)
{
	SF_FREE struct sf_buf volumes = { 0 };
	char device[24];

	sf_file_load(sf_roots.proc, "fs/nfsfs/volumes", TABLE_BYTES, &volumes, NULL);
	/* NV SERVER PORT DEV FSID FSC */
	for (char *rest = volumes.data, *line; (line = strsep(&rest, "\n"));)
		if (sscanf(line, "v%*s %*s %*s %23s", device) == 1 && !is_mounted(mounts, device))
			return true;
	return false;
}

static void read_log_line(const char *line, const char *rest, struct sf_clue *clue)
{
	char name[SF_NAME];

	(void)line;
	SF_SET(name, "%.*s", (int)strcspn(rest, " "), rest);
	sf_clue_note_server(clue, name, strstr(rest, "not responding"));
}

const struct sf_cause sf_cause_nfs = {
	"nfs",
	"NFS",
	SF_WEIGHT_SUBSYSTEM,
	"NFS",
	.advice = "Check the NFS server, and the network to it, before rebooting.",
	.modules = "nfs nfsv* nfs_* nfsd sunrpc lockd auth_rpcgss rpcsec_gss_krb5 rpcrdma blocklayoutdriver",
	.symbols =
		"nfs_* nfs3_* nfs4* nfsd* pnfs_* rpc_* rpcauth_* xprt_* nlm* ff_layout_* filelayout_* wait_on_commit",
	.filesystems = TYPES,
	.log_words = "nfs: server|NFS: server|NFS: state manager|reclaim failed|lockd: server|lockd: cannot",
	.fault = SF_FAULT_SERVER,
	.at_rest = "svc_recv svc_get_next_xprt nfsd lockd nfs41_callback_svc nfs4_callback_svc",
	.writeback = "nfs_wb_* nfs_commit_inode nfs_file_fsync",
	.sleeps = "rpc_* nfs*",
	.source_has_host = true,
	.may_be_unlisted = has_detached_volume,
	.is_suspect = is_silent,
	.read_server = read_server,
	.ping = ping,
	.log_before_server = "nfs: server ",
	.log_patterns = SF_LOG_PATTERNS(
		{ "nfs: server ", "not responding| OK", read_log_line },
		{ "NFS server ", "not responding", read_log_line },
		{ "lockd: ", "not responding|cannot monitor", NULL },
		{ "NFS: ", "state manager|reclaim failed|lease expired|locks lost|lost locks|fileid changed", NULL }),
};
