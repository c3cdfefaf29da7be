/*
 * The plugin can give no read a deadline. So the watcher keeps a copy in the run folder of each file of the settings
 * that is on another filesystem than the system's, and the plugin reads that copy. Edits reach it with the next copy.
 */
#ifndef SF_CONFIG_COPIES_H
#define SF_CONFIG_COPIES_H

#include "lib/base/file.h"

/* The file's copy if it has one, or else the file. Does not touch the file. */
struct sf_path sf_config_copy_of(const char *path);
/* Makes, renews or removes the file's copy. Returns whether the file is on the system's disk. Can block. */
bool sf_config_copy_renew(const char *path);
/* For a file that hangs: if it has no copy, gives it one that cannot be read, which counts as a mistake. */
void sf_config_copy_refuse(const char *path);

#endif
