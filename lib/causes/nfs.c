/* NFS. Its server is judged by the client's counts and queues of requests, and by a ping over a connection of our own.
 */
#include "lib/causes/cause.h"

#include <netdb.h>
#include <sys/socket.h>

#define NFS_PROGRAM 100003
#define PING_SECONDS 0.3
#define TABLE_BYTES (64 << 20)
#define TYPES "nfs nfs4"
#define NFS_PORT 2049
#define DELAY_EVENT 24
/* The operations that keep a lease or a session, and statfs, which a server answers even while its disks hang. */
#define HOUSEKEEPING \
	"NULL SEQUENCE RENEW SETCLIENTID* EXCHANGE_ID CREATE_SESSION DESTROY_* BIND_CONN_TO_SESSION RECLAIM_COMPLETE GET_LEASE_TIME FSSTAT STATFS FSINFO"

/* The parts of a server. Each connection is one too, under its number from 1. */
enum { WHOLE, THIS_MOUNT = 1 << 16, DELAYS };

/* What mountstats says of the mounts of one server. */
struct counts {
	bool found, has_others, has_third_party;
	int64_t work, own_work, delays;
	int64_t unanswered;              /* also those that an outage has lost for good */
	int64_t idle;                    /* seconds since a request last ended; 0 also while there is no connection */
	struct SF_VEC(int64_t) received; /* on each connection */
};

/* "tcp PORT BINDS CONNECTS CONNECT-TIME IDLE SENDS RECEIVES BAD-XIDS", the same for rdma; udp lacks three of those. */
static void add_connection(const char *line, struct counts *counts)
{
	size_t sends = sf_starts(line, "udp") ? 2 : 5;
	int64_t numbers[8];

	if (sf_read_numbers(line + strcspn(line, " \n"), numbers, sends + 3) < sends + 3 || !SF_GROW(counts->received))
		return;
	SF_LAST(counts->received) = numbers[sends + 1];
	/* The reply to a request whose task was killed counts as a bad xid. */
	counts->unanswered += SF_MAX(numbers[sends] - numbers[sends + 1] - numbers[sends + 2], 0);
	if (sends == 5 && numbers[4] && (!counts->idle || numbers[4] < counts->idle))
		counts->idle = numbers[4];
}

/* "READ: OPERATIONS TRANSMISSIONS TIMEOUTS BYTES-SENT BYTES-RECEIVED". A request that is killed receives nothing. */
static void add_line(const char *line, bool own, struct counts *counts)
{
	int64_t numbers[DELAY_EVENT + 1];
	char key[32];

	SF_SET(key, "%.*s", (int)strcspn(line, ":\n"), line);

	const char *values = line + strcspn(line, ":\n") + (line[strcspn(line, ":\n")] == ':');
	const size_t count = sf_read_numbers(values, numbers, SF_LEN(numbers));

	if (key[0] >= 'A' && key[0] <= 'Z' && count >= 5 && !sf_matches(HOUSEKEEPING, key)) {
		counts->work += numbers[4];
		counts->own_work += own ? numbers[4] : 0;
	} else if (own && strcmp(key, "xprt") == 0) {
		add_connection(values + strspn(values, "\t"), counts);
	} else if (own && strcmp(key, "events") == 0 && count > DELAY_EVENT) {
		counts->delays = numbers[DELAY_EVENT];
	} else if (own) {
		counts->has_third_party |= sf_mentions(line, "pnfs=LAYOUT|sec=krb5");
	}
}

