#include "lib/causes/clue.h"

#include <ctype.h>

static void describe_servers(struct sf_clue *clue)
{
	SF_FREE struct sf_buf text = { 0 };
	struct sf_server *server = &clue->server;

	sf_buf_printf(&text, "%s %s, according to the log.", server->name,
		      server->answer == SF_SERVER_SILENT ? "does not answer" :
		      server->answer                     ? "connects, but lets requests time out" :
							   "was silent and has answered again");
	for (size_t i = 1; i < SF_LEN(clue->silent) && clue->silent[i][0]; i++)
		sf_buf_printf(&text, "%s %.*s", i == 1 ? " The log also names" : ",",
			      (int)strcspn(clue->silent[i], " "), clue->silent[i]);
	SF_SET(server->text, "%s%s", sf_buf_text(&text), clue->silent[1][0] ? "." : "");
}

void sf_clue_note_server(struct sf_clue *clue, const char *name, enum sf_server_answer answer)
{
	size_t last = SF_LEN(clue->silent) - 1, length = strcspn(name, " "), i = 0;
	struct sf_server *server = &clue->server;

	while (i < last && (strcspn(clue->silent[i], " ") != length || strncmp(clue->silent[i], name, length) != 0))
		i++;
	/* That another server is back says nothing new. */
	if (!answer && i == last && server->name[0] && !clue->silent[last][0])
		return;
	memmove(clue->silent + i, clue->silent + i + 1, (last - i) * sizeof(*clue->silent));
	clue->silent[last][0] = '\0';
	if (answer) {
		memmove(clue->silent + 1, clue->silent, last * sizeof(*clue->silent));
		SF_SET(clue->silent[0], "%s", name);
	}
	clue->grave = clue->silent[0][0];
	clue->recovered = !clue->grave;
	server->answer = answer || !clue->grave ? answer : server->answer;
	SF_SET(server->name, "%s", clue->grave ? clue->silent[0] : name);
	describe_servers(clue);
}

void sf_clue_is_grave(const char *line, const char *rest, struct sf_clue *clue)
{
	(void)line, (void)rest;
	clue->grave = true;
}

/* From "[123.456]", or else from the first time of day and the day of the month before it. */
static double time_of(const char *line)
{
	char *end;

	for (const char *at = line; (at = strchr(at, '[')); at++) {
		double uptime = strtod(at + 1, &end);

		if (*end == ']' && memchr(at, '.', (size_t)(end - at)))
			return uptime;
	}
	for (const char *colon = line; (colon = strchr(colon, ':')); colon++)
		if (colon - line >= 5 && isdigit((unsigned char)colon[-2]) && strspn(colon, "0123456789:") >= 6 &&
		    colon[3] == ':')
			return ((strtod(colon - 5, NULL) * 24 + strtod(colon - 2, NULL)) * 60 +
				strtod(colon + 1, NULL)) *
				       60 +
			       strtod(colon + 4, NULL);
	return 0;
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
		clue->now = anchored ? clue->now : time_of(line);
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

void sf_clue_read_kernel_log(const struct sf_log_pattern *patterns, const char *log, double since, struct sf_clue *clue)
{
	char message[1024];

	for (const char *line = log, *end; patterns && *line; line = end + (*end == '\n')) {
		const char *start = line + strcspn(line, "]\n");

		end = strchrnul(line, '\n');
		clue->now = strtod(line + (*line == '['), NULL);
		if (clue->now >= since && end - start > 2 &&
		    SF_SET(message, "%.*s", (int)SF_MIN(end - start - 2, 1000), start + 2))
			read_line(patterns, message, true, clue);
	}
}
