/* The comparison of ranks, and the answers that carry them, on jobs that are written as a letter for each rank. */
#include "tests/unit/support.h"

#include "lib/ranks/answer.h"
#include "lib/ranks/groups.h"

static struct sf_ranks all;
static struct sf_comparison comparison;

static void forget(void)
{
	sf_comparison_free(&comparison);
	sf_ranks_free(&all);
}

TestSuite(compare, .fini = forget);

static const struct sf_rank kinds[128] = {
	['a'] = { .state = SF_RANK_SPINNING,
		  SF_PEER_WAIT_PROVEN,
		  true,
		  .frames = "progress\nMPI_Allreduce\nmain\n",
		  1,
		  11 },
	['A'] = { .state = SF_RANK_SPINNING,
		  SF_PEER_WAIT_PROVEN,
		  true,
		  .frames = "poll\nprogress\nMPI_Allreduce\nmain\n",
		  2,
		  11 },
	['r'] = { .state = SF_RANK_SPINNING, SF_PEER_WAIT_PROVEN, true, .frames = "MPI_Recv\nmain\n", 0, 12 },
	['s'] = { .state = SF_RANK_SPINNING, SF_PEER_WAIT_PROVEN, true, .frames = "MPI_Send\nmain\n", 0, 13 },
	['p'] = { .state = SF_RANK_SPINNING, SF_PEER_WAIT_LIKELY, true, .frames = "MPI_Test\nmain\n", 0, 14 },
	['c'] = { .state = SF_RANK_COMPUTING, .frames = "solve\nmain\n" },
	['d'] = { .state = SF_RANK_WAITING, .frames = "lock\nmain\n" },
	['z'] = { .state = SF_RANK_SLEEPING },
	['w'] = { .state = SF_RANK_WORKING },
	['B'] = { .state = SF_RANK_BLOCKED },
	['T'] = { .state = SF_RANK_STOPPED },
	['e'] = { .state = SF_RANK_ENDED },
	['K'] = { .state = SF_RANK_ENDED, .failed = true },
};

static void deliver(struct sf_ranks *of_node, size_t node)
{
	SF_FREE struct sf_buf line = { 0 };

	sf_answer_write(of_node, &line);
	sf_answer_read(line.data, line.length, node, &all);
	sf_ranks_free(of_node);
}

/* A space parts the nodes. '?' is a rank of a silent node, '!' of one that has failed, '-' one that is not there, and
 * 'u' one without a number. */
static void add_job(const char *job, enum sf_launcher launcher, int64_t step)
{
	struct sf_ranks of_node = { 0 };
	int64_t size = 0, number = 0;
	size_t node = 0;

	for (const char *at = job; *at; at++)
		size += *at != ' ';
	for (const char *at = job; at == job || at[-1]; at++) {
		struct sf_rank rank = kinds[*at == 'u' ? 'e' : (int)*at];

		if (node == all.nodes.n && SF_GROW(all.nodes))
			SF_SET(SF_LAST(all.nodes).name, "n%zu", node);
		if (*at && *at != ' ') {
			rank.world = (struct sf_world){ launcher, step, launcher ? size : 0 };
			rank.step = step;
			rank.number = *at == 'u' || !launcher ? SF_NO_NUMBER : number;
			rank.pid = *at == 'u' ? 0 : 100 + number;
			number++;
			if (!strchr("?!-", *at))
				sf_ranks_add(&of_node, &rank);
		} else if (at[-1] == '?' || at[-1] == '!') {
			all.nodes.at[node++].reply = at[-1] == '?' ? SF_REPLY_NONE : SF_REPLY_FAILED;
		} else {
			deliver(&of_node, node++);
		}
	}
}