static void read_counts(const struct sf_where *where, struct counts *counts)
{
	SF_FREE struct sf_buf mountstats = { 0 };
	char source[SF_PATH], point[SF_PATH], wanted[SF_PATH];
	bool own = false, same_server = false;

	SF_SET(wanted, "%s", where->mount);
	sf_file_load(sf_roots.proc, "self/mountstats", TABLE_BYTES, &mountstats, NULL);
	for (char *rest = mountstats.data, *line; (line = strsep(&rest, "\n"));) {
		if (!sf_starts(line, "device ")) {
			if (same_server)
				add_line(line + strspn(line, " \t"), own, counts);
			continue;
		}

		/* The kernel escapes the spaces in the two names. */
		const char *at = sf_mount_field(line + strlen("device "), source, sizeof(source));

		at = sf_starts(at, "mounted on ") ? sf_mount_field(at + strlen("mounted on "), point, sizeof(point)) :
						    "";
		same_server = sf_starts(at, "with fstype nfs") && sf_starts(source, where->server) &&
			      source[strlen(where->server)] == ':';
		own = same_server && !counts->found && strcmp(sf_plain(point), sf_plain(wanted)) == 0;
		counts->found |= own;
		counts->has_others |= same_server && !own;
	}
}

static struct sf_tcp_peer peer_of(const struct sf_where *where, bool *uses_tcp)
{
	SF_FREE struct sf_buf mounts = { 0 };
	struct sf_tcp_peer peer = { .roots_only = true };
	struct sf_mount mount;
	char port[8];

	sf_mounts_load(0, &mounts);
	for (const char *at = sf_buf_text(&mounts); !peer.last_port && sf_mount_next(&at, &mount);) {
		if (strcmp(mount.device, where->number) != 0 || !sf_matches(TYPES, mount.type))
			continue;
		SF_COPY_AFTER(peer.addresses, mount.options, ",addr=", ",");
		SF_COPY_AFTER(port, mount.options, ",port=", ",");
		*uses_tcp = strstr(mount.options, ",proto=tcp");
		peer.first_port = *uses_tcp ? (int)strtol(port, NULL, 10) : 0;
		peer.first_port = peer.last_port = peer.first_port ? peer.first_port : NFS_PORT;
	}
	return peer;
}

static bool leads_to(const struct sf_paths *connections, const char *address)
{
	char other[64];

	SF_EACH(connection, *connections)
		if (sf_file_read(connection->text, "dstaddr", other, sizeof(other)) > 0 &&
		    sf_list_has(other, '\n', address))
			return true;
	return false;
}

static int connection_order(const void *a, const void *b)
{
	return strverscmp(((const struct sf_path *)a)->text, ((const struct sf_path *)b)->text);
}

/* The kernel shows no queue for a connection that is down. It tries to connect only while a request waits. */
static bool is_reconnecting(const char *connection)
{
	char state[256];

	sf_file_read(connection, "xprt_state", state, sizeof(state));
	return sf_mentions(state, "CONNECTING|LOCKED");
}

/* Returns the requests of all, or -1. mountstats lists a mount's connections in the order of their numbers. */
static int64_t read_switch(struct sf_paths *connections, const struct counts *counts, const char *server,
			   struct sf_targets *targets)
{
	int64_t all = -1;

	SF_SORT(*connections, connection_order);
	for (size_t i = 0; i < connections->n; i++) {
		const int64_t waiting = sf_file_field(connections->at[i].text, "xprt_info", "tasks_queuelen=");

		all = waiting < 0 ? all : SF_MAX(all, 0) + waiting;
		if (connections->n == 1 || connections->n != counts->received.n)
			continue;

		struct sf_target *target = sf_target_named(targets, server, (uint32_t)i + 1);

		target->work = counts->received.at[i];
		/* Another mount's switch can have as many connections. */
		target->doubtful = counts->has_others;
		target->waiting += waiting < 0 ? is_reconnecting(connections->at[i].text) : waiting;
	}
	return all;
}

/* From Linux 5.14, a "switch" holds the connections to one server, at any of its addresses. Returns their requests, or
 * -1. */
static int64_t read_queues(const char *address, const struct counts *counts, const char *server,
			   struct sf_targets *targets)
{
	SF_FREE struct sf_paths switches = { 0 };
	int64_t all = -1;
	bool hides_some = false;

