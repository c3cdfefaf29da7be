/* Counters written after the kernel's and Lustre's formats, for what the lab cannot make. */
#include "tests/unit/support.h"

#include "lib/evidence/verdict.h"

#include <netinet/in.h>

TestSuite(server, .init = scratch_begin, .fini = scratch_end);

static const struct sf_where home = { .mount = "/my home", .type = "nfs4", .server = "nfs3" };

static void put_mountstats(const char *transports)
{
	put("proc/self/mountstats",
	    "device x\\040mounted\\040on\\040/my\\040home mounted on /tmp/x with fstype fuse\n"
	    "device nfs4:/apps mounted on /apps with fstype nfs4 statvers=1.1\n\txprt:\ttcp 1 0 1 0 3 900 900 0\n"
	    "device nfs3:/home mounted on /my\\040home with fstype nfs4 statvers=1.1\n%s"
	    "device nfs5:/x mounted on /x with fstype nfs4 statvers=1.1\n\txprt:\ttcp 1 0 1 0 3 500 1 0\n",
	    transports);
}

static bool read_server(const struct sf_where *where, const char *log, bool first_of_series, struct sf_server *server)
{
	return sf_cause_of_mount(where->type)->read_server(where, log, first_of_series, server);
}

/* Reads once, and again as if two seconds had passed. */
static struct sf_server read_twice(const struct sf_where *where)
{
	struct sf_server server = { 0 };

	cr_assert_not(read_server(where, "", true, &server));
	server.answered_at -= 2;
	cr_assert(read_server(where, "", false, &server));
	return server;
}

Test(server, nfs_is_silent_if_requests_wait_and_no_answer_comes)
{
	put_mountstats("\txprt:\ttcp 1 0 1 0 360 79 48 0\n\txprt:\trdma 0 0 1 0 400 9 9 0\n");
	cr_assert_str_eq(read_twice(&home).text, "nfs3 has answered none of 31 requests in 6m.");
	put_mountstats("\txprt:\ttcp 1 0 1 0 0 48 48 0\n");
	cr_assert_str_eq(read_twice(&home).text, "nfs3 has no connection with this node.");
	cr_assert_eq(read_twice(&home).state, SF_SERVER_UNKNOWN);
	put_mountstats("\txprt:\ttcp 1 0 1 0 20 48 48 0\n");

	struct sf_blocked_place blocked = { .diagnosis.cause = sf_cause_named("nfs"),
					    .where = home,
					    .server = read_twice(&home) };

	assert_has(sf_verdict_blocked(&blocked).text,
		   "nfs3 answers, so this client is stuck. If nothing moves, reboot the node.");
}

Test(server, an_answer_before_this_series_of_readings_proves_nothing)
{
	struct sf_server server = { .state = SF_SERVER_SILENT, .answered = 40, .answered_at = 1 };

	put_mountstats("\txprt:\tudp 1 0 79 48 0\n");
	cr_assert_not(read_server(&home, "", true, &server));
	put_mountstats("\txprt:\tudp 1 0 79 49 0\n");
	cr_assert(read_server(&home, "", false, &server) && server.state == SF_SERVER_ANSWERS);
}

/* Answers one ping on the loopback, and puts that port among the mount's options. */
static void serve_one_ping(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	SF_CLOSE int listener = socket(AF_INET, SOCK_STREAM, 0);
	char call[44];

	cr_assert(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(listener, 1) == 0);
	getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	put("proc/self/mountinfo", "5 1 0:45 / /home rw - nfs nfs3:/home rw,vers=3,proto=tcp,port=%d,addr=127.0.0.1\n",
	    ntohs(address.sin_port));
	if (fork() != 0)
		return;
	alarm(20);

	int client = accept(listener, NULL, NULL);

	_exit(read(client, call, sizeof(call)) != sizeof(call) || write(client, call, 8) != 8);
}

static enum sf_server_state state_after(const char *transport, struct sf_server *server)
{
	struct sf_where where = home;

	SF_SET(where.number, "0:45");
	put_mountstats(transport);
	read_server(&where, "", true, server);
	server->answered_at -= 2;
	cr_assert(read_server(&where, "", false, server));
	return server->state;
}

