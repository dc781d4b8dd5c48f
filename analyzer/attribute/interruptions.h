/* What was taken from a loader from outside the job, wait by wait: its workers' stops, and a hypervisor's steal. */
#ifndef ATTRIBUTE_INTERRUPTIONS_H
#define ATTRIBUTE_INTERRUPTIONS_H

#include "model/model.h"

struct interruptions {
    const struct model *model;
    const struct loader *loader;
    GArray *stops;   /* of any worker, while the trainer ran */
    GArray *holding; /* those that held up the current wait */
    const struct theft *theft;
    double steal_share;  /* of the cores' busy time around the current wait; 0 unless it is notable */
    double steal_left_s; /* what one chain of threads can have lost to `theft`, less what has been charged */
};

void interruptions_init(struct interruptions *into, const struct model *model, const struct loader *loader);
void interruptions_clear(struct interruptions *interruptions);
void interruptions_turn_to(struct interruptions *interruptions, const struct wait *wait);

/* The seconds of [begin, end) in which the current wait held up the training thread, and not for a stopped worker. */
double interruptions_exposure(const struct interruptions *interruptions, uint64_t begin, uint64_t end);

/* Of seconds that were spent on no core and in no call, returns how many the hypervisor accounts for. */
double interruptions_take_steal(struct interruptions *interruptions, double seconds);

#endif
