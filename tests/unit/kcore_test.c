/* The reader of kernel memory, on a made-up image. The lab runs it on real kernels. */
#include "tests/unit/support.h"

#include "lib/kernel/kcore_wait.h"
#include "tests/unit/kernel_image.h"

static struct kernel_image image;

static void build(void)
{
	image_build(&image);
}

TestSuite(kcore, .init = build);

static struct sf_kernel_wait ask(pid_t tid, const char *types)
{
	SF_AUTO(sf_kcore_close) struct sf_kcore kcore;
	struct sf_kernel_wait wait;

	image_attach(&image, &kcore);
	sf_kcore_wait(&kcore, &(struct sf_kernel_question){ .tid = tid, .types = types }, &wait);
	return wait;
}

static uint64_t *word(uint64_t address)
{
	return &image.words[(address - IMAGE_BASE) / 8];
}

Test(kcore, a_page_and_a_lock_name_their_file_whatever_the_frames_say)
{
	struct sf_kernel_wait waiter = ask(102, NULL);

	cr_assert_str_eq(ask(101, NULL).file, "/home/run/log");
	cr_assert_str_eq(waiter.file, "/home/run/ckpt");
	cr_assert(waiter.mount == 7 && waiter.lock.holder == 101 && !waiter.lock.probably);
	cr_assert_str_eq(waiter.lock.kind, "inode");
	cr_assert(ask(104, NULL).lock.holder == 105 && ask(105, NULL).lock.holder == 104);
	cr_assert_str_eq(ask(104, NULL).lock.kind, "mutex");
}

Test(kcore, locks_with_first_waiter_name_their_holders_too)
{
	image_use_rings(&image);
	cr_assert(ask(102, NULL).lock.holder == 101 && ask(104, NULL).lock.holder == 105);
	cr_assert_str_eq(ask(102, NULL).file, "/home/run/ckpt");

	/* 106 joins 102 in the ring, and has a stale pointer to a mutex for which it does not wait. */
	uint64_t *first = image_stack(&image, 102) + 4, *second = image_stack(&image, 106) + 16;
	const uint64_t address = IMAGE_BASE + 8 * (uint64_t)(second - image.words);

	second[0] = second[1] = first[0];
	second[2] = first[2] + 4 * (image_stack(&image, 105)[6] - image_stack(&image, 104)[6]);
	first[0] = first[1] = address;
	second[4] = image_stack(&image, 104)[12];
	second[5] = image_stack(&image, 102)[12];
	cr_assert(ask(106, NULL).lock.holder == 101 && ask(102, NULL).lock.holder == 101);
	image_stack(&image, 104)[12] = 0;
	cr_assert_eq(ask(104, NULL).lock.holder, 0);
}

Test(kcore, a_reader_is_only_probable_and_must_be_at_work_on_the_file)
{
	uint64_t rwsem = *word(image.ckpt + image_layout.dentry.inode) + image_layout.inode.rwsem;

	*word(rwsem) = 0x102;
	*word(rwsem + 8) |= 1;
	cr_assert(ask(102, NULL).lock.holder == 101 && ask(102, NULL).lock.probably);
	image_stack(&image, 101)[10] = 0;
	cr_assert_eq(ask(102, NULL).lock.holder, 0);
}

Test(kcore, a_lookup_names_what_was_asked_for_if_its_filesystem_fits)
{
	cr_assert_str_eq(ask(103, "nfs nfs4").file, "/home/run/new");
	cr_assert_eq(ask(103, "lustre").mount, -1);
}

Test(kcore, a_file_on_the_stack_must_be_innermost_commonest_and_held)
{
	uint64_t *stack = image_stack(&image, 106);

	cr_assert_str_eq(ask(106, "nfs4").file, "/home/run/ckpt");
	cr_assert_eq(ask(106, "ext4").mount, -1);
	stack[6] = stack[7] = image.log;
	cr_assert(ask(106, "nfs4").mount == 7 && !ask(106, "nfs4").file[0]);
	stack[6] = stack[7] = 0;
	stack[0] = image.log;
	cr_assert_str_empty(ask(106, "nfs4").file);
	*word(image.log + image_layout.dentry.count) = 0;
	cr_assert_str_eq(ask(106, "nfs4").file, "/home/run/ckpt");
}

Test(kcore, memory_that_has_changed_does_no_harm)
{
	for (int round = 0; round < 20; round++) {
		SF_AUTO(sf_kcore_close) struct sf_kcore kcore;
		struct sf_kernel_wait wait;

		image_build(&image);
		for (int changes = 0; changes < 10; changes++)
			image.words[pick(image.used)] = IMAGE_BASE + 8UL * pick(image.used);
		image_attach(&image, &kcore);
		for (pid_t tid = 101; tid <= 100 + IMAGE_TASKS; tid++) {
			sf_kcore_wait(&kcore, &(struct sf_kernel_question){ .tid = tid, .types = "nfs4" }, &wait);
			cr_assert(memchr(wait.file, '\0', sizeof(wait.file)));
		}
	}
}