static const char *suspects_in(int64_t step)
{
	static const char *const names[] = { "blocked", "stopped", "silent", "ended", "differs" };
	static char text[512];
	size_t used = 0;

	sf_comparison_free(&comparison);
	sf_ranks_compare(&all, step, &comparison);
	SF_SET(text, "%s", (const char *[]){ "none", "wait", "busy", "progress", "" }[comparison.outcome]);
	SF_EACH(suspect, comparison.suspects)
		if ((used = strlen(text)) < 400)
			sf_format(text + used, sizeof(text) - used, "%s%s %lld@%lld", used ? ", " : "",
				  names[suspect->suspicion], (long long)suspect->rank->number,
				  (long long)suspect->rank->node);
	return text;
}

Test(compare, the_ranks_that_the_rest_wait_for_are_named_and_no_culprit_is_guessed)
{
	static const char *const cases[][2] = {
		{ "aA aB aa", "blocked 3@1" },
		{ "aT aB ca", "blocked 3@1, stopped 1@0" },
		{ "cc cT", "stopped 3@1" },
		{ "aa ca aa", "differs 2@1" },
		{ "ac da aa", "differs 2@1, differs 1@0" },
		{ "az aa", "differs 1@0" },
		{ "a d", "differs 1@1" },
		{ "aA ar", "differs 3@1" },
		{ "aa rr as", "differs 5@2" },
		{ "aa Ka", "ended 2@1" },
		{ "aa ea", "ended 2@1" },
		{ "pp pe", "ended 3@1" },
		{ "zz zK", "ended 3@1" },
		{ "aa ca ea", "differs 2@1" },
		{ "aa ua aa", "ended 2@1" },
		{ "a - a", "ended 1@1" },
		{ "au ua", "ended -1@0, ended -1@1" },
		{ "aa ?? ca", "silent 2@1, silent 3@1" },
		{ "a ? ?", "silent -1@1, silent -1@2" },
		{ "?", "silent -1@0" },
		{ "w ?", "progress, silent 1@1" },
		{ "aa !!", "wait" },
		{ "aa ar !!", "wait" },
		{ "aA aa", "wait" },
		{ "aa rr", "wait" },
		{ "aa rs", "wait" },
		{ "dd dd", "wait" },
		{ "zz ee", "wait" },
		{ "r c", "busy" },
		{ "rc cc", "busy" },
		{ "pp pc", "busy" },
		{ "cc eK", "busy" },
		{ "wa aa", "progress" },
		{ "rw cT", "progress" },
	};

	for (size_t i = 0; i < SF_LEN(cases); i++) {
		add_job(cases[i][0], SF_LAUNCHER_SLURM, 0);
		cr_expect_str_eq(suspects_in(SF_ANY_STEP), cases[i][1], "%s: %s", cases[i][0],
				 suspects_in(SF_ANY_STEP));
		forget();
	}
}

Test(compare, steps_are_compared_apart_and_a_scripts_logging_hides_no_hang)
{
	add_job("w", SF_LAUNCHER_NONE, 99);
	add_job("aa aa", SF_LAUNCHER_SLURM, 0);
	cr_assert_str_eq(suspects_in(SF_ANY_STEP), "wait");
	add_job("T", SF_LAUNCHER_NONE, 98);
	cr_assert_str_eq(suspects_in(SF_ANY_STEP), "stopped -1@0");
	add_job("ww ww", SF_LAUNCHER_SLURM, 1);
	cr_assert_str_eq(suspects_in(SF_ANY_STEP), "progress");
	add_job("aa aT", SF_LAUNCHER_SLURM, 2);
	add_job("ee eK", SF_LAUNCHER_SLURM, 3);
	cr_assert_str_eq(suspects_in(SF_ANY_STEP), "stopped 3@1");
	cr_assert_eq(comparison.other_worlds, 2);
	cr_assert_str_eq(suspects_in(1), "progress");
	cr_assert_str_eq(suspects_in(3), "none");
}

