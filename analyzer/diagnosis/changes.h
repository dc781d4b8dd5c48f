/* A loader's waiting over time, and where that changed. */
#ifndef DIAGNOSIS_CHANGES_H
#define DIAGNOSIS_CHANGES_H

#include "diagnosis/finding.h"
#include "model/model.h"

/* Steady iterations in a row: none of an epoch's start or end, and none with an evaluation or a checkpoint. */
struct slice {
    struct interval time;
    double wait_s, step_s; /* sums */
    uint32_t batches;      /* 0 for an estimated loader */
    uint32_t pieces;       /* the slices that were merged into it */
};

/* A time in which the wait stayed alike. */
struct stretch {
    struct slice all;
    double from_s, to_s; /* into the trace */
    bool rose;           /* from the stretch before it, enough to matter */
    enum cause cause;    /* unknown until it is explained */
    struct where where;
};

GArray *history_of(const struct loader *loader);

/* Adds later slices, and merges those that are most alike, so that a week's history is small and its changes sharp. */
void history_extend(GArray *history, const GArray *later);

/* Adds nothing if the wait never changed. `began` is the trace's start. */
void stretches_find(const GArray *history, uint64_t began, GArray *stretches);

static inline double slice_share(const struct slice *slice)
{
    return slice->wait_s > 0 ? slice->wait_s / (slice->wait_s + slice->step_s) : 0;
}

/* How much less a stretch would have waited at the pace of an earlier one. */
double slice_excess(const struct slice *later, const struct slice *earlier);

#endif
