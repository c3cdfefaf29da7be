#include "lib/config/copies.h"

#include "lib/base/trust.h"
#include "lib/config/config.h"

#include <errno.h>
#include <sys/stat.h>

static struct sf_word name_for(const char *path)
{
	struct sf_word name;

	SF_SET(name.text, "copy.%08x", (unsigned)sf_hash(path, strlen(path)));
	return name;
}

struct sf_path sf_config_copy_of(const char *path)
{
	struct sf_path found = sf_in_run(name_for(path).text);

	if (lstat(found.text, &(struct stat){ 0 }) < 0)
		SF_SET(found.text, "%s", path);
	return found;
}

/* A file whose server fails keeps its last copy. */
bool sf_config_copy_renew(const char *path)
{
	SF_FREE struct sf_buf text = { 0 };
	const bool is_local = sf_is_on_system_disk(path);

	if (!is_local && sf_file_load(path, NULL, SF_CONFIG_BYTES, &text, NULL) == 0)
		sf_file_replace(sf_roots.run, name_for(path).text, sf_buf_text(&text), text.length, SF_FILE_PRIVATE,
				NULL);
	else if (is_local || errno == ENOENT)
		sf_file_remove(sf_roots.run, name_for(path).text);
	return is_local;
}

void sf_config_copy_refuse(const char *path)
{
	/* The link leads nowhere. Making it fails if there is a copy. */
	(void)!symlink("a-file-that-hangs", sf_in_run(name_for(path).text).text);
}
