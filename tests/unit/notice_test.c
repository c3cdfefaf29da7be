/* The text of comments and verdicts. */
#include "tests/unit/support.h"

#include "lib/publish/verdict_text.h"
#include "lib/publish/verdicts.h"

#define SINCE 1798168447
#define HOME "stepfence: hung cause=nfs mount=/home server=nfs3 node=n1 since=2026-12-25T03:14:07Z"

static const struct sf_notice hang = {
	.cause = "nfs", .place = { "/home", "nfs3" }, .since = SINCE, .node = "n1", .seconds = SF_NOTICE_LASTS
};

/* Gives the new text, or "same". */
static const char *amended(const char *before, int64_t ended, struct sf_notice news)
{
	static struct sf_buf after;

	after.length = 0;
	return sf_verdict_text_amend(before, ended, &news, &after) ? after.data : "same";
}

static struct sf_notice hang_of(int64_t after, int64_t seconds)
{
	struct sf_notice notice = hang;

	notice.since += after;
	notice.seconds = seconds;
	notice.recovered = notice.since + seconds;
	return notice;
}

Test(notice, any_name_comes_back_as_it_went_in)
{
	for (int round = 0; round < 2000; round++) {
		char mount[] = "/a server=x; stepfence: hung %20 'b' \"c\" \\d", server[] = "fe80::1%ib0";
		struct sf_where where = { .public = true };
		SF_FREE struct sf_buf text = { 0 };
		struct sf_notice notice = hang;
		struct sf_comment_part part;

		mangle(mount);
		mangle(server);
		SF_SET(where.mount, "%s", mount);
		SF_SET(where.server, "%s", server);
		notice.place = sf_public_place_of(&where, &(struct sf_server){ 0 }, 0);
		sf_notice_add(&notice, &text);

		const char *rest = text.data;

		cr_assert(sf_comment_next(&rest, &part) && part.is_notice && !rest, "%s", text.data);
		cr_assert_str_eq(part.notice.place.mount, notice.place.mount);
		cr_assert_str_eq(part.notice.place.server, notice.place.server);
		cr_assert_not(strpbrk(text.data, "'\"\\\n|"), "%s", text.data);
	}
}

Test(notice, a_name_that_a_user_chose_is_left_out)
{
	const struct sf_where own = { .mount = "/tmp/secret", .server = "secret" };
	const struct sf_public_place place = sf_public_place_of(&own, &(struct sf_server){ 0 }, 0);

	cr_assert(!place.mount[0] && !place.server[0]);
}

Test(notice, a_comment_with_one_word_of_someone_else_is_not_ours)
{
	cr_assert(sf_comment_is_ours("") && sf_comment_is_ours(HOME) && sf_comment_is_ours(HOME "; " HOME " jobs=1,2"));
	cr_assert_not(sf_comment_is_ours(HOME " ticket=4"));
	cr_assert_not(sf_comment_is_ours(HOME "; ask Ann"));
	cr_assert_not(sf_comment_is_ours(HOME "; "));
	cr_assert_not(sf_comment_is_ours("rack 7; " HOME));
	cr_assert_not(sf_comment_is_ours("stepfence: is not installed here"));
}

Test(notice, a_job_that_came_later_is_listed_with_its_own_time)
{
	SF_FREE struct sf_buf list = { 0 };

	sf_notice_list_job((struct sf_listed_job){ 801, 4 }, &list);
	sf_notice_list_job((struct sf_listed_job){ 809, 10680 }, &list);
	cr_assert_str_eq(list.data, "801,809+10680");
	cr_assert(sf_comment_is_ours(HOME " jobs=801,809+10680"));

	const char *rest = list.data;

	cr_assert(sf_notice_next_job(&rest).id == 801 && sf_notice_next_job(&rest).later == 10680 && !rest);
}

