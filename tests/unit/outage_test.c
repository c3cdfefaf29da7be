/* Hung mounts, the record of reboots, and the way from reasons back to outages. */
#include "tests/unit/support.h"

#include "cli/cluster/outages.h"
#include "lib/base/log.h"
#include "lib/evidence/hung_mount.h"
#include "lib/evidence/verdict.h"
#include "lib/incident/reboot.h"
#include "lib/incident/report.h"

#define HOLD 120

static struct sf_hung_mount mount;
static double now = 1000;

static void suspect(const char *cause, const char *type)
{
	mount = (struct sf_hung_mount){ .blocked = { .diagnosis.cause = sf_cause_named(cause), .where.public = true } };
	SF_SET(mount.blocked.where.type, "%s", type);
}

static struct sf_hung_reading waiting(enum sf_server_answer answer)
{
	return (struct sf_hung_reading){ .threads = 1,
					 .waiting_at = now,
					 .direct = true,
					 .server = { answer, .certain = answer == SF_SERVER_SILENT,
						     .named.since = now } };
}

/* Looks every 15 s for that long, and returns the first turn. */
static enum sf_hung_change keep_looking(const struct sf_hung_reading *look, double seconds)
{
	enum sf_hung_change turn = SF_HUNG_STAYS;

	for (double end = now + seconds; turn == SF_HUNG_STAYS && now < end;)
		turn = sf_hung_mount_judge(&mount, look, now += 15, HOLD);
	mount.number += turn == SF_HUNG_OPENS;
	return turn;
}

Test(mount, one_thread_on_a_silent_server_is_enough_and_only_an_answer_ends_it)
{
	struct sf_hung_reading look = waiting(SF_SERVER_SILENT);

	suspect("nfs", "nfs4");
	cr_assert_eq(keep_looking(&look, HOLD), SF_HUNG_STAYS);
	cr_assert_eq(keep_looking(&look, 15), SF_HUNG_OPENS);
	cr_assert(sf_hung_mount_is_sites(&mount));
	look.threads = 0;
	cr_assert_eq(keep_looking(&look, 3600), SF_HUNG_STAYS);
	look.server = waiting(SF_SERVER_UNKNOWN).server;
	cr_assert_eq(keep_looking(&look, 15), SF_HUNG_ENDS);
	look = waiting(SF_SERVER_WORKING);
	cr_assert_eq(keep_looking(&look, 15), SF_HUNG_ENDS);
}

Test(mount, a_server_that_answers_once_a_minute_is_slow)
{
	struct sf_hung_reading look = waiting(SF_SERVER_SILENT);

	suspect("nfs", "nfs");
	for (int minute = 0; minute < 60; minute++) {
		cr_assert_eq(keep_looking(&look, 60), SF_HUNG_STAYS);
		look.server.named.since = now;
	}
}

Test(mount, without_proof_only_a_long_wait_of_two_users_drains)
{
	struct sf_hung_reading look = waiting(SF_SERVER_UNKNOWN);

	suspect("nfs", "nfs");
	cr_assert_eq(keep_looking(&look, 2 * HOLD), SF_HUNG_OPENS);
	assert_has(sf_hung_mount_evidence(&mount).text, "it is not proven that the server is at fault");
	cr_assert(keep_looking(&look, 20 * HOLD) == SF_HUNG_STAYS && !sf_hung_mount_is_sites(&mount));
	look.second_user_at = now;
	cr_assert(keep_looking(&look, 5 * HOLD - 15) == SF_HUNG_STAYS && !sf_hung_mount_is_sites(&mount));
	cr_assert(keep_looking(&look, 15) == SF_HUNG_STAYS && sf_hung_mount_is_sites(&mount));
	mount.blocked.where.public = false;
	cr_assert_not(sf_hung_mount_is_sites(&mount));
}

