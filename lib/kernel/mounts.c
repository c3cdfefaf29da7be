#include "lib/kernel/mounts.h"

#include "lib/base/file.h"

#define MOUNTINFO_BYTES (32 << 20)

const char *sf_mount_field(const char *at, char *out, size_t size)
{
	size_t used = 0;

	for (; *at && *at != ' ' && *at != '\n'; at++) {
		char byte = *at;

		if (byte == '\\' && strspn(at + 1, "01234567") >= 3) {
			byte = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0'));
			at += 3;
		}
		if (used + 1 < size)
			out[used++] = byte;
	}
	out[used] = '\0';
	return at + (*at == ' ');
}

bool sf_mount_next(const char **cursor, struct sf_mount *mount)
{
	const char *at = *cursor;
	char word[24];

	if (!*at)
		return false;
	at = sf_mount_field(at, word, sizeof(word));
	mount->id = strtoll(word, NULL, 10);
	at = sf_mount_field(at, word, sizeof(word));
	at = sf_mount_field(at, mount->device, sizeof(mount->device));
	at = sf_mount_field(at, mount->root, sizeof(mount->root));
	at = sf_mount_field(at, mount->point, sizeof(mount->point));
	do
		at = sf_mount_field(at, word, sizeof(word));
	while (*at && *at != '\n' && strcmp(word, "-") != 0);
	at = sf_mount_field(at, mount->type, sizeof(mount->type));
	at = sf_mount_field(at, mount->source, sizeof(mount->source));
	at = sf_mount_field(at, mount->options, sizeof(mount->options));
	at += strcspn(at, "\n");
	*cursor = at + (*at == '\n');
	return true;
}

bool sf_mounts_have(const char *mounts, const char *device)
{
	struct sf_mount mount;

	while (sf_mount_next(&mounts, &mount))
		if (strcmp(mount.device, device) == 0)
			return true;
	return false;
}

int sf_mounts_load(pid_t tid, struct sf_buf *mounts)
{
	char name[32];

	SF_SET(name, "%d/mountinfo", tid);
	return sf_file_load(sf_roots.proc, tid ? name : "self/mountinfo", MOUNTINFO_BYTES, mounts, NULL);
}
