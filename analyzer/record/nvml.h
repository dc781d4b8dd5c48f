/* The little of NVIDIA's management library that is used. It is loaded at run time, so nothing of CUDA is needed to
 * build or to install. The tests' double is compiled against NVIDIA's own header, and so checks these declarations. */
#ifndef RECORD_NVML_H
#define RECORD_NVML_H

#include <stdbool.h>
#include <stdint.h>

#define MOST_GPUS 64 /* a set of them is a word */
#define GPU_TEXT_BYTES 96

struct gpu {
    void *handle;
    uint32_t index, minor; /* the minor is that of /dev/nvidiaN */
    bool has_minor, is_partitioned;
    char uuid[GPU_TEXT_BYTES], name[GPU_TEXT_BYTES];
};

/* Returns how many devices this process may use: none without the library or a driver. Any of these may hang. */
int nvml_open(struct gpu gpus[MOST_GPUS]);

/* Returns NVML's error, or 0. The share is over its latest sample period, of 1/6 to 1 s. */
uint32_t nvml_busy_share(const struct gpu *gpu, double *share);

/* Those with a compute context, of the whole machine; 0 also if NVML does not say. */
uint32_t nvml_processes(const struct gpu *gpu);

#endif
