/* One node's ranks: which processes they are, and what real ones are seen to do. */
#include "tests/unit/support.h"

#include "lib/ranks/activity.h"
#include "lib/ranks/survey.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define STEPD 50

static struct sf_step step = { .id = 3, .stepd = STEPD };
static struct sf_job job = { .id = 812, .steps = { &step, 1, 1 } };
static struct sf_job_processes processes;
static struct sf_ranks ranks;

static void forget(void)
{
	free(processes.at);
	processes = (struct sf_job_processes){ 0 };
	sf_ranks_free(&ranks);
}

TestSuite(ranks, .fini = forget);

/* Spaces part the variables. NULL is an environment that cannot be read. */
static struct sf_job_process *add(pid_t pid, pid_t parent, const char *name, const char *wchan, const char *variables)
{
	struct sf_job_process *process = SF_PUSH(processes);
	char text[512];

	cr_assert(process);
	*process = (struct sf_job_process){
		{ pid, pid, parent, 'S', .threads = 1 }, step.id, parent == STEPD, .rank = SF_NO_NUMBER
	};
	SF_SET(process->task.name, "%s", name);
	SF_SET(process->task.wchan, "%s", wchan);
	SF_SET(text, "PATH=/ %s", variables ? variables : "");

	const size_t length = strlen(text);

	for (char *rest = text; strsep(&rest, " ");)
		;
	process->identified = variables && sf_rank_identify(text, length, step.id, &process->identity);
	return process;
}

static const char *found(void)
{
	static char text[256];

	sf_job_processes_rank(&job, &processes, &ranks);
	text[0] = '\0';
	SF_EACH(rank, ranks.list)
		sf_format(text + strlen(text), sizeof(text) - strlen(text), "%c%lld=%lld%s ",
			  "-SHOT"[rank->world.launcher], (long long)rank -> number, (long long)rank -> pid,
			  rank -> state == SF_RANK_ENDED ? "!" : "");
	forget();
	return text;
}

#define TASK(n) "SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=" #n
#define TORCH(n) TASK(0) " WORLD_SIZE=16 LOCAL_WORLD_SIZE=3 RANK=" #n

Test(ranks, a_rank_is_the_process_behind_its_wrapper_and_not_its_loader_or_its_orphan)
{
	add(100, STEPD, "bash", "do_wait", TASK(4));
	add(101, 100, "tee", "pipe_read", TASK(4));
	add(102, 100, "python3", "", TASK(4) " RANK=9 WORLD_SIZE=16")->task.cpu_ticks = 5;
	add(103, 102, "loader", "", TASK(4))->task.cpu_ticks = 900;
	add(104, 1, "loader", "", TASK(5));
	add(105, STEPD, "setuid", "", NULL);
	sf_job_add_end(&job, (struct sf_task_end){ step.id, 5, 99, SIGKILL });
	cr_assert_str_eq(found(), "S4=102 S-1=105 S5=99! ");
}

Test(ranks, a_launchers_ranks_replace_slurms_task_and_one_that_is_missing_has_ended)
{
	add(100, STEPD, "pt_elastic", "", TASK(0));
	add(101, 100, "python3", "", TORCH(6));
	add(102, 100, "python3", "", TORCH(8));
	add(103, 102, "renamed", "", NULL);
	cr_assert_str_eq(found(), "T6=101 T8=102 T-1=0! ");
	add(100, STEPD, "slurm_script", "do_wait", "SLURM_PROCID=0");
	add(101, 100, "srun", "", "");
	add(102, 100, "python3", "", "");
	add(103, 100, "srun", "", "")->task.state = 'T';
	cr_assert_str_eq(found(), "--1=102 --1=103 ");
}

Test(ranks, a_task_that_has_failed_stays_in_the_register_when_others_end_well)
{
	for (uint32_t rank = 0; rank < 20; rank++)
		sf_job_add_end(&job, (struct sf_task_end){ 0, rank, 100, rank == 2 ? SIGSEGV : 0 });
	cr_assert(job.ends[0].rank == 19 && job.ends[7].rank == 2);
}

