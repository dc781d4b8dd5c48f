/* What a fix can gain, and the order of a loader's fixes. */
#ifndef PREDICT_PLAN_H
#define PREDICT_PLAN_H

#include "predict/replay.h"

struct planner {
    const struct loader_diagnosis *loader;
    const struct replay *replay; /* NULL where there is none */
};

/* The loop's time without this share of each fetch. */
double loop_with_cheaper_fetch(const struct planner *planner, double share);

/* `options` is NULL where there are none. */
void plan_fixes(struct loader_diagnosis *loader, const GArray *traps, int id, const struct fix *options,
                const struct replay *replay);
void plan_rank(struct loader_diagnosis *loader);

#endif
