#include "tests/unit/support.h"

#include "lib/base/file.h"
#include "lib/base/trust.h"

#include <ftw.h>
#include <stdarg.h>

static char top[] = "/tmp/stepfence-unit-XXXXXX";

void scratch_begin(void)
{
	static char proc[SF_PATH], sys[SF_PATH], run[SF_PATH], config[SF_PATH];

	cr_assert(mkdtemp(top));
	SF_SET(proc, "%s", scratch("proc"));
	SF_SET(run, "%s", scratch("run"));
	SF_SET(config, "%s", scratch("stepfence.conf"));
	SF_SET(sys, "%s", scratch("sys"));
	sf_roots = (struct sf_roots){ proc, sys, run, config, BUILD };
}

static int remove_one(const char *path, const struct stat *about, int type, struct FTW *walk)
{
	(void)about;
	(void)type;
	(void)walk;
	return remove(path);
}

void scratch_end(void)
{
	nftw(top, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch(const char *name)
{
	static char paths[8][SF_PATH];
	static size_t next;
	char *path = paths[next++ % 8];

	sf_format(path, SF_PATH, "%s/%s", top, name);
	return path;
}

void put(const char *name, const char *format, ...)
{
	char dir[SF_PATH];
	va_list args;

	SF_SET(dir, "%s", scratch(name));
	*strrchr(dir, '/') = '\0';
	cr_assert_eq(sf_dir_ensure(dir, 0755, NULL), 0);

	FILE *file = fopen(scratch(name), "w");

	cr_assert(file);
	va_start(args, format);
	vfprintf(file, format, args);
	va_end(args);
	fclose(file);
}

const char *content(const char *name)
{
	static char text[65536];

	sf_file_read(scratch(name), NULL, text, sizeof(text));
	return text;
}

unsigned pick(unsigned below)
{
	static uint64_t state = 812;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (unsigned)(state >> 33) % below;
}

void mangle(char *text)
{
	size_t length = strlen(text);

	for (unsigned changes = 1 + pick(4); length && changes > 0; changes--)
		text[pick(length)] = (char)(pick(2) ? pick(256) : (unsigned char)text[pick(length)]);
}
