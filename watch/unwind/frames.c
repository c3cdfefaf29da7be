#include "watch/unwind/unwind.h"

/* libdw keeps the argument from the first call, so these are not passed. */
static const struct sf_user_stack *copy;
static struct sf_unwound *result;

static pid_t next_thread(Dwfl *files, void *argument, void **thread)
{
	(void)files, (void)argument;
	if (*thread)
		return 0;
	*thread = files;
	return copy->tid;
}

static bool read_word(Dwfl *files, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
	(void)files, (void)argument;
	if (copy->length < sizeof(*word) || address - copy->sp > copy->length - sizeof(*word))
		return false;
	memcpy(word, copy->bytes + (address - copy->sp), sizeof(*word));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
	(void)argument;
	for (int i = 0; i < (int)SF_LEN(copy->registers); i++)
		if (copy->known >> i & 1)
			dwfl_thread_state_registers(thread, i, 1, &copy->registers[i]);
	dwfl_thread_state_register_pc(thread, copy->pc);
	return true;
}

static int add_frame(Dwfl_Frame *state, void *files)
{
	struct sf_user_frame *frame = &result->at[result->n];
	bool is_exact;

	/* Any other frame's pc is where its call returns to, which may be in the next function. */
	if (!dwfl_frame_pc(state, &frame->pc, &is_exact) || !dwfl_addrmodule(files, frame->pc - !is_exact))
		return DWARF_CB_ABORT;
	sf_files_name(files, frame->pc - !is_exact, frame);
	return ++result->n < SF_LEN(result->at) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void sf_unwind_stack(const struct sf_unwind_setup *setup, const struct sf_user_stack *stack, struct sf_unwound *frames)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .memory_read = read_word,
							 .set_initial_registers = set_registers };
	Dwfl *files = sf_files_of(setup, stack->tid);

	copy = stack;
	result = frames;
	frames->n = 0;
	if (files && (dwfl_pid(files) > 0 || dwfl_attach_state(files, sf_own_vdso(), stack->tid, &callbacks, NULL)))
		dwfl_getthread_frames(files, stack->tid, add_frame, files);
}
