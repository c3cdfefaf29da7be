/*
 * The unix sockets that a process holds. /proc/net/unix cannot be used for this: it prints names unescaped, so a user
 * can name a socket to look like further lines. The kernel's sock_diag interface answers for one socket, in binary.
 */
#ifndef SF_UNIX_SOCKET_H
#define SF_UNIX_SOCKET_H

#include "lib/base/util.h"

struct sf_unix_socket {
	char path[112];
	bool listening;
	bool has_client; /* it is a connection, or a connection waits to be accepted on it */
};

struct sf_unix_sockets SF_VEC(struct sf_unix_socket);

/* Appends the process's sockets that have a path. The kernel may have to load its unix_diag module first. */
void sf_unix_sockets_of(pid_t pid, struct sf_unix_sockets *sockets);

#endif
