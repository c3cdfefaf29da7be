#include "lib/causes/clue.h"

void sf_clue_note_server(struct sf_clue *clue, const char *name, bool silent)
{
	size_t last = SF_LEN(clue->silent) - 1, length = strcspn(name, " "), i = 0;
	struct sf_server *server = &clue->server;

	while (i < last && (strcspn(clue->silent[i], " ") != length || strncmp(clue->silent[i], name, length) != 0))
		i++;
	memmove(clue->silent + i, clue->silent + i + 1, (last - i) * sizeof(*clue->silent));
	clue->silent[last][0] = '\0';
	if (silent) {
		memmove(clue->silent + 1, clue->silent, last * sizeof(*clue->silent));
		SF_SET(clue->silent[0], "%s", name);
	}
	clue->grave = clue->silent[0][0];
	clue->recovered = !clue->grave;
	server->state = clue->grave ? SF_SERVER_SILENT : SF_SERVER_UNKNOWN;
	SF_SET(server->name, "%s", clue->grave ? clue->silent[0] : name);
	SF_SET(server->text, "%s %s, according to the log.", server->name,
	       clue->grave ? "does not answer" : "was silent and has answered again");
}

void sf_clue_is_grave(const char *line, const char *rest, struct sf_clue *clue)
{
	(void)line, (void)rest;
	clue->grave = true;
}

static bool read_line(const struct sf_log_pattern *pattern, const char *line, bool anchored, struct sf_clue *clue)
{
	for (; pattern && pattern->source; pattern++) {
		const char *at = !anchored                        ? strstr(line, pattern->source) :
				 sf_starts(line, pattern->source) ? line :
								    NULL;

		if (!at || (pattern->words && !sf_mentions(at + strlen(pattern->source), pattern->words)))
			continue;
		clue->lines++;
		if (pattern->read)
			pattern->read(line, at + strlen(pattern->source), clue);
		return true;
	}
	return false;
}

bool sf_clue_read_line(const struct sf_log_pattern *patterns, const char *line, struct sf_clue *clue)
{
	return read_line(patterns, line, false, clue);
}

void sf_clue_read_kernel_log(const struct sf_log_pattern *patterns, const char *log, struct sf_clue *clue)
{
	char message[1024];

	for (const char *line = log, *end; patterns && *line; line = end + (*end == '\n')) {
		const char *start = line + strcspn(line, "]\n");

		end = strchrnul(line, '\n');
		if (end - start > 2 && SF_SET(message, "%.*s", (int)SF_MIN(end - start - 2, 1000), start + 2))
			read_line(patterns, message, true, clue);
	}
}