	sf_dir_folders(sf_path_join(sf_roots.sys, "kernel/sunrpc/xprt-switches"), &switches);
	SF_EACH(one, switches) {
		SF_FREE struct sf_paths connections = { 0 };

		sf_dir_folders(*one, &connections);
		if (!*address || !leads_to(&connections, address))
			continue;

		const int64_t waiting = read_switch(&connections, counts, server, targets);

		all = waiting < 0 ? all : SF_MAX(all, 0) + waiting;
		SF_EACH(connection, connections)
			hides_some |= waiting <= 0 && is_reconnecting(connection->text);
	}
	return !all && hides_some ? -1 : all;
}

/* debugfs has a line for each request. Returns -1 where it is not mounted. */
static int64_t count_tasks(const char *address)
{
	SF_FREE struct sf_paths clients = { 0 };
	char text[256], other[64];
	int64_t all = -1;

	sf_dir_folders(sf_path_join(sf_roots.sys, "kernel/debug/sunrpc/rpc_clnt"), &clients);
	SF_EACH(client, clients) {
		SF_FREE struct sf_buf tasks = { 0 };

		sf_file_read(client->text, "xprt/info", text, sizeof(text));
		SF_COPY_AFTER(other, text, "addr:  ", "\n");
		if (!*address || strcmp(other, address) != 0 ||
		    sf_file_load(client->text, "tasks", TABLE_BYTES, &tasks, NULL) < 0)
			continue;
		all = SF_MAX(all, 0);
		for (const char *at = sf_buf_text(&tasks); (at = strchr(at, '\n')); at++)
			all++;
	}
	return all;
}

static void read_targets(const struct sf_where *where, const char *log, struct sf_targets *targets)
{
	const struct sf_tcp_peer peer = peer_of(where, &(bool){ false });
	struct counts counts = { 0 };

	(void)log;
	read_counts(where, &counts);

	SF_FREE int64_t *received = counts.received.at;

	if (!received)
		return;
	sf_target_named(targets, where->server, WHOLE);

	int64_t waiting = read_queues(peer.addresses, &counts, where->server, targets);
	struct sf_target *target = sf_target_named(targets, where->server, WHOLE);

	waiting = waiting < 0 ? count_tasks(peer.addresses) : waiting;
	target->work = counts.work;
	target->doubtful = waiting < 0;
	target->waiting = waiting = waiting < 0 ? counts.unanswered : waiting;
	target->heard_at = counts.idle ? sf_now() - (double)counts.idle : 0;
	target->shows_all = !counts.has_third_party;
	/* One export can hang alone. But the queues do not say which mount a request is for. */
	if (counts.has_others) {
		target = sf_target_named(targets, where->server, THIS_MOUNT);
		target->work = counts.own_work;
		target->waiting = waiting;
		target->doubtful = true;
	}
	SF_EACH(each, *targets) {
		each->peer = peer;
		each->least_rise = 1;
	}
	target = sf_target_named(targets, where->server, DELAYS);
	target->work = counts.delays;
	target->counts_delay = true;
}

/* Calls the NULL procedure of RFC 5531. A server that lacks this version of NFS says so, and that is an answer too. */
static enum sf_tristate call_null(const struct addrinfo *server)
{
	enum { LAST_FRAGMENT = 1 << 7, ID = 0x73666e63, CALL = 0, RPC_VERSION = 2, NFS_VERSION = 3, CALL_BYTES = 40 };
	const uint32_t call[1 + CALL_BYTES / 4] = { htonl((uint32_t)LAST_FRAGMENT << 24 | CALL_BYTES),
						    htonl(ID),
						    htonl(CALL),
						    htonl(RPC_VERSION),
						    htonl(NFS_PROGRAM),
						    htonl(NFS_VERSION) };
	const struct timeval limit = { 0, (suseconds_t)(PING_SECONDS * 1e6) };
	SF_CLOSE int fd = socket(server->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	uint32_t reply[2];

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) < 0)
		return SF_UNKNOWN;
	if (connect(fd, server->ai_addr, server->ai_addrlen) < 0)
		return SF_NO;
	return send(fd, call, sizeof(call), MSG_NOSIGNAL) == sizeof(call) &&
			       recv(fd, reply, sizeof(reply), MSG_WAITALL) == sizeof(reply) && reply[1] == htonl(ID) ?
		       SF_YES :
		       SF_UNKNOWN;
}

