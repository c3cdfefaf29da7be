/* Incidents and evidence in words. Everything is rendered from the stored document, and comes out as plain text. */
#ifndef SF_REPORT_H
#define SF_REPORT_H

#include "lib/base/json.h"

struct sf_line {
	char text[640];
};

/* "Stuck in NFS on /home (nfs3:/export/home). No progress in 3 s." */
struct sf_line sf_report_verdict(json_object *evidence);
/* "NFS writeback on /home (nfs3:/export/home)". */
struct sf_line sf_report_place(json_object *evidence);
/* The next step; empty if nothing is wrong. */
struct sf_line sf_report_advice(json_object *evidence);
/* "load 1051; I/O pressure 82%; no OOM kill". */
struct sf_line sf_report_node(json_object *evidence);
/* For the node's reason, which everyone can read: "284 tasks in folio_wait_writeback on /home". */
struct sf_line sf_report_brief(json_object *evidence);

/* The first screen, and with stacks the whole of every group's stack after it. */
void sf_report_incident(json_object *incident, bool stacks, struct sf_buf *out);
void sf_report_evidence(json_object *evidence, bool stacks, struct sf_buf *out);

#endif
