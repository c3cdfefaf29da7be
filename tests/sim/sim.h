/*
 * The simulator runs the real machines and the real driver. These files stand in for all that the driver calls:
 * host.c for the clock, the locks and the processes, store.c for the run folder and ReportDir, calls.c for libslurm,
 * effects.c for the node's processes, and outage.c for hung mounts and reboots. history.c makes a history from a seed,
 * and story.c from a script. publishing.c has histories of its own, for lib/publish/. The folder judge/ judges either
 * by what really happened.
 */
#ifndef SIM_H
#define SIM_H

#include "lib/incident/driver.h"
#include "lib/incident/store.h"
#include "tests/sim/judge/judge.h"

/* host.c */
extern struct sf_config config;

/* Makes config say what the world's site has chosen. */
void apply_site(void);
int node_named(const char *name);
struct step *step_of(int64_t process);
void host_reset(void);
void host_reboots(bool run_is_kept, double seconds, double register_delay);
/* Comes between any two effects. Lets other things happen, and returns false if the process has crashed. */
bool survives(void);
/* Whether a fault with those odds hits the running process now. */
bool is_hindered(unsigned in_a_thousand);
void run_hook(struct step *step);
void run_watcher(void);

/* store.c */
void store_reset(void);
/* In a container, /run may outlast a reboot. */
void store_reboot(bool run_is_kept);
/* Does what the watcher does after a reboot, and once a full run folder has room again. */
void store_recover(void);
bool store_has_steps(void);
/* The newest copy of the incident that holds the step, or NULL. */
const struct sf_incident *store_incident_of(const struct step *step, bool in_report_dir);
/* The report of the latest hung mount, or NULL. */
const struct sf_incident *store_hang_report(void);
/* What the judge may see of an incident. */
struct report report_for(const struct sf_incident *incident);

/* outage.c */
void outage_reset(void);
/* Does what the process that finds hung mounts does with HungAction=drain. */
void open_hang_incidents(void);

/* history.c */
void begin_history(uint64_t seed, bool tracing);
void run_history(uint64_t seed, bool tracing);
/* Prints one incident with the default settings and no fault. scripts/bench replays its calls. */
void run_plain_incident(void);

/* publishing.c */
void run_publishing_history(uint64_t seed, bool tracing);
/* One hang with no fault, under a job on 1,000 nodes, or on one if it is traced. Prints TAP. */
bool run_wide_outage(bool tracing);

/* events.c */
void choose_events(void);
void run_event(void);
void run_overlapping_event(void);
void job_starts(void);
void step_sticks(void);
void all_steps_clear(void);
void reboot_comes(void);

/* story.c */
extern char story_place[64]; /* the file and the line */

/* Runs the stories of that file, and prints TAP. */
bool run_stories(const char *path, bool tracing);
/* Notes a call or a message of stepfence's, for a story to compare. */
void story_note(const char *word);

#endif