Test(verdict, the_fault_follows_the_servers_answer_and_proof_that_comes_later_counts)
{
	struct sf_notice notice = hang;

	sf_notice_blame(&notice, SF_SERVER_CLIENT_AT_FAULT, true);
	cr_assert_str_eq(amended("", 0, notice), HOME " fault=node");
	sf_notice_blame(&notice, SF_SERVER_UNKNOWN, false);
	cr_assert_str_eq(amended("", 0, notice), HOME " fault=unknown");
	cr_assert_str_eq(amended(HOME " fault=node", 0, notice), "same");
	sf_notice_blame(&notice, SF_SERVER_SILENT, true);
	cr_assert_str_eq(amended(HOME " fault=unknown", 0, notice), HOME " fault=cluster");
}

static bool is_here(int64_t job, const char *node)
{
	return job && node;
}

Test(verdict, a_job_that_is_requeued_into_the_same_hang_gets_another)
{
	struct sf_job_trouble trouble = { 1, 7, .notice = hang };
	static struct sf_publication node;
	struct sf_config config;

	sf_config_defaults(&config);
	trouble.notice.since = sf_date() - 900;
	sf_verdicts_follow(&node, &(struct sf_job_troubles){ &trouble, 1 }, is_here, &config);
	node.verdicts.at->unsent = false;
	trouble.notice.since += 600;
	sf_verdicts_follow(&node, &(struct sf_job_troubles){ &trouble, 1 }, is_here, &config);
	cr_assert(node.verdicts.n == 2 && node.verdicts.at[0].unsent && node.verdicts.at[1].unsent);
	cr_assert(node.verdicts.at->trouble.notice.seconds == 599 && !node.verdicts.at->trouble.notice.recovered);
}

Test(verdict, it_opens_and_closes_and_keeps_other_text_in_its_place)
{
	cr_assert_str_eq(amended("", 0, hang), HOME " fault=cluster");
	cr_assert_str_eq(amended("a; b", 0, hang), "a; b; " HOME " fault=cluster");
	cr_assert_str_eq(amended("a; " HOME " fault=cluster; b", 0, hang_of(0, 600)),
			 "a; " HOME " seconds=600 recovered=2026-12-25T03:24:07Z fault=cluster; b");
}

Test(verdict, another_node_with_the_same_news_writes_nothing)
{
	struct sf_notice other = hang;

	SF_SET(other.node, "n2");
	other.since += 20;
	cr_assert_str_eq(amended(HOME " fault=cluster", 0, other), "same");
	cr_assert_str_eq(amended(strdupa(amended("", 0, hang_of(0, 600))), 0, hang_of(20, 610)), "same");
	assert_has(amended(strdupa(amended("", 0, hang_of(0, 600))), 0, hang_of(20, 900)), " seconds=920 ");
}

Test(verdict, it_stays_open_while_any_node_waits)
{
	struct sf_notice other = hang;

	SF_SET(other.node, "n2");
	assert_has(amended(HOME " seconds=180", 0, other), " node=n2 since=2026-12-25T03:14:07Z fault=");
	other.seconds = 180;
	cr_assert_str_eq(amended(HOME " fault=cluster", 0, other), "same");
}

Test(verdict, a_second_outage_is_a_second_notice)
{
	assert_has(amended(strdupa(amended("", 0, hang_of(0, 600))), 0, hang_of(900, 200)),
		   "seconds=600 recovered=2026-12-25T03:24:07Z fault=cluster; stepfence: hung ");
}

Test(verdict, a_job_loses_no_time_after_its_end)
{
	assert_has(amended(HOME, SINCE + 300, hang), " seconds=300 ");
	assert_has(amended("", SINCE + 300, hang_of(0, 900)), " seconds=300 ");
	cr_assert_str_eq(amended("", SINCE - 5, hang), "same");
}

Test(verdict, any_text_is_kept_or_understood)
{
	for (int round = 0; round < 3000; round++) {
		char before[] = "Ann's note; " HOME " seconds=600 fault=cluster; " HOME " jobs=801,809";
		const char *rest = before;

		mangle(before);

		const char *after = amended(before, 0, hang_of(9000, 60));

		for (struct sf_comment_part part; strcmp(after, "same") != 0 && sf_comment_next(&rest, &part);)
			cr_assert(part.is_notice || memmem(after, strlen(after), part.text, part.length), "%s", before);
	}
}
