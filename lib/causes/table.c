/* The one table of causes, and the questions that go through all of it. */
#include "lib/causes/cause.h"

/* Where two causes own a frame, the earlier row wins. */
/* clang-format off */
#define DOWNING_CAUSES(ROW) \
	ROW(other) \
	ROW(lustre) \
	ROW(nfs) \
	ROW(gpfs) \
	ROW(beegfs) \
	ROW(weka) \
	ROW(ceph) \
	ROW(cifs) \
	ROW(fuse) \
	ROW(autofs) \
	ROW(zfs) \
	ROW(localfs) \
	ROW(block) \
	ROW(nvidia) \
	ROW(amdgpu) \
	ROW(intelgpu) \
	ROW(rdma) \
	ROW(memory) \
	ROW(pagecache) \
	ROW(mmlock) \
	ROW(coredump) \
	ROW(freezer) \
	ROW(cgroup) \
	ROW(security) \
	ROW(pidns) \
	ROW(aio) \
	ROW(userfaultfd) \
	ROW(slurmstepd)
/* clang-format on */
#define CAUSES(ROW) DOWNING_CAUSES(ROW) ROW(epilog) ROW(ptrace)

#define DECLARATION(name) extern const struct sf_cause sf_cause_##name;
#define ADDRESS(name) &sf_cause_##name,
#define NAME(name) #name,

CAUSES(DECLARATION)
const struct sf_cause *const sf_causes[] = { CAUSES(ADDRESS) NULL };
const char *const sf_downing_causes[] = { DOWNING_CAUSES(NAME) NULL };

_Static_assert(SF_LEN(sf_causes) <= SF_MOST_CAUSES, "RebootCauses has a bit for each cause");

const struct sf_cause *sf_cause_named(const char *name)
{
	SF_EACH_CAUSE(cause)
		if (strcmp(cause->name, name) == 0)
			return cause;
	return &sf_cause_other;
}

const struct sf_cause *sf_cause_of_mount(const char *type)
{
	SF_EACH_CAUSE(cause)
		if (sf_matches(cause->filesystems, type))
			return cause;
	return &sf_cause_other;
}

const struct sf_cause *sf_cause_tagged(const char *tag)
{
	SF_EACH_CAUSE(cause)
		if (strcasecmp(cause->tag, tag) == 0)
			return cause;
	return &sf_cause_other;
}

bool sf_cause_shares_tag(const struct sf_cause *cause)
{
	SF_EACH_CAUSE(other)
		if (other != cause && strcmp(other->tag, cause->tag) == 0)
			return true;
	return false;
}

bool sf_cause_is_remote(const struct sf_cause *cause)
{
	return cause->fault == SF_FAULT_SERVER;
}

const char *sf_cause_filesystems(const struct sf_cause *cause)
{
	return cause->holds_up ? cause->holds_up : cause->filesystems;
}

static enum sf_fault fault_of(const struct sf_cause *cause, bool sites_place)
{
	return cause->fault == SF_FAULT_DISK && !sites_place ? SF_FAULT_UNKNOWN : cause->fault;
}

const char *sf_cause_fault(const struct sf_cause *cause, bool sites_place)
{
	static const char *const words[] = { [SF_FAULT_UNKNOWN] = "unknown",
					     [SF_FAULT_SERVER] = "cluster",
					     [SF_FAULT_DISK] = "cluster",
					     [SF_FAULT_DEVICE] = "node",
					     [SF_FAULT_SOFTWARE] = "node" };

	return words[fault_of(cause, sites_place)];
}

const char *sf_cause_blame(const struct sf_cause *cause, bool sites_place)
{
	static const char *const blames[] = {
		[SF_FAULT_UNKNOWN] =
			"It is not known whether the job or the node was at fault. Ask the administrators.",
		[SF_FAULT_SERVER] =
			"A shared filesystem stopped answering. That is the cluster's fault, and not your job's.",
		[SF_FAULT_DISK] =
			"A filesystem or disk of the node stopped answering. That is the cluster's fault, and not your job's.",
		[SF_FAULT_DEVICE] =
			"A device or its driver stopped answering. That is very probably the node's fault, and not your job's.",
		[SF_FAULT_SOFTWARE] =
			"The node's own software stopped answering. That is very probably not your job's fault.",
	};
	enum sf_fault fault = fault_of(cause, sites_place);

	return fault == SF_FAULT_UNKNOWN && cause->blame ? cause->blame : blames[fault];
}

const struct sf_cause *sf_cause_of_sleep(const char *wchan)
{
	SF_EACH_CAUSE(cause)
		if (sf_matches(cause->sleeps, wchan + strspn(wchan, "_")))
			return cause;
	return NULL;
}

bool sf_node_may_have_sleepers(bool only_blocked)
{
	SF_EACH_CAUSE(cause)
		if ((cause->sign && sf_file_exists(sf_roots.sys, cause->sign)) ||
		    (!only_blocked && cause->may_have_sleepers && cause->may_have_sleepers()))
			return true;
	return false;
}

bool sf_task_is_blocked(const struct sf_task *task)
{
	/* For a kernel thread, I and S mean rest. */
	if (task->state == 'D' || sf_task_is_kernel_thread(task))
		return task->state == 'D';

	const struct sf_cause *cause = task->state == 'S' && task->wchan[0] ? sf_cause_of_sleep(task->wchan) : NULL;

	return task->state == 'I' || (cause && cause->sign);
}
