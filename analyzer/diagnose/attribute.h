/* The attribution pass: every second that a loader held up the training thread goes to exactly one cause. */
#ifndef DIAGNOSE_ATTRIBUTE_H
#define DIAGNOSE_ATTRIBUTE_H

#include "diagnose/load.h"

/* clang-format off */
#define CAUSES(C) \
    C(unknown) C(no_workers) C(sampler) C(worker_startup) C(teardown) C(handoff) C(snapshot) C(first_batch) \
    C(idle_workers) C(head_of_line) C(shallow_prefetch) C(worker_cpu) C(storage) C(network) C(lock) C(sleep) \
    C(subprocess) C(gc) C(cpu_throttled) C(too_many_threads) C(cpu_affinity) C(cpu_contention)
/* clang-format on */
#define CAUSE_ENUMERATOR(name) CAUSE_##name,
enum cause { CAUSES(CAUSE_ENUMERATOR) CAUSE_COUNT };
extern const char *const cause_names[CAUSE_COUNT];

struct charge {
    double seconds;
    profile *stacks; /* the work that those seconds waited for, in proportion */
    uint64_t waits;  /* that it had a share in */
    double longest_fetch_s;
};

struct attribution {
    const struct model *model;
    const struct loader *loader;
    struct load load;
    struct charge charges[CAUSE_COUNT];
    enum cause queueing;     /* what run-queue time is, in this loader */
    uint32_t most_exhausted; /* workers that had run out of data with most of an epoch to go */
    uint32_t longest_burst;  /* of next() calls with no step between */
};

/* Called with each wait's seconds by cause, if not NULL. */
typedef void wait_observer(void *user, const struct wait *wait, const double seconds[CAUSE_COUNT]);

void attribute(struct attribution *into, const struct model *model, const struct loader *loader,
               wait_observer *observer, void *user);
void attribution_clear(struct attribution *attribution);

#endif
