#include "lib/kernel/unix_socket.h"

#include "lib/base/text.h"
#include "lib/kernel/procfs.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

/* A daemon opens its own sockets first, and may have thousands of descriptors after them. */
#define MOST_DESCRIPTORS 256

static void read_attributes(struct rtattr *attribute, int length, struct sf_unix_socket *found)
{
	for (; RTA_OK(attribute, length);
	     length -= (int)RTA_ALIGN(attribute->rta_len),
	     attribute = (struct rtattr *)((char *)attribute + RTA_ALIGN(attribute->rta_len))) {
		const struct unix_diag_rqlen *queues = RTA_DATA(attribute);

		if (attribute->rta_type == UNIX_DIAG_NAME)
			SF_SET(found->path, "%.*s", (int)RTA_PAYLOAD(attribute), (const char *)RTA_DATA(attribute));
		if (attribute->rta_type == UNIX_DIAG_RQLEN)
			found->has_client = !found->listening || queues->udiag_rqueue > 0;
	}
}

/* Returns false for a socket of another family. */
static bool look_up(int netlink, uint32_t inode, struct sf_unix_socket *found)
{
	const struct {
		struct nlmsghdr header;
		struct unix_diag_req request;
	} question = {
		{ .nlmsg_len = sizeof(question), .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		{ .sdiag_family = AF_UNIX,
		  .udiag_ino = inode,
		  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_RQLEN,
		  .udiag_cookie = { UINT32_MAX, UINT32_MAX } }
	};
	struct {
		struct nlmsghdr header;
		struct unix_diag_msg socket;
		struct rtattr attributes[128];
	} answer;
	const ssize_t fixed = offsetof(__typeof__(answer), attributes);
	/* The kernel has queued its answer by the time that send returns. */
	ssize_t length = send(netlink, &question, sizeof(question), 0) < 0 ?
				 -1 :
				 recv(netlink, &answer, sizeof(answer), MSG_DONTWAIT);

	if (length < fixed || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer.socket.udiag_ino != inode)
		return false;
	*found = (struct sf_unix_socket){ .listening = answer.socket.udiag_state == TCP_LISTEN };
	read_attributes(answer.attributes, (int)(length - fixed), found);
	return true;
}

void sf_unix_sockets_of(pid_t pid, struct sf_unix_sockets *sockets)
{
	SF_CLOSE int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	SF_FREE struct sf_pids fds = { 0 };
	struct sf_unix_socket found, *slot;
	char path[SF_PATH];

	SF_SET(path, "%s/%d/fd", sf_roots.proc, pid);
	sf_dir_numbers(path, &fds);
	for (size_t i = 0; netlink >= 0 && i < SF_MIN(fds.n, MOST_DESCRIPTORS); i++) {
		char target[32] = "";

		SF_SET(path, "%s/%d/fd/%d", sf_roots.proc, pid, fds.at[i]);
		if (readlink(path, target, sizeof(target) - 1) > 0 && sf_starts(target, "socket:[") &&
		    look_up(netlink, (uint32_t)strtoul(target + strlen("socket:["), NULL, 10), &found) &&
		    found.path[0] == '/' && (slot = SF_PUSH(*sockets)))
			*slot = found;
	}
}
