#include "lib/kernel/requests.h"

#include "lib/kernel/mounts.h"

#include <glob.h>
#include <limits.h>

#define MOST_DEVICES 64

/* Reads up to count numbers from one line, and returns how many there were. */
static size_t read_numbers(const char *at, int64_t *numbers, size_t count)
{
	size_t n = 0;

	for (char *end; n < count && *(at += strspn(at, " \t")) >= '0' && *at <= '9'; at = end)
		numbers[n++] = (int64_t)(strtoull(at, &end, 10) & (INT64_MAX >> 16));
	return n;
}

/* "tcp PORT BINDS CONNECTS CONNECT-TIME IDLE SENDS RECEIVES", and the same for rdma; "udp PORT BINDS SENDS RECEIVES".
 */
static bool add_transport(const char *line, struct sf_requests *requests)
{
	size_t sends = sf_starts(line, "udp") ? 2 : 5;
	int64_t numbers[7];

	if (read_numbers(line + strcspn(line, " \n"), numbers, sends + 2) < sends + 2)
		return false;
	requests->answered += numbers[sends + 1];
	requests->unanswered += SF_MAX(numbers[sends] - numbers[sends + 1], 0);
	if (sends == 5 && numbers[4] && (!requests->idle_seconds || numbers[4] < requests->idle_seconds))
		requests->idle_seconds = numbers[4];
	return true;
}

bool sf_nfs_requests(const char *mountstats, const char *mount_point, struct sf_requests *requests)
{
	bool ours = false, found = false;
	char point[SF_PATH];

	*requests = (struct sf_requests){ 0 };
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

/* The fields are those of Documentation/block/stat.rst. On some kernels a read of "inflight" can hide a failed flush.
 */
bool sf_block_requests(const char *number, struct sf_requests *requests)
{
	enum { READS, WRITES = 4, IN_FLIGHT = 8, DISCARDS = 11, FLUSHES = 15 };
	int64_t numbers[FLUSHES + 1] = { 0 };
	char name[64], text[512];

	SF_SET(name, "dev/block/%s/stat", number);
	sf_file_read(sf_roots.sys, name, text, sizeof(text));

	bool known = read_numbers(text, numbers, SF_LEN(numbers)) > IN_FLIGHT;

	*requests = (struct sf_requests){ numbers[READS] + numbers[WRITES] + numbers[DISCARDS] + numbers[FLUSHES],
					  numbers[IN_FLIGHT], 0 };
	return known;
}

static void add_device(const char *link, struct sf_paths *devices)
{
	char real[PATH_MAX];
	struct sf_path *device = devices->n < MOST_DEVICES && realpath(link, real) ? SF_PUSH(*devices) : NULL;

	if (device)
		SF_SET(device->text, "%s", real);
}

void sf_block_names(const char *number, struct sf_buf *names)
{
	SF_FREE struct sf_paths devices = { 0 };
	char path[2 * SF_PATH];
	glob_t below;

	SF_SET(path, "%s/dev/block/%s", sf_roots.sys, number);
	add_device(path, &devices);
	for (size_t i = 0; i < devices.n; i++) {
		const struct sf_path device = devices.at[i];
		const char *name = basename(device.text);

		sf_buf_printf(names, "%s ", name);
		/* Errors of nvme0n1 are also logged under its controller's name, nvme0. */
		if (sf_starts(name, "nvme"))
			sf_buf_printf(names, "%.*s ",
				      (int)(strlen("nvme") + strspn(name + strlen("nvme"), "0123456789")), name);
		SF_SET(path, "%s/%s", device.text, sf_file_exists(device.text, "partition") ? ".." : "slaves/*");
		if (glob(path, 0, NULL, &below) != 0)
			continue;
		for (size_t j = 0; j < below.gl_pathc; j++)
			add_device(below.gl_pathv[j], &devices);
		globfree(&below);
	}
}

static void copy_value(const char *import, const char *key, char *value, size_t size)
{
	const char *at = strstr(import, key);

	at = at ? at + strlen(key) : "";
	at += strspn(at, " \"");
	sf_format(value, size, "%.*s", (int)strcspn(at, "\"\n"), at);
}

static void add_import(const char *path, const char *filesystem, struct sf_lustre_targets *targets)
{
	char import[8192], name[SF_NAME], state[sizeof(targets->state)], number[10];

	sf_file_read(path, NULL, import, sizeof(import));
	copy_value(import, " target:", name, sizeof(name));
	copy_value(import, " state:", state, sizeof(state));
	if (!sf_starts(name, filesystem) || name[strlen(filesystem)] != '-')
		return;
	targets->count++;
	copy_value(import, " inflight:", number, sizeof(number));
	targets->in_flight += strtol(number, NULL, 10);
	/* A target that the site has retired stays in the list. */
	if (sf_matches("FULL IDLE", state) || strstr(import, " deactive") || targets->lost++)
		return;
	SF_SET(targets->name, "%.*s", (int)(strstr(name, "_UUID") ? strlen(name) - strlen("_UUID") : strlen(name)),
	       name);
	SF_SET(targets->state, "%s", state);
	copy_value(import, " current_connection:", targets->address, sizeof(targets->address));
}

void sf_lustre_targets(const char *filesystem, struct sf_lustre_targets *targets)
{
	char pattern[2 * SF_PATH];
	glob_t imports;

	*targets = (struct sf_lustre_targets){ 0 };
	SF_SET(pattern, "{%s/fs,%s/kernel/debug}/lustre/{mdc,osc}/*/import", sf_roots.proc, sf_roots.sys);
	if (glob(pattern, GLOB_BRACE, NULL, &imports) != 0)
		return;
	for (size_t i = 0; i < imports.gl_pathc; i++)
		add_import(imports.gl_pathv[i], filesystem, targets);
	globfree(&imports);
}