/* It stays bound, so that nothing else can listen there. */
static int closed_port(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int holder = socket(AF_INET, SOCK_STREAM, 0);

	cr_assert(bind(holder, (struct sockaddr *)&address, sizeof(address)) == 0);
	getsockname(holder, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	return ntohs(address.sin_port);
}

Test(server, nfs_that_takes_pings_and_sits_on_requests_stays_silent)
{
	struct sf_server server = { 0 };

	serve_one_ping();
	cr_assert_eq(state_after("\txprt:\ttcp 1 0 1 0 9 79 48 0\n", &server), SF_SERVER_SILENT);
	/* A lease has been renewed. */
	serve_one_ping();
	cr_assert_eq(state_after("\txprt:\ttcp 1 0 1 0 9 80 49 0\n", &server), SF_SERVER_SILENT);
	serve_one_ping();
	cr_assert_eq(state_after("\txprt:\ttcp 1 0 1 0 0 80 80 0\n", &server), SF_SERVER_UNKNOWN);
}

Test(server, nfs_is_back_once_it_has_answered_and_takes_a_ping)
{
	struct sf_server server = { 0 };

	put("proc/self/mountinfo", "5 1 0:45 / /home rw - nfs nfs3:/home rw,vers=3,proto=tcp,port=%d,addr=127.0.0.1\n",
	    closed_port());
	cr_assert_eq(state_after("\txprt:\ttcp 1 0 1 0 9 79 48 0\n", &server), SF_SERVER_SILENT);
	serve_one_ping();
	cr_assert_eq(state_after("\txprt:\ttcp 1 0 1 0 9 90 60 0\n", &server), SF_SERVER_ANSWERS);
	/* The stand-in has gone. */
	cr_assert_eq(state_after("\txprt:\ttcp 1 0 1 0 9 90 60 0\n", &server), SF_SERVER_SILENT);
}

Test(server, a_disk_is_silent_only_with_requests_in_flight)
{
	const struct sf_where disk = { .type = "xfs", .device = "/dev/sda", .number = "8:0" };

	put("sys/dev/block/8:0/stat", "  10 0 80 5   20 0 160 9   4 100 200 0 0 0 0 1 1\n");
	cr_assert_str_eq(read_twice(&disk).text, "/dev/sda has completed none of 4 requests in 2s.");
	put("sys/dev/block/8:0/stat", "  10 0 80 5   20 0 160 9   0 100 200\n");
	cr_assert_eq(read_twice(&disk).state, SF_SERVER_UNKNOWN);
}

static void put_import(const char *folder, const char *target, const char *state, const char *flags)
{
	char name[SF_PATH];

	SF_SET(name, "%s/%s-osc-ffff/import", folder, target);
	put(name,
	    "import:\n    name: x\n    target: %s_UUID\n    state: %s\n    import_flags: [ %s ]\n    connection:\n"
	    "       current_connection: \"10.0.0.5@o2ib\"\n",
	    target, state, flags);
}

Test(server, lustre_is_judged_by_its_imports_or_else_by_its_log)
{
	const struct sf_where scratch_fs = { .type = "lustre", .source = "10.0.0.1@o2ib:/fs01/projects" };
	const char *lost =
		"[9.0] Lustre: fs01-OST0003-osc-ffff: Connection to fs01-OST0003 (at 10.0.0.7@tcp1) was lost\n";
	struct sf_server server = { 0 };

	read_server(&scratch_fs, lost, true, &server);
	cr_assert(server.state == SF_SERVER_SILENT && strcmp(server.name, "fs01-OST0003 at 10.0.0.7@tcp1") == 0);
	put_import("proc/fs/lustre/osc", "fs01-OST0000", "IDLE", "pingable");
	put_import("proc/fs/lustre/osc", "fs01-OST0001", "DISCONN", "invalid, deactive");
	put_import("proc/fs/lustre/osc", "fs012-OST0000", "CONNECTING", "pingable");
	read_server(&scratch_fs, lost, true, &server);
	cr_assert_eq(server.state, SF_SERVER_ANSWERS);
	put_import("sys/kernel/debug/lustre/mdc", "fs01-MDT0000", "CONNECTING", "pingable");
	read_server(&scratch_fs, "", true, &server);
	cr_assert_str_eq(server.text,
			 "fs01-MDT0000 at 10.0.0.5@o2ib is in state CONNECTING; 1 of 3 targets not connected.");
}
