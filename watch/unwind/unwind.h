/* The parts of stepfence-unwind. They run with the rights of the job's owner, and keep all that they load. */
#ifndef SF_UNWIND_H
#define SF_UNWIND_H

#include "lib/base/file.h"
#include "lib/ranks/unwinder.h"

#include <elfutils/libdwfl.h>

/* frames.c */
void sf_unwind_stack(const struct sf_unwind_setup *setup, const struct sf_user_stack *stack, struct sf_unwound *frames);

/* files.c: the files that a thread has mapped, or NULL. */
Dwfl *sf_files_of(const struct sf_unwind_setup *setup, pid_t tid);
/* The vDSO, which is the same in every process, and so also says which processor this is. */
Elf *sf_own_vdso(void);
/* Names the function at that address. */
void sf_files_name(Dwfl *files, Dwarf_Addr address, struct sf_user_frame *frame);

#endif