Test(mount, what_a_user_can_cause_or_the_counters_do_not_prove_is_only_reported)
{
	struct sf_hung_reading look = waiting(SF_SERVER_SILENT);

	suspect("nfs", "nfs");
	look.direct = false;
	cr_assert(keep_looking(&look, 2 * HOLD) == SF_HUNG_OPENS && !sf_hung_mount_is_sites(&mount));
	look = waiting(SF_SERVER_SILENT);
	suspect("nfs", "nfs");
	mount.blocked.where.public = false;
	cr_assert(keep_looking(&look, 2 * HOLD) == SF_HUNG_OPENS && !sf_hung_mount_is_sites(&mount));
	suspect("block", "squashfs");
	SF_SET(mount.blocked.where.device, "/dev/loop3");
	cr_assert(keep_looking(&look, 2 * HOLD) == SF_HUNG_OPENS && !sf_hung_mount_is_sites(&mount));
	suspect("gpfs", "gpfs");
	look.server = (struct sf_server){ 0 };
	look.moved_at = now;
	cr_assert_eq(keep_looking(&look, HOLD - 15), SF_HUNG_STAYS);
	cr_assert(keep_looking(&look, 15) == SF_HUNG_OPENS && !sf_hung_mount_is_sites(&mount));
	look.moved_at = now + 1;
	cr_assert_eq(keep_looking(&look, 15), SF_HUNG_ENDS);
}

Test(mount, a_reading_that_has_failed_proves_nothing)
{
	struct sf_hung_reading look = waiting(SF_SERVER_SILENT);

	suspect("nfs", "nfs");
	look.server.read_at = now;
	keep_looking(&look, 3 * HOLD);
	cr_assert_not(sf_hung_mount_is_sites(&mount));
}

Test(mount, proof_that_comes_after_the_finding_counts)
{
	struct sf_hung_reading look = waiting(SF_SERVER_SILENT);

	suspect("nfs", "nfs");
	look.direct = false;
	cr_assert_eq(keep_looking(&look, 2 * HOLD), SF_HUNG_OPENS);
	look.direct = true;
	cr_assert(keep_looking(&look, 2 * HOLD) == SF_HUNG_STAYS && sf_hung_mount_is_sites(&mount));
}

Test(mount, a_job_that_gives_up_has_stopped_waiting_and_its_next_wait_begins_afresh)
{
	struct sf_hung_job job = { 0 };

	sf_hung_job_follow(&job, 1000, 1200);
	sf_hung_job_follow(&job, 0, 1220);
	sf_hung_job_follow(&job, 1222, 1225);
	cr_assert(job.since == 1000 && !job.has_stopped_waiting);
	sf_hung_job_follow(&job, 0, 1260);
	cr_assert(job.has_stopped_waiting && job.seen == 1225);
	sf_hung_job_follow(&job, 1900, 1910);
	cr_assert(job.since == 1900 && !job.has_stopped_waiting);
}

static struct sf_incident incident;

static struct sf_reason_parts parts_of_incident(const char *earlier)
{
	static struct sf_config config;
	struct sf_reason_parts parts;
	char reason[SF_REASON_SIZE];

	SF_SET(incident.state.id, "20261225T031407-812");
	SF_SET(incident.state.step, "batch");
	SF_SET(incident.drain.earlier, "%s", earlier);
	incident.state.job = 812;
	incident.evidence.taken = true;
	sf_incident_sum_up(&incident);
	sf_reason_compose(&incident.state, &incident.drain, &config, false, reason);
	sf_reason_parse(reason, &parts);
	return parts;
}

Test(outage, a_reason_gives_back_what_went_into_it)
{
	incident.evidence.where = (struct sf_where){ .mount = "/my home", .server = "nfs3", .public = true };
	SF_EACH_CAUSE(cause) {
		incident.evidence.diagnosis.cause = cause;
		cr_assert_str_eq(parts_of_incident("").cause, cause->name);
	}
	incident.evidence.diagnosis.cause = sf_cause_named("nfs");

	struct sf_reason_parts parts = parts_of_incident("disk on /x server=y xid=3 job=4");

	cr_assert(parts.kind == SF_REASON_KIND_STUCK && parts.opened == 1798168447 && !parts.place.xid);
	cr_assert(parts.job_count == 1 && parts.jobs[0] == 812);
	cr_assert(!strcmp(parts.place.mount, "/my home") && !strcmp(parts.place.server, "nfs3"));
	incident.drain.reboot = SF_REBOOT_FAILED;
	cr_assert(parts_of_incident("").reboot_failed && !incident.state.users_place);
	incident.evidence.where.public = false;
	cr_assert(parts_of_incident("").kind && incident.state.users_place);
	cr_assert(!parts_of_incident("").place.mount[0] && !parts_of_incident("").place.server[0]);
}

