/* BeeGFS. The client counts no requests, so its servers are judged by the manager's view of them, and by TCP. */
#include "lib/causes/cause.h"

#define STORAGE_PORT 8003
#define METADATA_PORT 8005
#define FILE_BYTES (4 << 20)

/* "[Target ID: 201] @ beegfs-storage stor2 [ID: 2]: Probably-offline / Good". Returns how many are online. */
static int add_lost_targets(const char *folder, const char *file, struct sf_targets *targets)
{
	SF_FREE struct sf_buf text = { 0 };
	char kind[32], host[SF_NAME], state[24], name[2 * SF_NAME], id[8];
	int online = 0;

	sf_file_load(folder, file, FILE_BYTES, &text, NULL);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		if (sscanf(line, "[Target ID: %7[0-9]] @ beegfs-%31s %127s [ID: %*[0-9]]: %23s", id, kind, host,
			   state) != 4)
			continue;
		online += strcmp(state, "Online") == 0;
		SF_SET(name, "%s (%s target %s)", host, kind, id);
		if (strcmp(state, "Online") != 0)
			sf_target_says(sf_target_named(targets, name, 0), SF_SERVER_SILENT,
				       "is in state %s, according to the manager", state);
	}
	return online;
}

/* Each server has a line such as "Connections: TCP: 2 (10.0.0.5:8003);". */
static void add_addresses(const char *folder, const char *file, struct sf_tcp_peer *peer)
{
	SF_FREE struct sf_buf text = { 0 };
	char address[16];

	sf_file_load(folder, file, FILE_BYTES, &text, NULL);
	for (const char *at = sf_buf_text(&text); (at = strstr(at, "TCP: ")); at++) {
		const size_t length = strlen(peer->addresses);

		if (sscanf(at, "TCP: %*[0-9] (%15[0-9.]:", address) == 1 && !sf_list_has(peer->addresses, ',', address))
			sf_format(peer->addresses + length, sizeof(peer->addresses) - length, "%s,", address);
	}
}

static void read_targets(const struct sf_where *where, const char *log, struct sf_targets *targets)
{
	SF_FREE struct sf_paths clients = { 0 };
	struct sf_target *whole = sf_target_named(targets, "BeeGFS", 0);
	struct sf_tcp_peer peer = { "", STORAGE_PORT, METADATA_PORT, .roots_only = false };
	int online = 0;

	(void)where, (void)log;
	whole->counts_none = true;
	whole->waiting = 1;
	sf_dir_folders(sf_path_join(sf_roots.proc, "fs/beegfs"), &clients);
	SF_EACH(client, clients) {
		online += add_lost_targets(client->text, "meta_target_state", targets) +
			  add_lost_targets(client->text, "storage_target_state", targets);
		add_addresses(client->text, "meta_nodes", &peer);
		add_addresses(client->text, "storage_nodes", &peer);
	}
	/* With mirroring, a lost target holds up nobody, and the data moves on the other connections. */
	SF_EACH(target, *targets) {
		target->peer = peer;
		target->doubtful = online && target->remark[0];
	}
	/* A client that has lost the manager takes every target for lost. */
	if (!online && targets->n > 1) {
		targets->n = 1;
		sf_target_says(targets->at, SF_SERVER_SILENT, "does not answer this node, which has lost the manager");
	}
}

const struct sf_cause sf_cause_beegfs = {
	"beegfs",
	"BEE",
	SF_WEIGHT_SUBSYSTEM,
	"BeeGFS",
	.advice = "Check the BeeGFS servers (beegfs-check-servers) before rebooting.",
	.modules = "beegfs fhgfs",
	.symbols = "Fhgfs* beegfs_* MessagingTk_* NodeConnPool_* IBVSocket_* SocketTk_* StandardSocket_*",
	.filesystems = "beegfs",
	.log_words = "beegfs",
	.fault = SF_FAULT_SERVER,
	.plain_symbols = "Fhgfs*",
	.sleeps = "SocketTk_poll Thread_sleep NodeConnPool_* Fhgfs* commkit_*",
	.sign = "module/beegfs",
	.polls = "beegfs",
	.read_targets = read_targets,
	.hides_requests = true,
	.log_patterns = SF_LOG_PATTERNS(
		{ "beegfs: ", "onnect failed|ommunication error|ommunication with|imeout|ffline|eceive failed",
		  sf_clue_is_grave }),
};
