/* Which GPUs a recording's processes may use, by what they have open and what they were told to see. NVML's own list
 * has the host's pids, which a container's are not. */
#ifndef RECORD_GPU_USERS_H
#define RECORD_GPU_USERS_H

#include "record/nvml.h"

#include <glib.h>

struct gpu_user {
    int32_t pid;
    uint64_t devices; /* a bit for each, by its place in the list */
    bool has_opened;  /* else they are only visible to it */
    uint64_t by_rank; /* the one that its LOCAL_RANK names, or 0 */
};

/* The processes that are recorded through this home, and may use any of the devices. */
GArray *gpu_users_find(const char *home, const struct gpu *gpus, int count);

#endif