Test(outage, a_name_that_looks_like_a_key_stays_a_name)
{
	static const char *const names[] = { "/a server=x", "/a jobs=1 report=b", "/a; was: x", "/100%20", "/a : b" };

	incident.evidence.diagnosis.cause = sf_cause_named("nfs");
	for (size_t i = 0; i < SF_LEN(names); i++) {
		incident.evidence.where = (struct sf_where){ .public = true };
		SF_SET(incident.evidence.where.mount, "%s", names[i]);

		struct sf_reason_parts parts = parts_of_incident("");

		cr_assert_str_eq(parts.place.mount, names[i]);
		cr_assert(!parts.place.server[0] && parts.jobs[0] == 812 && !strcmp(parts.report, incident.state.id));
	}
}

Test(outage, nobody_is_told_to_resume_a_node_that_failed_its_check)
{
	struct sf_slurm_record node = {
		"n1", "Kill task failed:OK job=8.0 cleared after 1h; cause was nvidia resume=refused report=x",
		.began = 1
	};
	SF_FREE struct sf_outages found = { 0 };

	cr_assert(
		sf_outages_find(&(struct sf_slurm_records){ &node, 1, 1 }, (struct sf_outage_period){ 0, 9 }, &found));
	cr_assert_eq(found.at->stage, SF_STAGE_REFUSED);
}

Test(outage, a_reason_that_is_cut_names_no_wrong_job)
{
	incident.trigger = SF_TRIGGER_HUNG;
	incident.evidence.where.public = true;
	for (int round = 0; round < 300; round++) {
		char earlier[200] = "";

		memset(earlier, 'e', pick(sizeof(earlier)));
		SF_SET(incident.evidence.where.mount, "/%0*d", (int)pick(100), 0);
		for (int i = 0; i < 17; i++)
			sprintf(incident.hung_mount.jobs + 9 * (size_t)i, "12345678%s", i < 16 ? "," : "");

		struct sf_reason_parts parts = parts_of_incident(earlier);

		cr_assert(parts.kind == SF_REASON_KIND_HUNG && parts.job_count);
		for (size_t i = 0; i < parts.job_count; i++)
			cr_assert(parts.jobs[i] == 12345678 || parts.jobs[i] == 812);
	}
}

Test(outage, any_text_can_be_parsed)
{
	for (int round = 0; round < 3000; round++) {
		char text[] =
			"Hung mount:NFS on /home server=nfs3 xid=79 cause=nfs jobs=801,809 report=20261225T030102-801; was: x";
		struct sf_reason_parts parts;

		mangle(text + pick(12));
		sf_reason_parse(text, &parts);
		cr_assert_str_eq(sf_plain(strdupa(parts.place.mount)), parts.place.mount);
		cr_assert(!parts.kind || sf_cause_named(parts.cause) != &sf_cause_other ||
			  !strcmp(parts.cause, "other") || !strcmp(parts.cause, "gpu"));
	}
}

Test(outage, slurms_own_reason_between_two_of_ours_is_one_outage)
{
	struct sf_slurm_record all[] = {
		{ "n1", "Kill task failed:OK job=8.0 cleared after 1h; cause was nfs report=x", .began = 3700,
		  .ended = 7300 },
		{ "n1", "Kill task failed:UNK job=8.0 taking evidence report=x", .began = 90, .ended = 100 },
		{ "n1", "Kill task failed", .began = 100, .ended = 105 },
		{ "n1", "Kill task failed:NFS job=9.0 1 task in a on /home server=nfs3 report=x", .began = 105,
		  .ended = 3700 },
		{ "n1", "bad DIMM", .began = 7300, .ended = 8000 },
		{ "n1", "Kill task failed:GPU job=7.0 1 task in a cause=nvidia xid=79 report=x", .began = 8000 },
		{ "n2", "Kill task failed:GPU job=7.0 1 task in a report=x : reboot issued : reboot timed out",
		  .began = 8000 },
		{ "n3", "Kill task failed (JobId=5 StepId=0)", .began = 8000 },
	};
	SF_FREE struct sf_outages found = { 0 };
	struct sf_entry entry;

	cr_assert(sf_outages_find(&(struct sf_slurm_records){ all, SF_LEN(all), 0 },
				  (struct sf_outage_period){ 100, 9000 }, &found));
	cr_assert_eq(found.n, 4);
	cr_assert(found.at[0].seconds == 7200 && !found.at[0].open && found.at[1].open && found.at[1].seconds == 1000);
	cr_assert(sf_outage_names_job(found.at, 8) && sf_outage_names_job(found.at, 9) &&
		  sf_outage_names_job(&found.at[3], 5));
	cr_assert_str_eq(found.at[0].parts.place.server, "nfs3");
	sf_outage_to_entry(&found.at[1], &entry);
	cr_assert(!strcmp(entry.cause, "nvidia") && !strcmp(entry.place, "Xid 79"));
	cr_assert(!strcmp(sf_outage_cause(&found.at[2]), "gpu") && found.at[2].stage == SF_STAGE_REBOOT_FAILED);
	cr_assert_str_eq(sf_outage_cause(&found.at[3]), "unexplained");
}

