#include "lib/evidence/blame.h"

enum place { ANY, SITES, NOT_SITES };

/* The first row that fits counts. */
static const struct {
	const char *causes;
	enum place place;
	const char *words;
} rows[] = {
	{ "lustre nfs gpfs beegfs weka ceph cifs autofs", ANY,
	  "A shared filesystem stopped answering. That is the cluster's fault, and not your job's." },
	{ "zfs localfs block fuse pagecache", SITES,
	  "A filesystem or disk of the node stopped answering. That is the cluster's fault, and not your job's." },
	{ "fuse", NOT_SITES,
	  "A FUSE mount, such as sshfs or a container's image, stopped answering. If your job made that mount, the fault "
	  "is in the job or in the server that it mounted." },
	{ "zfs localfs block", NOT_SITES,
	  "A filesystem or disk stopped answering. That is not your job's fault, unless the job mounted it." },
	{ "gpu nvidia amdgpu intelgpu rdma", ANY,
	  "A device or its driver stopped answering. That is very probably the node's fault, and not your job's." },
	{ "cgroup security slurmstepd epilog", ANY,
	  "The node's own software stopped answering. That is very probably not your job's fault." },
	{ "ptrace", ANY,
	  "A tracer, such as strace or gdb, did not let go of your job. Whoever started the tracer caused the hang." },
	{ "userfaultfd", ANY, "Your job waited for its own userfaultfd handler, so the fault is in the job." },
	{ "coredump", ANY, "Your program crashed, and its core dump took a long time. 'ulimit -c 0' avoids the dump." },
	{ "memory", ANY, "The job or the node was short of memory. Check that your job asks for enough with --mem." },
};

const char *sf_blame(const char *cause, bool sites_place)
{
	for (size_t i = 0; i < SF_LEN(rows); i++)
		if (sf_matches(rows[i].causes, cause) &&
		    (rows[i].place == ANY || (rows[i].place == SITES) == sites_place))
			return rows[i].words;
	return "It is not known whether the job or the node was at fault. Ask the administrators.";
}
