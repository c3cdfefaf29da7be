/* The single lines that stand for evidence: in a report, in a finding, and in the node's reason. All are plain text,
 * and none names a file. */
#ifndef SF_VERDICT_H
#define SF_VERDICT_H

#include "lib/evidence/evidence.h"
#include "lib/evidence/public_place.h"

/* "Stuck in NFS on /home (nfs3:/export/home). No progress in 3 s." */
struct sf_line sf_verdict(const struct sf_evidence *evidence);
/* "NFS writeback on /home (nfs3:/export/home)". */
struct sf_line sf_verdict_place(const struct sf_evidence *evidence);
/* The next step; empty if nothing is wrong. */
struct sf_line sf_verdict_advice(const struct sf_evidence *evidence);
/* "3 threads in NFS on /apps (nfs4:/apps). Check server nfs4 before rebooting." */
struct sf_line sf_verdict_blocked(const struct sf_blocked_place *blocked);
/* The two parts of that: "NFS on /apps (nfs4:/apps)", and the next step. */
struct sf_line sf_verdict_blocked_place(const struct sf_blocked_place *blocked);
struct sf_line sf_verdict_blocked_advice(const struct sf_blocked_place *blocked);
/* "python3 (pid 40011, job 801) holds the lock on a file, and waits in folio_wait_writeback < nfs_wb_all". */
struct sf_line sf_verdict_holder(const struct sf_holder *holder);
/* "load 1051; I/O pressure 82%; no OOM kill". */
struct sf_line sf_verdict_node(const struct sf_evidence *evidence);
/* For the node's reason, which everyone can read: "284 tasks in folio_wait_writeback on /home server=nfs3". */
struct sf_line sf_verdict_brief(const struct sf_evidence *evidence);
/* The end of that, by which "stepfence cluster" groups nodes: " on /home server=nfs3". */
struct sf_line sf_verdict_keys(const struct sf_evidence *evidence);
struct sf_public_place sf_verdict_public_place(const struct sf_evidence *evidence);

#endif
