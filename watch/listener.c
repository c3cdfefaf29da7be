/* stepfence-why, the process that takes the questions of "stepfence why" on a Unix socket. A child answers each. */
#include "watch/watch.h"

#include "lib/base/log.h"
#include "lib/config/deadline.h"
#include "lib/ranks/answer.h"
#include "lib/ranks/survey.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define QUIET_SECONDS 30
#define QUESTION_SECONDS 3
/* A user may ask this many questions in a row, and then one for each pause. */
#define BURST 20
#define PAUSE 1.0

/* The same for a job that is not here and for another user's. */
#define NOT_YOURS "this node has no such job of yours"

static void reply(int connection, const struct sf_buf *line, int flags)
{
	send(connection, sf_buf_text(line), line->length, MSG_NOSIGNAL | flags);
}

static void refuse(int connection, const char *reason)
{
	SF_FREE struct sf_buf line = { 0 };

	sf_answer_write_failure(reason, &line);
	reply(connection, &line, MSG_DONTWAIT);
}

/* The entry's name comes from the register, and never from the question. */
static bool find_job(int connection, uid_t asker, struct sf_job *job)
{
	SF_FREE struct sf_names entries = { 0 };
	char question[2 * SF_NAME] = "";

	if (recv(connection, question, sizeof(question) - 1, 0) <= 0)
		return false;
	*strchrnul(question, '\n') = '\0';
	sf_job_list(&entries);
	SF_EACH(entry, entries)
		if (strcmp(entry->text, question) == 0)
			return sf_job_read(entry->text, job, NULL) == 0 && (job->uid == asker || asker == 0);
	return false;
}

static void survey(const struct sf_job *job, struct sf_buf *line)
{
	SF_FREE struct sf_job_processes processes = { 0 };
	SF_AUTO(sf_ranks_free) struct sf_ranks ranks = { 0 };
	struct sf_config config = { 0 };

	sf_config_load_with_deadline(&config, false);
	sf_survey_begin(job, &processes, &ranks);
	sf_survey_watch(job, config.read_kernel, &processes, &ranks);
	sf_answer_write(&ranks, line);
}

static int answer(void *asker, struct sf_err *err)
{
	const struct timeval patience = { .tv_sec = QUESTION_SECONDS };
	SF_CLOSE int connection = dup(STDIN_FILENO), null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	SF_FREE struct sf_buf line = { 0 };

	/* A reader that hangs must not keep the connection open. */
	if (connection < 0 || dup2(null, STDIN_FILENO) < 0)
		return sf_fail(err, "cannot take a question: %m");
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (!find_job(connection, *(const uid_t *)asker, &job))
		sf_answer_write_failure(NOT_YOURS, &line);
	else
		survey(&job, &line);
	reply(connection, &line, 0);
	return 0;
}

static bool has_job(uid_t user)
{
	SF_FREE struct sf_names entries = { 0 };

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_read(entry->text, &job, NULL) == 0 && (job.uid == user || user == 0))
			return true;
	}
	return false;
}

static bool is_within_ration(uid_t user)
{
	static struct SF_VEC(struct asker {
		uid_t uid;
		double paid_until;
	}) askers;
	struct asker *asker = NULL;

	SF_EACH(one, askers)
		asker = one->uid == user || (!asker && one->paid_until < sf_now()) ? one : asker;
	if (!asker && !(asker = SF_PUSH(askers)))
		return false;
	if (asker->paid_until > sf_now() + (BURST - 1) * PAUSE)
		return false;
	*asker = (struct asker){ user, SF_MAX(asker->paid_until, sf_now()) + PAUSE };
	return true;
}

static void take_question(int listener)
{
	SF_CLOSE int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0)
		return;
	sf_child_work_for(peer.uid);
	if (!is_within_ration(peer.uid))
		refuse(connection, "you have asked too often; wait a few seconds");
	else if (!has_job(peer.uid))
		refuse(connection, NOT_YOURS);
	else if (sf_child_launch_on(connection, SF_POOL_ANSWERS, SF_SURVEY_SECONDS, answer, &peer.uid, NULL) < 0)
		refuse(connection, "it is busy with other questions");
}

static int listen_for_questions(void *data, struct sf_err *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = address.sun_path;
	SF_CLOSE int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	(void)data;
	prctl(PR_SET_NAME, "stepfence-why");
	SF_SET(address.sun_path, "%s", sf_in_run(SF_WHY_SOCKET).text);
	unlink(path);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 || chmod(path, 0666) < 0 ||
	    listen(listener, SOMAXCONN) < 0)
		return sf_fail(err, "cannot listen on %s: %m", path);
	/* If the run folder is lost, the watcher starts another listener. */
	while (sf_child_await(listener, QUIET_SECONDS) && access(path, F_OK) == 0)
		take_question(listener);
	return 0;
}

void sf_watch_questions(void)
{
	static struct sf_child *listener;
	static double due, quiet_until;
	struct sf_err err;

	if (sf_child_collect(&listener, 0, NULL, &err) == SF_CHILD_FAILED)
		sf_log_rarely(&quiet_until, "%s; the watcher starts another stepfence-why", err.text);
	if (listener || sf_now() < due)
		return;
	listener = sf_child_start(SF_POOL_LISTENER, SF_STILL_SECONDS, listen_for_questions, NULL, 0, NULL);
	due = sf_now() + 2;
}
