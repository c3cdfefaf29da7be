/* NVIDIA GPUs that hold memory and do no work, from NVML. It can hang with its driver: call this only in a child. */
#ifndef SF_GPU_H
#define SF_GPU_H

#include "lib/base/util.h"

#define SF_NVML "libnvidia-ml.so.1"

struct sf_gpus {
	int64_t count, idle, idle_mb;
};

int sf_gpus_read(const char *library, struct sf_gpus *gpus, struct sf_err *err);

#endif