Test(ranks, a_librarys_own_traffic_is_no_progress_and_a_rank_without_a_stack_only_may_wait)
{
	static struct sf_followed_stack stack = {
		.samples = 4, .running = 4, .whole = true, .kind = SF_CALL_WAITS, .watched = true
	};
	struct sf_rank_activity activity = { .runs = true, .own_bytes = 800, .all_bytes = 90000 };
	struct sf_rank rank = { 0 };

	sf_rank_judge(&activity, &stack, &rank);
	cr_assert(rank.state == SF_RANK_SPINNING && rank.peer_wait == SF_PEER_WAIT_PROVEN);
	stack.watched = false;
	sf_rank_judge(&activity, &stack, &rank);
	cr_assert_eq(rank.peer_wait, SF_PEER_WAIT_LIKELY);
	stack = (struct sf_followed_stack){ .maps_library = true };
	sf_rank_judge(&activity, &stack, &rank);
	cr_assert(rank.state == SF_RANK_RUNNING && rank.peer_wait == SF_PEER_WAIT_LIKELY);
	stack.maps_library = false;
	sf_rank_judge(&activity, &stack, &rank);
	cr_assert_eq(rank.state, SF_RANK_WORKING);
	cr_assert_eq(sf_call_kind_of("PMPI_Wtime"), SF_CALL_OWN);
	cr_assert_eq(sf_call_kind_of("MPI_Testall"), SF_CALL_POLLS);
	cr_assert_not(sf_is_library_frame("mpi_main_loop", "solver"));
}

static __attribute__((noinline)) void MPI_Made_up(double seconds)
{
	for (double end = sf_now() + seconds; sf_now() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static __attribute__((noinline)) double MPI_Wtime(void)
{
	MPI_Made_up(0.01);
	return sf_now();
}

static __attribute__((noinline)) void loop_on_a_large_stack(void)
{
	volatile char large[100000];

	for (large[0] = 1; large[0];)
		MPI_Wtime();
}

static void act(int role)
{
	static volatile double seconds;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	seconds = role ? 0.5 : 900;
	if (role < 2)
		for (;;)
			MPI_Made_up(seconds);
	if (role == 4)
		loop_on_a_large_stack();
	if (role == 2)
		epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
	else
		raise(SIGSTOP);
	_exit(1);
}

Test(ranks, real_processes_are_told_apart_and_none_is_woken_or_interrupted)
{
	struct sf_task task;
	pid_t pids[5];

	scratch_begin();
	sf_roots.proc = "/proc";
	job.uid = getuid();
	for (int role = 0; role < 5; role++) {
		char variables[64];

		if (!(pids[role] = fork()))
			act(role);
		SF_SET(variables, "SLURM_STEP_NUM_TASKS=5 SLURM_PROCID=%d", role);
		add(pids[role], STEPD, "unit", "", variables);
	}
	waitpid(pids[3], NULL, WUNTRACED);
	while (sf_task_status(pids[2], &task) && task.state != 'S')
		sf_sleep(0.01);
	SF_SORT(processes, sf_pid_order);
	sf_job_processes_rank(&job, &processes, &ranks);
	cr_assert(SF_GROW(ranks.nodes));
	sf_survey_watch(&job, false, &processes, &ranks);
	SF_EACH(rank, ranks.list) {
		const enum sf_rank_state with_stacks[] = { SF_RANK_SPINNING, SF_RANK_WORKING, SF_RANK_WAITING,
							   SF_RANK_STOPPED, SF_RANK_COMPUTING };

		/* Not every build has libdw, and not every host allows perf events. */
		if (rank->number == 2 || rank->number == 3 ||
		    (!ranks.nodes.at->note[0] && ranks.list.at[0].peer_wait == SF_PEER_WAIT_PROVEN))
			cr_expect_eq(rank->state, with_stacks[rank->number], "rank %d is %s in %s", (int)rank->number,
				     sf_rank_state_names[rank->state], rank->frames);
		if (rank->number == 0 && !ranks.nodes.at->note[0])
			assert_has(rank->frames, "MPI_Made_up\n");
		cr_expect_eq(waitpid((pid_t)rank->pid, NULL, WNOHANG | WCONTINUED), 0);
		kill((pid_t)rank->pid, SIGKILL);
	}
	cr_assert_eq(ranks.list.n, 5);
	scratch_end();
}

Test(ranks, a_call_is_of_the_same_kind_under_each_of_its_names)
{
	cr_assert(sf_call_kind_of("PMPI_Iprobe") == SF_CALL_POLLS && sf_call_kind_of("ompi_iprobe_f") == SF_CALL_POLLS);
	cr_assert(sf_call_kind_of("pmpi_wtime_") == SF_CALL_OWN && sf_call_kind_of("ompi_wtime_f") == SF_CALL_OWN);
	cr_assert_eq(sf_call_kind_of("ompi_allreduce_f"), SF_CALL_WAITS);
}
