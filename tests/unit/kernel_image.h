/* A made-up image of a kernel's memory, with a layout of its own, for the unit tests and the fuzzer. */
#ifndef KERNEL_IMAGE_H
#define KERNEL_IMAGE_H

#include "lib/kernel/kcore.h"

#define IMAGE_BASE 0xffff888000000000U
#define IMAGE_TASKS 6
#define IMAGE_WORDS ((4096 + IMAGE_TASKS * 16384) / 8)
/* The words that the objects take, at the start, and those of each stack that are in use, at its end. */
#define IMAGE_OBJECT_WORDS 512
#define IMAGE_STACK_WORDS 32

/*
 * All tasks are blocked. /home is NFS, has the id 7, and holds the folder run with the files ckpt and log.
 * 101 holds ckpt's inode lock and waits for a page of log, and 102 waits for that lock. 103 looks up "new" from run.
 * 104 and 105 wait for each other's mutexes. 106 is at work on ckpt, and has a stale pointer to log.
 */
struct kernel_image {
	uint64_t words[IMAGE_WORDS];
	uint64_t init_task, ckpt, log; /* the last two are dentries */
	size_t used;
	bool has_rings; /* its locks have first_waiter in place of wait_list */
};

extern const struct sf_layout image_layout;

void image_build(struct kernel_image *image);
/* Turns the locks of a built image into those with first_waiter, and puts each one's address on its waiter's stack. */
void image_use_rings(struct kernel_image *image);
/* The words in use on the stack of the task with that id. */
uint64_t *image_stack(struct kernel_image *image, pid_t tid);
/* Writes the image as /proc/kcore would show it, and attaches to that. */
int image_attach(const struct kernel_image *image, struct sf_kcore *kcore);

#endif
