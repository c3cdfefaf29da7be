#include "tests/unit/support.h"

#include "lib/config/config.h"

#include <ctype.h>

static char complaints[8192];
static struct sf_job_identity identity;

static void collect(const char *text)
{
	size_t used = strlen(complaints);

	sf_format(complaints + used, sizeof(complaints) - used, "%s\n", text);
}

static struct sf_config parse(const char *text)
{
	struct sf_config config;

	complaints[0] = '\0';
	sf_config_defaults(&config);
	sf_config_parse(&config, text, strlen(text), "f", SF_FROM_FILE,
			&(struct sf_config_query){ .identity = &identity, .complain = collect });
	sf_config_soften(&config);
	return config;
}

static void add_any_case(struct sf_buf *text, const char *word)
{
	for (; *word; word++)
		sf_buf_printf(text, "%c", pick(2) ? toupper(*word) : tolower(*word));
}

Test(config, defaults_are_the_documented_ones)
{
	struct sf_config config = parse("");

	cr_assert(config.limits.mode == SF_CAP_ENFORCE && config.limits.base == 4096 && config.limits.per_cpu == 512);
	cr_assert(config.limits.user_max == SF_UNSET && config.epilog_grace == SF_UNSET);
	cr_assert(config.watch_interval == 5 && config.finding_hold == 120 && config.stuck_grace == 60);
	cr_assert(config.node_action == SF_NODE_ACTION_AUTO && config.sysrq_w && !config.auto_resume);
	cr_assert_str_eq(config.report_dir, "/var/log/stepfence");
}

Test(config, a_bad_setting_is_named_and_spares_its_neighbours)
{
	static const char *const cases[][2] = {
		{ "PidBase=5", "f:2: unknown key \"PidBase\"" },
		{ "PidsBase=-5", "f:2: PidsBase=-5 is negative" },
		{ "PidsBase=99999999999999999999999", "is too large; the maximum is 4194304" },
		{ "PidsBase=4,096", "is not a whole number" },
		{ "PidsBase=4 096", "PidsBase=4 096 is not a whole number" },
		{ "PidsBase=", "PidsBase has no value" },
		{ "PidsBase 12", "has no \"=\" after it" },
		{ "CapMode=strict", "is not one of enforce, observe or off" },
		{ "SysrqW=maybe", "is neither yes nor no" },
		{ "StuckGrace=5ms", "is not a duration" },
		{ "WatchInterval=0", "is too small" },
		{ "ReportDir=logs", "is not an absolute path" },
		{ "NotifyProgram=/bin/mail root", "takes one path and no arguments" },
	};

	for (size_t i = 0; i < SF_LEN(cases); i++) {
		char text[256];

		SF_SET(text, "# site\nFanoutMin=\"9\" %s PidsPerCPU=7\nNodeAction=none\n", cases[i][0]);

		struct sf_config config = parse(text);

		assert_has(complaints, cases[i][1]);
		cr_assert_eq(config.problems, 1, "%s", complaints);
		cr_assert(config.limits.base == 4096 && config.limits.per_cpu == 7 &&
			  config.node_action == SF_NODE_ACTION_NONE);
		cr_assert_eq(config.limits.mode, SF_CAP_OBSERVE);
	}
}

Test(config, a_mistake_falls_on_the_gentle_side)
{
	cr_assert_eq(parse("CapMode=obsrve").limits.mode, SF_CAP_OBSERVE);
	cr_assert_eq(parse("CapMod=observe").limits.mode, SF_CAP_OBSERVE);
	cr_assert_eq(parse("CapMode=off\nPidsBase=x").limits.mode, SF_CAP_OFF);
	cr_assert_eq(parse("NodeAction=drian").node_action, SF_NODE_ACTION_DRAIN);
	cr_assert_not(parse("AutoResume=yes\nResumeCheckProgam=/bin/nhc").auto_resume);
	sf_identity_set(&identity, SF_SELECTOR_PARTITION, "gpu");
	cr_assert_eq(parse("PartitonName=gpu PidsBase=9").limits.base, 4096);
	assert_has(complaints, "so this line applies to no job");
	cr_assert_eq(parse("PartitionName=gpu Usr=bob PidsBase=9").limits.base, 4096);
	cr_assert_eq(parse("PidsBase=9 PartitionName=gpu").limits.base, 4096);
	parse("PartitionName=gpu NodeAction=none");
	assert_has(complaints, "NodeAction is a setting of the whole node");
	sf_identity_free(&identity);
}

Test(config, the_last_line_whose_selectors_all_match_wins)
{
	for (int round = 0; round < 2000; round++) {
		SF_FREE struct sf_buf text = { 0 };
		int64_t expected = 4096;

		for (enum sf_selector selector = 0; selector < SF_SELECTORS; selector++)
			sf_identity_set(&identity, selector, "a2");
		for (int line = 1; line <= 6; line++) {
			bool matches = true;

			for (enum sf_selector selector = 0; selector < SF_SELECTORS; selector++) {
				static const char *const lists[] = { "a2", "a1,a2", "\"a2\"", "a", "a22,b2" };
				unsigned list = pick(20);

				if (list >= SF_LEN(lists))
					continue;
				add_any_case(&text, sf_selector_keys[selector]);
				sf_buf_printf(&text, "=%s ", lists[list]);
				matches &= list < 3;
			}
			sf_buf_printf(&text, "PidsBase=%d\n", line);
			expected = matches ? line : expected;
		}
		cr_assert_eq(parse(text.data).limits.base, expected, "%s%s", text.data, complaints);
		cr_assert_str_empty(complaints);
	}
	sf_identity_free(&identity);
}

