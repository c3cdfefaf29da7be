#include "lib/causes/fuse.h"

#include <netdb.h>
#include <sys/stat.h>

#define SSH_PORT 22

static void list_connections(struct sf_paths *connections)
{
	struct sf_path dir;

	SF_SET(dir.text, "%s/fs/fuse/connections", sf_roots.sys);
	sf_dir_folders(dir, connections);
}

static bool has_requests(void)
{
	SF_FREE struct sf_paths all = { 0 };

	list_connections(&all);
	SF_EACH(connection, all)
		if (sf_file_number(connection->text, "waiting") > 0)
			return true;
	return false;
}

void sf_fuse_waiting_of(uid_t owner, struct sf_paths *connections)
{
	SF_FREE struct sf_paths all = { 0 };
	struct stat about;

	list_connections(&all);
	SF_EACH(connection, all)
		if (stat(connection->text, &about) == 0 && about.st_uid == owner &&
		    sf_file_number(connection->text, "waiting") > 0 && SF_GROW(*connections))
			SF_LAST(*connections) = *connection;
}

static bool is_users(const struct sf_mount *mount, const char *mounts)
{
	const char *owner = strstr(mount->options, "user_id=");

	(void)mounts;
	return owner && !sf_starts(owner, "user_id=0");
}

/* After "umount -l", nothing shows which mount a connection had. */
static bool always(const char *mounts)
{
	(void)mounts;
	return true;
}

static int64_t requests_of(const char *type, const char *device)
{
	char connection[SF_PATH];

	SF_SET(connection, "%s/fs/fuse/connections/%s", sf_roots.sys, device + strlen("0:"));
	return sf_starts(type, "fuse") && sf_starts(device, "0:") ? sf_file_number(connection, "waiting") : -1;
}

static bool has_request(const struct sf_mount *mount, const char *server, const char *log)
{
	(void)server, (void)log;
	return requests_of(mount->type, mount->device) > 0;
}

/* Asks the name service once for a series of readings. Empty if it has no answer. */
static const char *address_of(const char *host)
{
	static char asked[SF_NAME], address[48];
	struct addrinfo *found;

	if (strcmp(asked, host) == 0)
		return address;
	SF_SET(asked, "%s", host);
	address[0] = '\0';
	if (getaddrinfo(host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found) == 0) {
		getnameinfo(found->ai_addr, found->ai_addrlen, address, sizeof(address), NULL, 0, NI_NUMERICHOST);
		freeaddrinfo(found);
	}
	return address;
}

/* The kernel only counts the requests that wait. Of the site's sshfs, whose source is USER@HOST:PATH, TCP says more. */
static void read_targets(const struct sf_where *where, const char *log, struct sf_targets *targets)
{
	const int64_t waiting = requests_of(where->type, where->number);
	char host[SF_NAME];

	(void)log;
	if (waiting < 0 || !where->public || strcmp(where->type, "fuse.sshfs") != 0)
		return;
	SF_COPY_AFTER(host, where->source, strchr(where->source, '@') ? "@" : "", ":");

	struct sf_target *server = sf_target_named(targets, host, 0);

	server->waiting = waiting;
	server->counts_none = true;
	server->peer = (struct sf_tcp_peer){ "", SSH_PORT, SSH_PORT, .roots_only = where->public };
	SF_SET(server->peer.addresses, "%s", address_of(host));
}

/* "cvmfs2[PID]: (REPOSITORY) text" */
static void read_cvmfs_line(const char *line, const char *rest, struct sf_clue *clue)
{
	char repository[SF_NAME];

	(void)line;
	/* A mount logs these as it starts, and when it goes back to its first choice. */
	if (sf_mentions(rest, "(set prox|(geosort|(cloned|(reset |(set host|(manual|(rebalance")) {
		clue->lines--;
		return;
	}
	SF_COPY_AFTER(repository, rest, ": (", ") ");
	clue->grave = true;
	SF_SET(clue->note.text, "CVMFS has trouble with %s.", repository[0] ? repository : "a repository");
	SF_SET(clue->advice.text, "%s",
	       sf_mentions(rest, "cache|crash") && !strstr(rest, "switching") ?
		       "Check CVMFS's cache here, and its daemon (cvmfs_config probe)." :
		       "Check CVMFS's proxies and Stratum 1 servers (cvmfs_config stat -v). A reboot will not help while they fail.");
}

/* The connection's folder is named after the device's number in the kernel's own form. */
static void advise_abort(const struct sf_where *where, struct sf_buf *text)
{
	char *minor;
	unsigned long major = strtoul(where->number, &minor, 10);

	if (!where->number[0] || !sf_starts(where->type, "fuse"))
		return;
	/* A user chooses the source of her own mount. */
	if (where->server[0] && where->public)
		sf_buf_printf(text, "Check server %s. ", where->server);
	sf_buf_printf(
		text,
		"The mount's FUSE server does not answer. 'echo 1 >/sys/fs/fuse/connections/%lu/abort' frees the tasks, and leaves the mount unusable.",
		major << 20 | strtoul(minor + (*minor == ':'), NULL, 10));
}

const struct sf_cause sf_cause_fuse = {
	"fuse",
	"FUS",
	SF_WEIGHT_SUBSYSTEM,
	"FUSE",
	.advice =
		"The mount's FUSE server does not answer. Aborting the connection in /sys/fs/fuse/connections frees the tasks.",
	.modules = "fuse virtiofs cuse",
	.symbols = "fuse_* request_wait_answer virtio_fs_*",
	.filesystems = "fuse fuse.* fuseblk virtiofs",
	.log_words = "fuse: Unknown|virtio-fs",
	.fault = SF_FAULT_DISK,
	.blame =
		"A FUSE mount, such as sshfs or a container's image, stopped answering. If your job made that mount, the fault "
		"is in the job or in the server that it mounted.",
	.at_rest = "fuse_dev_do_read",
	.sleeps = "!fuse_dev_* request_wait_answer fuse_*",
	.may_have_sleepers = has_requests,
	.users_mount = true,
	.is_users = is_users,
	.may_be_unlisted = always,
	.is_suspect = has_request,
	.read_targets = read_targets,
	.advise = advise_abort,
	.log_patterns = SF_LOG_PATTERNS(
		{ "cvmfs2", "switching host|switching proxy|ailed|imeout|imed out|crash|rror|unable", read_cvmfs_line },
		{ "Transport endpoint is not connected", NULL, NULL }),
};
