#include "cli/why/why.h"

#include "lib/ranks/answer.h"
#include "lib/ranks/survey.h"

#include <sys/socket.h>
#include <sys/un.h>

/* The watcher may have to start its listener first. */
#define CONNECT_TRIES 30
#define CONNECT_PAUSE 0.2

static int ask_watcher(const char *job, const char *node, struct sf_buf *answer, struct sf_err *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	/* The login host gives up first, and calls the node silent. */
	const struct timeval patience = { .tv_sec = SF_SURVEY_SECONDS + 30 };
	SF_CLOSE int watcher = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char question[2 * SF_NAME];

	SF_SET(address.sun_path, "%s", sf_in_run(SF_WHY_SOCKET).text);
	SF_SET(question, "%s.%s\n", job, node);
	setsockopt(watcher, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(watcher, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	for (int tries = 1; connect(watcher, (struct sockaddr *)&address, sizeof(address)) < 0; tries++) {
		if (tries == CONNECT_TRIES)
			return sf_fail(err, "stepfence's watcher does not run there, or the job cannot see %s",
				       address.sun_path);
		sf_sleep(CONNECT_PAUSE);
	}
	/* A refusal can come before the question. */
	send(watcher, question, strlen(question), MSG_NOSIGNAL);
	while (!strchr(sf_buf_text(answer), '\n'))
		if (sf_buf_read(answer, watcher) <= 0)
			return sf_fail(err, "stepfence's watcher gave no answer");
	return 0;
}

int sf_why_carry(const char *job)
{
	const char *node = getenv("SLURMD_NODENAME");
	SF_FREE struct sf_buf answer = { 0 };
	struct sf_err err;

	if (!node)
		return 1;
	/* If the job is out of memory, the kernel should kill this task, and not a rank. */
	sf_file_set("/proc/self", "oom_score_adj", "1000", NULL);
	dprintf(STDOUT_FILENO, "%s " SF_PIECE_HELLO "\n", node);
	if (ask_watcher(job, node, &answer, &err) < 0) {
		answer.length = 0;
		sf_answer_write_failure(err.text, &answer);
	}
	for (size_t at = 0; at + 1 < answer.length; at += SF_PIECE_BYTES)
		printf("%s +%.*s\n", node, (int)SF_MIN(SF_PIECE_BYTES, answer.length - 1 - at), answer.data + at);
	printf("%s " SF_PIECE_END "\n", node);
	return 0;
}