Test(config, any_web_of_includes_ends_and_a_circle_is_a_mistake, .init = scratch_begin, .fini = scratch_end)
{
	for (int round = 0; round < 200; round++) {
		unsigned next[5], seen = 0, at = 0;
		struct sf_config config;
		char name[16];

		for (unsigned i = 0; i < SF_LEN(next); i++) {
			next[i] = pick(SF_LEN(next) + 1);
			SF_SET(name, "%u.conf", i);
			put(name, "PidsBase=%u\ninclude %u.conf\n", i, next[i]);
		}
		put("5.conf", "PidsBase=5\n");
		put("stepfence.conf", "Include 0.conf\n");
		for (; at < 5 && !(seen >> at & 1); at = next[at])
			seen |= 1U << at;
		sf_config_load(&config, NULL);
		cr_assert_eq(config.problems, at != 5);
		cr_assert_eq(config.limits.mode, at == 5 ? SF_CAP_ENFORCE : SF_CAP_OBSERVE);
		if (at == 5)
			cr_assert_eq(config.limits.base, 5);
		else
			assert_has(config.first_problem.text, "includes itself");
	}
}

Test(config, durations)
{
	cr_assert_eq(parse("StuckGrace=90").stuck_grace, 90);
	cr_assert_eq(parse("StuckGrace=90s").stuck_grace, 90);
	cr_assert_eq(parse("StuckGrace=5M").stuck_grace, 300);
	cr_assert_eq(parse("StuckGrace = 5 min").stuck_grace, 300);
	cr_assert_eq(parse("StuckGrace=1h").stuck_grace, 3600);
}

Test(config, any_way_of_typing_reads_alike)
{
	static const char *const gaps[] = { "", " ", "\t", "\xc2\xa0" }, *quotes[] = { "", "\"", "'" };
	static const char *const ends[] = { "\n", "\r\n", " # a=b\n", "  ", "\n\n", " \\\n", "\r" };
	static const char *const pairs[][2] = { { "PidsBase", "77" },
						{ "CapMode", "observe" },
						{ "FindingHold", "3m" } };

	for (int round = 0; round < 2000; round++) {
		SF_FREE struct sf_buf text = { 0 };

		sf_buf_printf(&text, "%s", pick(2) ? "\xef\xbb\xbf" : "");
		for (size_t i = 0; i < SF_LEN(pairs); i++) {
			const char *quote = quotes[pick(3)];

			add_any_case(&text, pairs[i][0]);
			sf_buf_printf(&text, "%s=%s%s", gaps[pick(4)], gaps[pick(4)], quote);
			add_any_case(&text, pairs[i][1]);
			sf_buf_printf(&text, "%s%s", quote, ends[pick(SF_LEN(ends))]);
		}

		struct sf_config config = parse(text.data);

		cr_assert(!config.problems && config.limits.base == 77 && config.limits.mode == SF_CAP_OBSERVE &&
				  config.finding_hold == 180,
			  "%s\n%s", text.data, complaints);
	}
}

Test(config, damaged_text_leaves_every_value_in_range)
{
	for (int round = 0; round < 3000; round++) {
		char text[] = "PidsBase=4096 WatchInterval = \"5s\"\nReportDir='/a b' # c\nCapMode=off EpilogGrace=1h\n"
			      "NodeName=n[01-20],m User=a,b PidsBase=7\nInclude nowhere\n";

		mangle(text);

		struct sf_config config = parse(text);

		cr_assert(config.limits.base >= 0 && config.limits.base <= SF_PIDS_LIMIT && config.watch_interval >= 1);
		cr_assert(config.report_dir[0] == '/' && config.limits.mode <= SF_CAP_OFF);
	}
}

Test(config, the_plugstack_line_wins, .init = scratch_begin, .fini = scratch_end)
{
	struct sf_config config;

	put("stepfence.conf", "PidsBase=1 PidsPerCPU=2\n");
	put("run/plugstack", "pidsbase=3 ");
	sf_config_load(&config, NULL);
	cr_assert(config.limits.base == 3 && config.limits.per_cpu == 2);
}

Test(config, a_mistake_or_a_setting_that_only_watches_turns_killing_and_aborting_off)
{
	static const struct {
		const char *text;
		bool kills, aborts;
	} cases[] = {
		{ "", true, true },
		{ "FuseAction=Report", true, false },
		{ "NodeAction=none", false, false },
		{ "CapMode=off", false, true },
		{ "NodeAction=drain", true, true },
		{ "FuseActoin=abort", false, false },
	};

	for (size_t i = 0; i < SF_LEN(cases); i++) {
		struct sf_config config = parse(cases[i].text);

		cr_assert_eq(sf_config_may_kill(&config, &config.limits), cases[i].kills, "%s", cases[i].text);
		cr_assert_eq(sf_config_may_abort(&config), cases[i].aborts, "%s", cases[i].text);
	}
}