Test(compare, a_launchers_daemon_is_no_rank_and_shows_where_its_ranks_have_gone)
{
	add_job("- d -", SF_LAUNCHER_SLURM, 0);
	add_job("a - a", SF_LAUNCHER_HYDRA, 0);
	cr_assert_str_eq(suspects_in(SF_ANY_STEP), "ended 1@1");
}

Test(compare, ranks_in_one_call_are_one_group_whatever_the_library_does_inside)
{
	SF_AUTO(sf_rank_groups_free) struct sf_rank_groups groups = { 0 };
	SF_FREE struct sf_buf numbers = { 0 };

	add_job("Aa ac Aa", SF_LAUNCHER_SLURM, 0);
	suspects_in(SF_ANY_STEP);
	sf_rank_groups_of(&comparison, &groups);
	cr_assert_eq(groups.list.n, 2);
	cr_assert_str_eq(groups.list.at[0].frames, "solve\nmain\n");
	cr_assert_str_eq(groups.list.at[1].frames, "progress\nMPI_Allreduce\nmain\n");
	sf_rank_group_numbers(&groups.list.at[1], &numbers);
	cr_assert_str_eq(numbers.data, "0-2,4-5");
	cr_assert_str_eq(sf_frames_in_common("xmain\n", "main\n"), "");
}

Test(compare, the_answer_for_64_ranks_that_all_differ_fits_into_16_kib_and_keeps_every_rank)
{
	SF_AUTO(sf_ranks_free) struct sf_ranks ranks = { 0 };
	SF_FREE struct sf_buf line = { 0 };

	for (int i = 0; i < 64; i++) {
		SF_FREE struct sf_buf frames = { 0 };
		struct sf_rank_remark remark = { "is stuck" };

		SF_SET(remark.file, "/%0400d", i);
		for (int depth = 0; depth < 80; depth++)
			sf_buf_printf(&frames, "%090u\n", pick(1000000));
		sf_ranks_add(&ranks, &(struct sf_rank){ { SF_LAUNCHER_OPEN_MPI, 4000000000, 64 },
							0,
							i,
							4000000 + i,
							.state = SF_RANK_BLOCKED,
							.frames = sf_ranks_keep_frames(&ranks, &frames),
							.remark = sf_ranks_keep(&ranks, &remark, sizeof(remark)) });
	}
	sf_answer_write(&ranks, &line);
	cr_assert_leq(line.length, 16384);
	cr_assert(SF_GROW(all.nodes));
	sf_answer_read(line.data, line.length, 0, &all);
	cr_assert(all.list.n == 64 && all.list.at->remark && *all.list.at->frames);
}

Test(compare, a_forged_answer_gives_plain_text_and_a_bounded_result)
{
	static const char forged[] =
		"{\"format\":1,\"note\":\"\\u001b[2J\",\"sets\":[{\"frames\":[\"a\\nb\\u001b\",7],\"by\":\"slurm\",\"size\":99999999999,\"call\":-9,"
		"\"state\":\"waiting\",\"wait\":\"proven\",\"name\":\"\\u009b\",\"remark\":{\"file\":\"\\r\"},\"ranks\":[5,1,5,2,-7,3,88888888888,-4,9]}]}";

	for (int i = 0; i < 2000; i++) {
		SF_AUTO(sf_rank_groups_free) struct sf_rank_groups groups = { 0 };
		char text[sizeof(forged) + 64];

		SF_SET(text, "%s", forged);
		if (i)
			mangle(text);
		cr_assert(SF_GROW(all.nodes));
		sf_answer_read(text, strlen(text), 0, &all);
		cr_assert(i || (all.list.n == 4 && strcmp(all.list.at->frames, "a?b?\n\n") == 0 &&
				strcmp(all.list.at->remark->file, "?") == 0));
		cr_assert(!strchr(all.nodes.at->note, '\033'));
		suspects_in(SF_ANY_STEP);
		sf_rank_groups_of(&comparison, &groups);
		cr_assert_leq(comparison.count, SF_MOST_RANKS_OF_NODE + 10);
		forget();
	}
}
