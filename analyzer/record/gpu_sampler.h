/* The supervisor's child that records how busy the job's GPUs are. NVML runs in it alone, so it may fail, crash or
 * hang. */
#ifndef RECORD_GPU_SAMPLER_H
#define RECORD_GPU_SAMPLER_H

#include <sys/types.h>

struct gpu_sampler {
    pid_t pid;
    int pipe; /* closing it asks the sampler to end */
};

/* The child ends at once on a machine without NVML. */
void gpu_sampler_start(struct gpu_sampler *sampler, const char *home);
void gpu_sampler_reap(struct gpu_sampler *sampler);
void gpu_sampler_finish(struct gpu_sampler *sampler);

#endif
