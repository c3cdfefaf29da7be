#include "lib/evidence/surroundings.h"

#include "lib/base/child.h"
#include "lib/causes/log_lines.h"
#include "lib/evidence/hung_mount.h"
#include "lib/kernel/load.h"

#define SERVER_SECONDS 3.0

static int64_t whole_pressure(const char *resource)
{
	double pressure = sf_node_pressure(resource);

	return pressure < 0 ? -1 : (int64_t)(pressure + 0.5);
}

static struct sf_evidence_node read_node(void)
{
	struct sf_node_memory memory = sf_node_memory();

	return (struct sf_evidence_node){
		.known = true,
		.load = sf_node_load().load,
		.cpu_pressure = whole_pressure("cpu"),
		.io_pressure = whole_pressure("io"),
		.memory_pressure = whole_pressure("memory"),
		.memory_available_mb = memory.available_kb < 0 ? -1 : memory.available_kb / 1024,
		.oom_kills = memory.oom_kills,
	};
}

static void add_note(struct sf_evidence *evidence, const struct sf_cause *cause, double deadline)
{
	const struct sf_node_note *note = &cause->note;
	double seconds = SF_MIN(note->seconds, deadline - sf_now());
	struct sf_err err = { "no time was left" };
	struct sf_line line = { "" };

	if (note->unless_hung && evidence->diagnosis.cause == cause)
		sf_lines_add(&evidence->missing, "%s: not read, because %s", note->subject, note->unless_hung);
	else if (seconds <= 0.05 || sf_child_run(SF_POOL_DEVICE, seconds, note->read, &line, sizeof(line), &err) < 0)
		sf_lines_add(&evidence->missing, "%s: %s", note->subject, err.text);
	else if (line.text[0])
		sf_lines_add(&evidence->notes, "%s", line.text);
}

static const struct sf_hung_mount *finding_for(const struct sf_hung_mounts *mounts,
					       const struct sf_blocked_place *place)
{
	SF_EACH(mount, *mounts)
		if (sf_blocked_place_key(&mount->blocked) == sf_blocked_place_key(place))
			return mount;
	return NULL;
}

int sf_surroundings_ask_servers(struct sf_blocked_places *places, const char *log, double seconds, struct sf_err *err)
{
	SF_AUTO(sf_hung_mounts_free) struct sf_hung_mounts mounts = { 0 };
	const struct sf_hung_mount *finding;

	if (places->n)
		sf_hung_mounts_load(&mounts);
	SF_EACH(place, *places) {
		if (place->server.read_at > 0 || !(finding = finding_for(&mounts, place)))
			continue;
		place->server = finding->blocked.server;
		place->server.named.worked_at = 0;
	}

	int status = sf_blocked_places_ask_servers(places, SF_POOL_WAITS, log, SF_MIN(SERVER_SECONDS, seconds), err);

	SF_EACH(place, *places)
		if ((finding = finding_for(&mounts, place)) && finding->proven && place->server.certain)
			place->server.undecided = false;
	return status;
}

void sf_surroundings_add(struct sf_evidence *evidence, const char *log, double began, double deadline)
{
	const struct sf_cause *cause = sf_evidence_cause(evidence);
	struct sf_clue clue = { 0 };
	struct sf_err err;

	evidence->node = read_node();
	if (sf_surroundings_ask_servers(&evidence->blocked_places, log, deadline - sf_now(), &err) < 0)
		sf_lines_add(&evidence->missing, "whether the server answers: %s", err.text);
	sf_log_lines_choose(log, cause, &evidence->where, began, &evidence->kernel_log);
	/* What broke before the job began may still be broken, but it may also be another job's GPU. */
	if (cause->advise_xid)
		sf_clue_read_kernel_log(cause->log_patterns, log, began, &clue);
	if (cause->advise_xid && !clue.note.text[0])
		sf_clue_read_kernel_log(cause->log_patterns, log, 0, &clue);
	sf_evidence_add_clue(evidence, &clue);
	SF_EACH_CAUSE(noting)
		if (noting->note.read && sf_file_exists(sf_roots.proc, noting->note.sign))
			add_note(evidence, noting, deadline);
}
