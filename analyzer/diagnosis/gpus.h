/* How busy the GPUs were while training ran. A loader cannot have cost more than they were idle. */
#ifndef DIAGNOSIS_GPUS_H
#define DIAGNOSIS_GPUS_H

#include "model/model.h"

/* One device during one trainer's loops. */
struct gpu_row {
    int32_t pid, rank;
    uint32_t index, error; /* NVML's */
    const char *host, *uuid, *name;
    bool is_partitioned, has_peers;
    double loop_s, measured_s; /* the rest are of what was measured */
    double idle_s, shared_s;
};

/* From GPU_SHARED on, the figures are known. */
enum gpu_evidence {
    GPU_UNSEEN,
    GPU_PARTITIONED,
    GPU_UNREAD,
    GPU_BRIEF,
    GPU_SHARED,
    GPU_WITH_PEERS,
    GPU_WITH_LOADER,
    GPU_TRUSTED
};

struct gpu_busy {
    enum gpu_evidence evidence;
    double share, idle_s;
    uint32_t error;
};

struct diagnosis;
void gpus_find(const struct model *model, struct diagnosis *diagnosis); /* which has its trainers */
void gpus_judge(struct diagnosis *diagnosis);                           /* which has its share of waiting */

/* The idlest of the devices that it seems to work on, so that the bound holds whichever that is. NULL if it has none.
 */
const struct gpu_row *gpu_of_trainer(const struct diagnosis *diagnosis, int32_t pid, const char *host);

/* The most that the waiting can have cost. */
double seconds_at_most_lost(const struct diagnosis *diagnosis);
double share_at_most_lost(const struct diagnosis *diagnosis);
bool gpu_stayed_busy(const struct diagnosis *diagnosis); /* though the loop waited enough for a stall */

static inline double gpu_row_share(const struct gpu_row *row)
{
    return row->measured_s > 0 ? 1 - row->idle_s / row->measured_s : 0;
}

#endif
