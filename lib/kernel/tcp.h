/* What the kernel's TCP knows of this node's connections with a server. It covers the kernel's own sockets too. */
#ifndef SF_TCP_H
#define SF_TCP_H

#include "lib/base/util.h"

struct sf_tcp_peer {
	char addresses[1024];      /* in numbers, with commas between them */
	int first_port, last_port; /* at either end of a connection */
	bool roots_only; /* the mount's sockets are root's, so a user's socket to the same port is not counted */
};

struct sf_tcp_traffic {
	int64_t sockets;
	int64_t bytes;  /* that the peer has acknowledged or sent */
	int64_t unsent; /* bytes */
	/* The address of a peer that has ignored several retransmissions, or empty; and whether that socket is root's.
	 */
	char silent[48];
	bool silent_for_root;
};

/* All zero if it cannot be read. */
struct sf_tcp_traffic sf_tcp_traffic(const struct sf_tcp_peer *peer);

#endif
