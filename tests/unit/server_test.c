/* Counters written after the kernel's and Lustre's formats, for what the lab cannot make. */
#include "tests/unit/judging.h"

#include "lib/evidence/verdict.h"

#include <netinet/in.h>

TestSuite(server, .init = scratch_begin, .fini = scratch_end);

static const struct sf_where home = { .mount = "/my home", .type = "nfs4", .server = "nfs3", .number = "0:45" };

/* lines follow the heading of the mount, and read counts the bytes that READ has received. */
static void put_mountstats(const char *lines, int read, int leases)
{
	put("proc/self/mountinfo", "5 1 0:45 / /home rw - nfs nfs3:/home rw,vers=3,proto=tcp,addr=192.0.2.3\n");
	put("proc/self/mountstats",
	    "device nfs3:x\\040mounted\\040on\\040/my\\040home mounted on /tmp/x with fstype fuse\n"
	    "device nfs30:/apps mounted on /apps with fstype nfs4 statvers=1.1\n\txprt:\ttcp 1 0 1 0 3 900 900 0\n"
	    "\t READ: 9 9 0 9 %d 0 0 0\n"
	    "device nfs3:/home mounted on /my\\040home with fstype nfs4 statvers=1.1\n%s\tper-op statistics\n"
	    "\t READ: 5 5 0 900 %d 0 0 0\n\t SEQUENCE: 5 5 0 900 %d 0 0 0\n",
	    leases, lines, read, leases);
}

static void put_queue(int number, int length)
{
	char name[SF_PATH];

	SF_SET(name, "sys/kernel/sunrpc/xprt-switches/switch-0/xprt-%d-tcp/dstaddr", number);
	put(name, "192.0.2.%d\n", 3 + number);
	SF_SET(name, "sys/kernel/sunrpc/xprt-switches/switch-0/xprt-%d-tcp/xprt_info", number);
	put(name, "last_used=1\ntasks_queuelen=%d\ndst_port=2049\n", length);
}

static struct sf_line advice_for(const struct sf_where *where)
{
	return sf_verdict_blocked_advice(
		&(struct sf_blocked_place){ { sf_cause_of_mount(where->type) }, *where, server });
}

#define ONE_CONNECTION "\txprt:\ttcp 700 0 1 0 0 79 48 0\n"

Test(server, nfs_is_silent_if_requests_wait_and_it_takes_no_connection)
{
	put_mountstats("\txprt:\ttcp 1 0 1 0 50 79 48 0\n\txprt:\trdma 0 0 1 0 400 9 9 0\n", 1, 1);
	cr_assert_eq(judged(&home), SF_SERVER_SILENT);
	cr_assert_str_eq(server.text, "nfs3 has answered none of this node's 31 requests in 50s.");
	cr_assert(server.certain && !server.undecided);

	/* The jobs have been killed. */
	put_queue(0, 0);
	cr_assert(judged(&home) == SF_SERVER_SILENT && server.certain);
	ping_result = SF_YES;
	cr_assert(judged(&home) != SF_SERVER_SILENT && !server.certain);
}

Test(server, a_lease_is_no_work_and_a_short_wait_decides_nothing)
{
	ping_result = SF_YES;
	put_queue(0, 3);
	put_mountstats(ONE_CONNECTION, 1, 1);
	begin_series(&home);
	put_mountstats(ONE_CONNECTION, 1, 2);
	cr_assert(end_series() == SF_SERVER_ANSWERING && server.certain && server.undecided);
	let_pass(40);
	cr_assert(judged(&home) == SF_SERVER_ANSWERING && !server.undecided);
	assert_has(advice_for(&home).text, "A reboot will not help");

	begin_series(&home);
	put_mountstats(ONE_CONNECTION, 2, 2);
	cr_assert(end_series() == SF_SERVER_WORKING && !server.certain && server.waiting == 3);
	cr_assert_eq(judged(&home), SF_SERVER_ANSWERING);
	series.patience = 30;
	cr_assert_eq(judged(&home), SF_SERVER_WORKING);
	let_pass(30);
	cr_assert_eq(judged(&home), SF_SERVER_ANSWERING);
}