Test(outage, a_node_that_slurm_refuses_after_a_reboot_is_still_listed)
{
	struct sf_slurm_record all[] = {
		{ "n1", "gres/gpu count reported lower than configured (3 < 4)", .invalid_after_reboot = true,
		  .began = 900 },
		{ "n2", "Low RealMemory", .began = 900 },
	};
	SF_FREE struct sf_outages found = { 0 };

	cr_assert(sf_outages_find(&(struct sf_slurm_records){ all, SF_LEN(all), 0 },
				  (struct sf_outage_period){ 100, 9000 }, &found));
	cr_assert(found.n == 1 && found.at[0].open);
	cr_assert_eq(found.at->stage, SF_STAGE_INVALID);
}

Test(reboot, every_cause_that_can_down_a_node_can_be_listed)
{
	struct sf_config config;
	struct sf_err err;

	sf_config_defaults(&config);
	SF_EACH_CAUSE(cause) {
		cr_assert_not(sf_config_reboots_for(&config, cause->name));
		cr_assert_eq(sf_config_set(&config, "RebootCauses", cause->name, SF_FROM_FILE, NULL) < 0,
			     cause->never_down != NULL);
		cr_assert_eq(sf_config_reboots_for(&config, cause->name), !cause->never_down);
	}
	cr_assert_eq(sf_config_set(&config, "RebootCauses", "NFS, LocalFS", SF_FROM_FILE, NULL), 0);
	cr_assert_eq(sf_config_set(&config, "RebootCauses", "block,nvida", SF_FROM_FILE, &err), -1);
	assert_has(err.text, "\"nvida\"");
	cr_assert(sf_config_reboots_for(&config, "localfs") && !sf_config_reboots_for(&config, "block"));
}

Test(reboot, a_folder_in_memory_is_no_place_for_the_record)
{
	struct sf_err err;

	cr_assert_eq(sf_reboot_check_dir("/dev/shm", &err), -1);
	assert_has(err.text, "a reboot could lose the reports");
}

static struct sf_buf logged;

static void keep_line(int priority, const char *line)
{
	(void)priority;
	sf_buf_printf(&logged, "%s\n", line);
}

Test(outage, syslog_gets_each_row_and_no_name_that_a_user_chose)
{
	const struct sf_where own = { .mount = "/tmp/secret", .source = "secret@host:", .file = "/tmp/secret/file" };
	struct sf_wait wait = { own, .n = 1,
				.holders = { { "inode", .pid = 7, .name = "secret", .where = own,
					       .diagnosis.cause = sf_cause_named("fuse") } } };
	struct sf_group group = { .state = 'D',
				  .name = "secret",
				  .count = 1,
				  .wait = &wait,
				  .frames = (char *)"fuse_flush\n",
				  .diagnosis.cause = sf_cause_named("fuse") };
	struct sf_blocked_place blocked = { group.diagnosis, own, .threads = 1 };

	incident.evidence = (struct sf_evidence){ .diagnosis = group.diagnosis,
						  .where = own,
						  .waiting = 1,
						  .groups = { &group, 1, 1 },
						  .blocked_places = { &blocked, 1, 1 },
						  .job = { true, .shape = "8 secret" } };
	parts_of_incident("");
	sf_log_use(keep_line);
	sf_report_log(&incident);
	sf_report_log_verdict(&incident);
	assert_has(logged.data, "report 20261225T031407-812 on : HELD BY    a process (pid 7");
	assert_has(logged.data, "report 20261225T031407-812 on : ACTION");
	cr_assert_not(strstr(logged.data, "secret"), "%s", logged.data);
}