static enum sf_tristate ping(const struct sf_where *where)
{
	const struct addrinfo numbers_only = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					       .ai_socktype = SOCK_STREAM };
	bool uses_tcp = false;
	const struct sf_tcp_peer peer = peer_of(where, &uses_tcp);
	struct addrinfo *server;
	char port[8];

	SF_SET(port, "%d", peer.first_port);
	if (getaddrinfo(peer.addresses, port, &numbers_only, &server) != 0)
		return SF_UNKNOWN;

	enum sf_tristate answer = call_null(server);

	/* One packet can be lost, and a server need not take TCP from a client that uses RDMA or UDP. */
	if (answer == SF_NO)
		answer = uses_tcp ? call_null(server) : SF_UNKNOWN;
	freeaddrinfo(server);
	return answer;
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
	/* The log has an IPv6 address without its brackets. */
	SF_SET(phrase, "] nfs: server %.*s ", (int)strcspn(server + (*server == '['), "]"), server + (*server == '['));
	for (const char *line = log; *line; line = strchrnul(line, '\n'), line += *line == '\n') {
		const char *message = line + strcspn(line, "]\n");

		if (sf_starts(message, phrase))
			silent = sf_starts(message + strlen(phrase), "not responding");
	}
	return silent;
}

/* After "umount -l", the kernel still lists the volume. */
static bool has_detached_volume(const char *mounts)
{
	SF_FREE struct sf_buf volumes = { 0 };
	char device[24];

	sf_file_load(sf_roots.proc, "fs/nfsfs/volumes", TABLE_BYTES, &volumes, NULL);
	/* NV SERVER PORT DEV FSID FSC */
	for (char *rest = volumes.data, *line; (line = strsep(&rest, "\n"));)
		if (sscanf(line, "v%*s %*s %*s %23s", device) == 1 && !sf_mounts_have(mounts, device))
			return true;
	return false;
}

static void read_log_line(const char *line, const char *rest, struct sf_clue *clue)
{
	char name[SF_NAME];

	(void)line;
	SF_SET(name, "%.*s", (int)strcspn(rest, " "), rest);
	sf_clue_note_server(clue, name, strstr(rest, "not responding") ? SF_SERVER_SILENT : SF_SERVER_UNKNOWN);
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
	.read_targets = read_targets,
	.ping = ping,
	.excuses = SF_EXCUSES(
		{ "lock", "nfs4_retry_setlk* nlmclnt_wait nlmclnt_block", SF_SERVER_ANSWERING,
		  .remark = "has not granted a lock that someone else holds",
		  .advice = "Find the process, on any node, that has locked the file.", .is_asked_for = true },
		{ "delay", "nfs4_delay* nfs4_do_reclaim nfs4_wait_clnt_recover nfs4_client_recover_expired_lease",
		  SF_SERVER_RECOVERING, .remark = "has asked this node to wait, as it does in its grace period",
		  .advice = "Wait for the server. A reboot would lose data." },
		{ "pnfs", "pnfs_* ff_layout_* filelayout_*", SF_SERVER_ANSWERING,
		  .remark = "has sent this node to a pNFS data server",
		  .advice = "Check the pNFS data servers. A reboot will not help while one of them is silent." },
		{ "gss", "gss_*", SF_SERVER_ANSWERING, .remark = "needs a Kerberos ticket, for which this node waits",
		  .advice = "Check rpc.gssd here, and the Kerberos servers." }),
	.log_before_server = "nfs: server ",
	.log_patterns = SF_LOG_PATTERNS(
		{ "nfs: server ", "not responding| OK", read_log_line },
		{ "NFS server ", "not responding", read_log_line },
		{ "lockd: ", "not responding|cannot monitor", NULL },
		{ "NFS: ", "state manager|reclaim failed|lease expired|locks lost|lost locks|fileid changed", NULL }),
};
