/* The attribution pass: every second that a loader held up the training thread goes to exactly one cause. */
#ifndef ATTRIBUTE_ATTRIBUTE_H
#define ATTRIBUTE_ATTRIBUTE_H

#include "diagnosis/causes.h"
#include "diagnosis/load.h"

struct charge {
    double seconds;
    profile *stacks;        /* the work that those seconds waited for, in proportion */
    uint64_t waits, epochs; /* that it had a share in */
    double longest_fetch_s, most_in_epoch_s;
};

struct wait_charge {
    guint wait; /* its position in the loader's */
    enum cause cause;
    double seconds;
};

struct attribution {
    const struct model *model;
    const struct loader *loader;
    struct load load;
    struct charge charges[CAUSE_COUNT];
    enum cause queueing;     /* what run-queue time is, in this loader */
    uint64_t slow_batches;   /* that held up finished ones */
    double pinning_s;        /* of the hand-overs' seconds */
    uint32_t most_exhausted; /* workers that had run out of data with most of an epoch to go */
    uint32_t longest_burst;  /* of next() calls with no step between */
    GArray *by_wait;         /* of struct wait_charge, in the order of the waits; NULL unless it was asked for */
};

void attribute(struct attribution *into, const struct model *model, const struct loader *loader, bool by_wait);

/* Calls `observer` with each wait's seconds by cause. Batches that a resumed job throws away are left out. */
typedef void wait_observer(void *user, const struct wait *wait, const double seconds[CAUSE_COUNT]);
void attribution_visit(const struct attribution *attribution, wait_observer *observer, void *user);

void attribution_clear(struct attribution *attribution);

#endif