Test(server, requests_that_were_killed_or_lost_prove_nothing)
{
	ping_result = SF_YES;
	put_mountstats("\txprt:\ttcp 700 0 1 0 25 79 48 31\n", 1, 1);
	cr_assert_eq(judged(&home), SF_SERVER_CLIENT_AT_FAULT);
	assert_has(advice_for(&home).text, "nfs3 answers, so this client is stuck. If nothing moves, reboot the node.");
	put_mountstats("\txprt:\ttcp 700 0 1 0 25 79 48 0\n", 1, 1);
	cr_assert(judged(&home) == SF_SERVER_ANSWERING && !server.certain);
	put_queue(0, 0);
	cr_assert_eq(judged(&home), SF_SERVER_CLIENT_AT_FAULT);
}

Test(server, counters_that_cannot_be_read_are_unknown)
{
	put_mountstats(ONE_CONNECTION, 1, 1);
	cr_assert(judged(&home) == SF_SERVER_SILENT && server.certain);
	put("proc/self/mountstats", "\n");
	cr_assert(judged(&home) == SF_SERVER_UNKNOWN && !server.certain);
}

Test(server, a_client_that_may_be_innocent_is_never_blamed)
{
	static const char *const third_parties[] = { "\tnfsv4:\tbm0=0x1,pnfs=LAYOUT_FLEX_FILES\n",
						     "\topts:\trw,vers=4.2,sec=krb5p\n" };
	char lines[256];

	ping_result = SF_YES;
	put_queue(0, 0);
	for (size_t i = 0; i < SF_LEN(third_parties); i++) {
		SF_SET(lines, "%s\txprt:\ttcp 700 0 1 0 25 9 9 0\n", third_parties[i]);
		put_mountstats(lines, 1, 1);
		cr_assert_eq(judged(&home), SF_SERVER_UNKNOWN);
	}
	put_mountstats("\txprt:\ttcp 700 0 1 0 25 9 9 0\n", 1, 1);
	for (series.excuse = sf_cause_named("nfs")->excuses; series.excuse->name; series.excuse++) {
		cr_assert(judged(&home) != SF_SERVER_CLIENT_AT_FAULT && !server.certain);
		cr_assert_null(strstr(advice_for(&home).text, "reboot the node"));
	}
}

Test(server, a_server_that_keeps_asking_for_patience_is_recovering)
{
	put_queue(0, 1);
	put_mountstats("\tevents:\t0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 7 0 0\n" ONE_CONNECTION, 1, 1);
	begin_series(&home);
	put_mountstats("\tevents:\t0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 8 0 0\n" ONE_CONNECTION, 2, 1);
	cr_assert(end_series() == SF_SERVER_RECOVERING && !server.certain);
}

Test(server, one_dead_connection_to_another_address_is_found_beside_a_busy_one)
{
	ping_result = SF_YES;
	put_queue(0, 2);
	put_queue(1, 1);
	put_mountstats(ONE_CONNECTION "\txprt:\ttcp 701 0 1 0 0 9 8 0\n", 1, 1);
	begin_series(&home);
	put_mountstats("\txprt:\ttcp 700 0 1 0 0 99 97 0\n\txprt:\ttcp 701 0 1 0 0 9 8 0\n", 2, 1);
	cr_assert(end_series() == SF_SERVER_ANSWERING && server.certain && server.waiting == 1);

	/* Once that connection is down, it holds nothing up unless the kernel is trying to make it again. */
	unlink(scratch("sys/kernel/sunrpc/xprt-switches/switch-0/xprt-1-tcp/xprt_info"));
	for (int wanted = 0; wanted < 2; wanted++) {
		put("sys/kernel/sunrpc/xprt-switches/switch-0/xprt-1-tcp/xprt_state", "state=%s   BOUND\n",
		    wanted ? "LOCKED  CONNECTING" : "");
		put_mountstats("\txprt:\ttcp 700 0 1 0 0 199 197 0\n\txprt:\ttcp 0 0 1 0 0 9 8 0\n", 3, 1);
		begin_series(&home);
		put_mountstats("\txprt:\ttcp 700 0 1 0 0 299 297 0\n\txprt:\ttcp 0 0 1 0 0 9 8 0\n", 4, 1);
		cr_assert_eq(end_series(), wanted ? SF_SERVER_ANSWERING : SF_SERVER_WORKING);
		server = (struct sf_server){ 0 };
	}
}

