/* Our own hierarchy on cgroup v1: stepfence/NAME/step_X. For pids_controller.c only. */
#ifndef SF_PIDS_V1_H
#define SF_PIDS_V1_H

#include "lib/kernel/pids_controller.h"

/* Sets dir to the folder of NAME. */
int sf_pids_v1_create(const char *name, uint32_t step, char dir[SF_PATH], struct sf_err *err);
int sf_pids_v1_attach(const char *name, uint32_t step, const struct sf_pids *tids, struct sf_err *err);
/* An empty step removes all of NAME. */
void sf_pids_v1_remove(const char *name, const char *step);

#endif
