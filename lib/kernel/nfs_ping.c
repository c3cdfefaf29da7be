#include "lib/kernel/nfs_ping.h"

#include "lib/base/file.h"
#include "lib/kernel/mounts.h"

#include <netdb.h>
#include <sys/socket.h>

#define MOUNTINFO_BYTES (32 << 20)
#define NFS_PROGRAM 100003

static void copy_option(const char *options, const char *key, char *value, size_t size)
{
	const char *at = strstr(options, key);

	at = at ? at + strlen(key) : "";
	sf_format(value, size, "%.*s", (int)strcspn(at, ","), at);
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

static bool ping(const char *options, double seconds)
{
	const struct addrinfo numbers_only = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					       .ai_socktype = SOCK_STREAM };
	struct addrinfo *server;
	char address[SF_NAME], port[8];

	copy_option(options, ",addr=", address, sizeof(address));
	copy_option(options, ",port=", port, sizeof(port));
	if (!port[0] || !strcmp(port, "0") || !strstr(options, ",proto=tcp"))
		SF_SET(port, "2049");
	if (getaddrinfo(address, port, &numbers_only, &server) != 0)
		return false;

	bool answered = answers(server, seconds);

	freeaddrinfo(server);
	return answered;
}

enum sf_tristate sf_nfs_ping(const char *number, double seconds)
{
	SF_FREE struct sf_buf mounts = { 0 };
	struct sf_mount mount;

	if (sf_file_load(sf_roots.proc, "self/mountinfo", MOUNTINFO_BYTES, &mounts, NULL) < 0)
		return SF_NO;
	for (const char *at = sf_buf_text(&mounts); sf_mount_next(&at, &mount);)
		if (strcmp(mount.device, number) == 0 && sf_matches("nfs nfs4", mount.type))
			return ping(mount.options, seconds) ? SF_YES : SF_NO;
	return SF_UNKNOWN;
}