Test(server, an_idle_connection_of_lockd_hides_no_request_of_one_that_is_down)
{
	ping_result = SF_YES;
	put_queue(0, 0);
	put("sys/kernel/sunrpc/xprt-switches/switch-1/xprt-1-tcp/dstaddr", "192.0.2.3\n");
	put("sys/kernel/sunrpc/xprt-switches/switch-1/xprt-1-tcp/xprt_state", "state=LOCKED  CONNECTING   BOUND\n");
	put_mountstats("\txprt:\ttcp 700 0 1 0 25 79 48 0\n", 1, 1);
	cr_assert(judged(&home) == SF_SERVER_ANSWERING && server.waiting == 31, "%s", server.text);
}

/* Returns a socket on the loopback, and puts its port among the mount's options. */
static int bind_mounts_port(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	cr_assert(bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	put("proc/self/mountinfo", "5 1 0:45 / /home rw - nfs nfs3:/home rw,vers=3,proto=tcp,port=%d,addr=127.0.0.1\n",
	    ntohs(address.sin_port));
	return fd;
}

Test(server, a_ping_tells_a_refused_connection_from_one_that_gets_no_answer)
{
	SF_CLOSE int listener = bind_mounts_port();

	cr_assert_eq(sf_cause_named("nfs")->ping(&home), SF_NO);
	cr_assert_eq(listen(listener, 1), 0);
	cr_assert_eq(sf_cause_named("nfs")->ping(&home), SF_UNKNOWN);
}

Test(server, a_users_socket_to_the_servers_port_is_not_the_mounts)
{
	SF_CLOSE int listener = bind_mounts_port(), client = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address = { 0 };

	getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	cr_assert(geteuid() != 0 || (fchown(client, 7, 7) == 0 && fchown(listener, 7, 7) == 0));
	cr_assert(listen(listener, 1) == 0 && connect(client, (struct sockaddr *)&address, sizeof(address)) == 0);

	struct sf_tcp_peer peer = { "127.0.0.1", ntohs(address.sin_port), ntohs(address.sin_port) };
	const int64_t all = sf_tcp_traffic(&peer).sockets;

	peer.roots_only = true;
	cr_assert_lt(sf_tcp_traffic(&peer).sockets, all);
}

static struct sf_tcp_peer bursty_peer;

static void read_uncounted_target(const struct sf_where *where, const char *log, struct sf_targets *targets)
{
	struct sf_target *target = sf_target_named(targets, "sshfs", 0);

	(void)where, (void)log;
	target->counts_none = true;
	target->waiting = 1;
	target->peer = bursty_peer;
}

Test(server, data_that_moves_between_two_series_is_work_where_the_kernel_counts_none)
{
	SF_CLOSE int listener = bind_mounts_port(), client = socket(AF_INET, SOCK_STREAM, 0);
	const struct sf_cause cause = { .read_targets = read_uncounted_target };
	struct sockaddr_in address = { 0 };
	static char burst[50000];

	getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	cr_assert(listen(listener, 1) == 0 && connect(client, (struct sockaddr *)&address, sizeof(address)) == 0);
	bursty_peer = (struct sf_tcp_peer){ "127.0.0.1", ntohs(address.sin_port), ntohs(address.sin_port) };

	SF_CLOSE int taker = accept(listener, NULL, NULL);

	for (int bursts = 0; bursts <= 2; bursts += 2) {
		for (int i = 0; i < bursts; i++)
			cr_assert(write(client, burst, sizeof(burst)) > 0 &&
				  recv(taker, burst, sizeof(burst), MSG_WAITALL) > 0);
		series = (struct sf_server_series){ &cause, &home, .log = "", .patience = 30 };
		sf_server_judge(&series, &server);
		cr_assert_eq(end_series(), bursts ? SF_SERVER_WORKING : SF_SERVER_UNKNOWN);
	}
}

Test(server, a_disk_is_silent_only_with_requests_in_flight)
{
	const struct sf_where disk = { .type = "xfs", .device = "/dev/sda", .number = "8:0" };

	put("sys/dev/block/8:0/stat", "  10 0 80 5   20 0 160 9   4 100 200 0 0 0 0 1 1\n");
	cr_assert_eq(judged(&disk), SF_SERVER_SILENT);
	cr_assert_str_eq(server.text, "/dev/sda has completed none of this node's 4 requests in 2s.");
	put("sys/dev/block/8:0/stat", "  10 0 80 5   20 0 160 9   0 100 200\n");
	cr_assert_eq(judged(&disk), SF_SERVER_UNKNOWN);
}

static const struct sf_where fs01 = { .type = "lustre", .source = "192.0.2.1@o2ib:/fs01/projects" };

static void put_target(const char *folder, const char *state, int seconds, const char *flags, int in_flight, int writes)
{
	char name[SF_PATH];

	SF_SET(name, "proc/fs/lustre/osc/%s/import", folder);
	put(name,
	    "import:\n    state: %s\n    import_flags: [ %s ]\n       current_connection: 192.0.2.5@o2ib\n       inflight: %d\n",
	    state, flags, in_flight);
	SF_SET(name, "proc/fs/lustre/osc/%s/state", folder);
	put(name, "current_state: %s\nstate_history:\n - [ 5, FULL ]\n - [ %lld, %s ]\n", state,
	    (long long)sf_date() - seconds, state);
	SF_SET(name, "sys/kernel/debug/lustre/osc/%s/stats", folder);
	put(name, "req_waittime %d samples\n", writes);
}

Test(server, lustre_is_judged_by_its_own_imports_or_else_by_its_log)
{
	series.log = "[9.0] Lustre: fs01-OST0003-osc-ffff: Connection to fs01-OST0003 (at 10.0.0.7@tcp1) was lost\n";
	cr_assert(judged(&fs01) == SF_SERVER_SILENT && strcmp(server.name, "fs01-OST0003 at 10.0.0.7@tcp1") == 0);
	put_target("fs01-OST0000-osc-ffff", "IDLE", 60, "pingable", 0, 0);
	put_target("fs01-OST0001-osc-ffff", "DISCONN", 60, "invalid, deactive", 0, 0);
	put_target("fs01-OST0002-osc-MDT0000", "CONNECTING", 60, "pingable", 0, 0);
	put_target("fs01-2-OST0000-osc-ffff", "CONNECTING", 60, "pingable", 0, 0);
	cr_assert_eq(judged(&fs01), SF_SERVER_UNKNOWN);
	let_pass(20);
	cr_assert_eq(judged(&fs01), SF_SERVER_CLIENT_AT_FAULT);
}

Test(server, each_state_of_a_lustre_target_has_its_own_answer)
{
	static const struct {
		const char *state;
		int seconds;
		enum sf_server_answer answer;
	} states[] = { { "CONNECTING", 0, SF_SERVER_UNKNOWN },      { "CONNECTING", 60, SF_SERVER_SILENT },
		       { "DISCONN", 60, SF_SERVER_SILENT },         { "EVICTED", 60, SF_SERVER_CLIENT_AT_FAULT },
		       { "REPLAY_WAIT", 60, SF_SERVER_RECOVERING }, { "RECOVER", 0, SF_SERVER_RECOVERING } };

	for (size_t i = 0; i < SF_LEN(states); i++) {
		put_target("fs01-OST0003-osc-ffff", states[i].state, states[i].seconds, "pingable", 1, 0);
		cr_assert_eq(judged(&fs01), states[i].answer, "%s", server.text);
		cr_assert_str_eq(server.name, "fs01-OST0003 at 192.0.2.5@o2ib");
		/* With lockdown, only the state can be read. */
		sf_file_remove(scratch("proc/fs/lustre/osc/fs01-OST0003-osc-ffff"), "import");
		cr_assert_eq(judged(&fs01), states[i].answer, "%s", server.text);
	}
}

Test(server, an_ost_that_has_timed_out_twice_may_still_be_only_slow)
{
	const long long now = sf_date();

	put_target("fs01-OST0003-osc-ffff", "FULL", 60, "pingable", 1, 0);
	put("proc/fs/lustre/osc/fs01-OST0003-osc-ffff/state",
	    " - [ %lld, DISCONN ]\n - [ %lld, FULL ]\n - [ %lld, DISCONN ]\n - [ %lld, FULL ]\n", now - 90, now - 90,
	    now - 9, now - 9);
	cr_assert(judged(&fs01) == SF_SERVER_ANSWERING && server.undecided, "%s", server.text);
	assert_has(server.text, "time out 2 times");
	let_pass(40);
	cr_assert(judged(&fs01) == SF_SERVER_ANSWERING && !server.undecided);
}

Test(server, one_target_that_stands_still_is_found_among_100_busy_ones)
{
	char folder[SF_NAME];

	for (int round = 0; round < 6; round++) {
		for (int ost = 0; ost <= 100; ost++) {
			SF_SET(folder, "fs01-OST%04x-osc-ffff", ost);
			put_target(folder, "FULL", 60, "pingable", 2, ost == 100 ? 0 : round);
		}
		round % 2 ? end_series() : (begin_series(&fs01), SF_SERVER_UNKNOWN);
	}
	cr_assert(server.certain && sf_starts(server.name, "fs01-OST0064 "), "%s", server.text);
}

Test(server, a_target_that_is_away_and_has_no_request_holds_up_nobody)
{
	put_target("fs01-OST0001-osc-ffff", "CONNECTING", 9000, "pingable", 1, 0);
	put_target("fs01-OST0002-osc-ffff", "FULL", 60, "pingable", 4, 1);
	begin_series(&fs01);
	put_target("fs01-OST0002-osc-ffff", "FULL", 60, "pingable", 4, 2);
	cr_assert_eq(end_series(), SF_SERVER_WORKING);

	judged(&fs01);
	cr_assert(sf_starts(server.name, "fs01-OST0002") && server.undecided, "%s", server.text);
	put_target("fs01-OST0002-osc-ffff", "FULL", 60, "pingable", 0, 2);
	series.excuse = sf_cause_named("lustre")->excuses;
	cr_assert(judged(&fs01) == SF_SERVER_ANSWERING && !server.certain, "%s", server.text);
	series.excuse = NULL;

	put_target("fs01-OST0002-osc-ffff", "EVICTED", 60, "pingable", 0, 2);
	cr_assert_eq(judged(&fs01), SF_SERVER_SILENT, "a reboot would not help");
}

Test(server, a_files_name_makes_up_no_ceph_request_that_counts)
{
	const struct sf_where ceph = { .type = "ceph", .source = "192.0.2.1:6789:/" };

	put("sys/kernel/debug/ceph/ab.client1/mdsc", "9\tmds0\tsetfilelock\t #1/a\n1\tosd0\tb\n2\tmds0\tlookup\n");
	judged(&ceph);
	cr_assert_not(server.certain, "%s", server.text);
	put("sys/kernel/debug/ceph/ab.client1/status", "blocklisted: true\n");
	cr_assert_eq(judged(&ceph), SF_SERVER_CLIENT_AT_FAULT);
	put("sys/kernel/debug/ceph/ab.client2/mdsc", "\n");
	cr_assert_neq(judged(&ceph), SF_SERVER_CLIENT_AT_FAULT);
}
