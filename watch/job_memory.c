#include "watch/job_memory.h"

static struct SF_VEC(struct sf_job_memory) memories;

static void forget(struct sf_job_memory *memory)
{
	for (size_t kind = 0; kind < SF_FINDING_KINDS; kind++) {
		sf_child_abandon(&memory->checks[kind].child);
		free(memory->checks[kind].own);
	}
	free(memory->steps.at);
	memset(memory, 0, sizeof(*memory));
}

struct sf_job_memory *sf_job_memory_find(const struct sf_name *entry)
{
	SF_EACH(memory, memories)
		if (strcmp(memory->entry.text, entry->text) == 0)
			return memory;
	return NULL;
}

struct sf_job_memory *sf_job_memory_of(const struct sf_name *entry, int64_t started)
{
	struct sf_job_memory *memory = sf_job_memory_find(entry);

	if (!memory && !(memory = SF_PUSH(memories)))
		return NULL;
	if (memory->started != started)
		forget(memory);
	memory->entry = *entry;
	memory->started = started;
	memory->seen = true;
	return memory;
}

void sf_job_memories_forget_unseen(void)
{
	size_t kept = 0;

	SF_EACH(memory, memories) {
		if (!memory->seen) {
			forget(memory);
			continue;
		}
		memory->seen = false;
		memories.at[kept++] = *memory;
	}
	memories.n = kept;
}

/* A step that has ended keeps its slurmstepd's pid, which a later step may get. */
static bool is_memory_of(const struct sf_step_memory *known, const struct sf_step *step)
{
	return known->id == step->id && known->stepd == step->stepd;
}

struct sf_step_memory *sf_step_memory_of(struct sf_job_memory *memory, const struct sf_step *step)
{
	SF_EACH(known, memory->steps)
		if (is_memory_of(known, step))
			return known;

	struct sf_step_memory *added = SF_PUSH(memory->steps);

	/* A new step may belong to a new run of a requeued job. */
	memory->ended_at = 0;
	if (added)
		*added = (struct sf_step_memory){ step->id, step->stepd, .window_polling = -1,
						  .first_seen_at = sf_now() };
	return added;
}

void sf_step_memories_prune(struct sf_job_memory *memory, const struct sf_job *job)
{
	size_t kept = 0;

	SF_EACH(known, memory->steps) {
		bool lives = false;

		SF_EACH(step, job->steps)
			lives = lives || is_memory_of(known, step);
		if (lives)
			memory->steps.at[kept++] = *known;
	}
	memory->steps.n = kept;
}
