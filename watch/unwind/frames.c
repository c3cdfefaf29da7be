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

/* An Arm processor can sign a return address in its upper bits. One that cannot passes over this instruction. */
static Dwarf_Word without_signature(Dwarf_Word word)
{
#ifdef __aarch64__
	register Dwarf_Word link __asm__("x30") = word;

	__asm__("hint #7 /* xpaclri */" : "+r"(link));
	return link;
#else
	return word;
#endif
}

static bool read_word(Dwfl *files, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
	(void)files, (void)argument;
	if (copy->length < sizeof(*word) || address - copy->sp > copy->length - sizeof(*word))
		return false;
	memcpy(word, copy->bytes + (address - copy->sp), sizeof(*word));
	*word = without_signature(*word);
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
	(void)argument;
	for (int i = 0; i < (int)SF_LEN(copy->registers); i++)
		if (copy->known >> i & 1)
			dwfl_thread_state_registers(thread, i, 1,
						    &(Dwarf_Word){ without_signature(copy->registers[i]) });
	dwfl_thread_state_register_pc(thread, copy->pc);
	return true;
}

/* libdw gives the last file for any address above it. */
static bool is_in_a_file(Dwfl *files, Dwarf_Addr address)
{
	Dwarf_Addr end = 0;

	dwfl_module_info(dwfl_addrmodule(files, address), NULL, NULL, &end, NULL, NULL, NULL, NULL);
	return address < end;
}

static int add_frame(Dwfl_Frame *state, void *files)
{
	struct sf_user_frame *frame = &result->at[result->n];
	bool is_exact;

	/* Any other frame's pc is where its call returns to, which may be in the next function. */
	if (!dwfl_frame_pc(state, &frame->pc, &is_exact) || !is_in_a_file(files, frame->pc - !is_exact))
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
