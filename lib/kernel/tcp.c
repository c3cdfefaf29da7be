/* See sock_diag(7). */
#include "lib/kernel/tcp.h"

#include "lib/base/text.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#define RETRANSMISSIONS 3
/* netinet/tcp.h has these, with a tcp_info that lacks the counts of bytes. */
enum { ESTABLISHED = 1, SYN_SENT };

static bool is_in_range(const struct sf_tcp_peer *peer, uint16_t port)
{
	return ntohs(port) >= peer->first_port && ntohs(port) <= peer->last_port;
}

static void add_socket(const struct nlmsghdr *header, const struct sf_tcp_peer *peer, struct sf_tcp_traffic *traffic)
{
	const struct inet_diag_msg *socket = NLMSG_DATA(header);
	char address[sizeof(traffic->silent)] = "";
	struct tcp_info info = { 0 };
	size_t left = header->nlmsg_len - NLMSG_LENGTH(sizeof(*socket));

	if (!is_in_range(peer, socket->id.idiag_sport) && !is_in_range(peer, socket->id.idiag_dport))
		return;
	inet_ntop(socket->idiag_family, socket->id.idiag_dst, address, sizeof(address));
	if (!sf_list_has(peer->addresses, ',', address) || (peer->roots_only && socket->idiag_uid != 0))
		return;
	for (const struct rtattr *part = (const void *)(socket + 1); RTA_OK(part, left); part = RTA_NEXT(part, left))
		if (part->rta_type == INET_DIAG_INFO)
			memcpy(&info, RTA_DATA(part), SF_MIN(RTA_PAYLOAD(part), sizeof(info)));
	traffic->sockets++;
	traffic->bytes += (int64_t)(info.tcpi_bytes_acked + info.tcpi_bytes_received);
	traffic->unsent += socket->idiag_wqueue;
	if (info.tcpi_retransmits < RETRANSMISSIONS || traffic->silent_for_root)
		return;
	SF_SET(traffic->silent, "%s", address);
	traffic->silent_for_root = socket->idiag_uid == 0;
}

static void add_family(uint8_t family, const struct sf_tcp_peer *peer, struct sf_tcp_traffic *traffic)
{
	const struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 wanted;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		      { family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1),
			.idiag_states = 1 << ESTABLISHED | 1 << SYN_SENT } };
	SF_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	uint64_t reply[4096];

	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0)
		return;
	for (ssize_t left; (left = recv(fd, reply, sizeof(reply), 0)) > 0;) {
		for (const struct nlmsghdr *header = (const void *)reply; NLMSG_OK(header, left);
		     header = NLMSG_NEXT(header, left)) {
			if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return;
			add_socket(header, peer, traffic);
		}
	}
}

struct sf_tcp_traffic sf_tcp_traffic(const struct sf_tcp_peer *peer)
{
	struct sf_tcp_traffic traffic = { 0 };

	if (peer->addresses[0]) {
		add_family(AF_INET, peer, &traffic);
		add_family(AF_INET6, peer, &traffic);
	}
	return traffic;
}
