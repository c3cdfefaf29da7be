#include "lib/ranks/libraries.h"

#include "lib/kernel/cgroup.h"

#define MOST_RANKS 100000000

/* Innermost first. A launcher counts only if all its variables are set, because job scripts copy some of them. */
static const struct launcher {
	enum sf_launcher launcher;
	const char *number, *size, *on_node;
	const char *key; /* tells one run from another; without it, the step does */
} launchers[] = {
	{ SF_LAUNCHER_TORCH, "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID" },
	{ SF_LAUNCHER_OPEN_MPI, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
	  "PMIX_NAMESPACE" },
	{ SF_LAUNCHER_HYDRA, "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", NULL },
	{ SF_LAUNCHER_SLURM, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL, NULL },
};

static const char launcher_names[] =
	"srun mpirun* mpiexec* orterun orted prterun prted prte hydra_* torchrun pt_elastic "
	"starter* apptainer singularity";

/* A rank that waits for its GPU mostly waits for a collective there. */
static const char files[] =
	"libmpi.* libmpi_* libmpich* libmpifort* libopen-pal* libpmi* libucp.* libuct* libucc* libfabric* "
	"liboshmem* libgasnet* libgloo* libnccl* librccl* libcuda.* libcudart* libamdhip64*";
/* For libraries that are linked into another file. */
static const char functions[] = "MPI_* PMPI_* c10d::* gloo::* nccl* cudaStream* cudaDeviceSynchronize cudaEvent*";
static const char never_wait[] = "MPI_Wtime MPI_Comm_rank MPI_Comm_size mpi_wtime* mpi_comm_rank* mpi_comm_size*";
static const char poll[] = "MPI_Test* MPI_Iprobe MPI_Improbe MPI_Request_get_status MPI_Win_* mpi_test* mpi_iprobe* "
			   "mpi_improbe* mpi_request_get_status* mpi_win_* "
			   "cudaStreamQuery cudaEventQuery hipStreamQuery hipEventQuery ucp_worker_progress";

struct environment {
	const char *start, *end;
};

static const char *value_of(struct environment environment, const char *name)
{
	size_t length = name ? strlen(name) : 0;

	for (const char *at = environment.start; name && at < environment.end; at += strlen(at) + 1)
		if (strncmp(at, name, length) == 0 && at[length] == '=')
			return at + length + 1;
	return NULL;
}

static bool number_of(struct environment environment, const char *name, int64_t *number)
{
	const char *value = value_of(environment, name);

	return value && sf_parse_count(value, MOST_RANKS, number);
}

bool sf_rank_identify(const char *text, size_t length, uint32_t step, struct sf_rank_identity *identity)
{
	const struct environment environment = { text, text + length };

	for (const struct launcher *row = launchers; row < launchers + SF_LEN(launchers); row++) {
		const char *key = value_of(environment, row->key);

		*identity = (struct sf_rank_identity){
			.world = { row->launcher, .key = key ? (uint32_t)sf_hash(key, strlen(key)) : step }
		};
		if (!number_of(environment, row->number, &identity->number) ||
		    !number_of(environment, row->size, &identity->world.size) ||
		    (row->on_node && !number_of(environment, row->on_node, &identity->on_node)))
			continue;
		/* A launcher that uses ssh has ranks in both the batch step and the extern step. */
		if (!key && step >= SF_STEP_INTERACTIVE && row->launcher != SF_LAUNCHER_SLURM)
			identity->world.key = SF_STEP_BATCH;
		/* torchrun gives every run the id "none", unless it is told another. */
		if (row->launcher == SF_LAUNCHER_TORCH && key && strcmp(key, "none") == 0)
			number_of(environment, "MASTER_PORT", &identity->world.key);
		number_of(environment, "SLURM_TASK_PID", &identity->task);
		if (identity->world.size > 1)
			return true;
	}
	*identity = (struct sf_rank_identity){ { SF_LAUNCHER_NONE, .key = step }, .number = SF_NO_NUMBER };
	return value_of(environment, "SLURM_JOB_ID") || value_of(environment, "PATH");
}

bool sf_is_launcher(const char *name)
{
	return sf_matches(launcher_names, name);
}

bool sf_is_rank_library(const char *path)
{
	return sf_matches(files, basename(path));
}

bool sf_is_library_frame(const char *function, const char *file)
{
	return sf_is_rank_library(file) || sf_matches(functions, function);
}

enum sf_call_kind sf_call_kind_of(const char *function)
{
	/* Open MPI's Fortran functions have names such as ompi_iprobe_f. */
	const char *plain = function + sf_matches("PMPI_* pmpi_* ompi_*", function);

	if (sf_matches(never_wait, plain))
		return SF_CALL_OWN;
	return sf_matches(poll, plain) ? SF_CALL_POLLS : SF_CALL_WAITS;
}
