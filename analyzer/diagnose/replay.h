/* A loader's measured work, and its replay through the DataLoader's scheduling with other options. */
#ifndef DIAGNOSE_REPLAY_H
#define DIAGNOSE_REPLAY_H

#include "diagnose/load.h"

/* Seconds on a core, off it, and waiting for a lock. Time in the run queue is left out: the replay makes its own. */
struct job {
    double cpu, off, lock;
};

struct scripted_batch {
    struct job fetch, receive, step;
    bool awaited; /* else it was ready, and its way to the trainer lay behind it */
};

struct scripted_epoch {
    struct job start;          /* iter(loader) */
    struct job setup, opening; /* of one worker: its own start; iter(dataset) and its first fetch's excess */
    double end_s;
    guint first, count; /* in script.batches */
    double scale;       /* the epoch's batches for each that is replayed */
};

struct script {
    GArray *epochs, *batches;
    double scale;                /* the loader's epochs for each that is replayed */
    struct job usual_receive[2]; /* of a ready batch, and of an awaited one; zero if there was none */
    uint32_t workers;
    uint32_t shards;                    /* workers that can have data; 0 for any number */
    bool lock_bound;                    /* the workers take turns */
    double cores, others;               /* allowed, and taken by other processes */
    double worker_width, trainer_width; /* cores that each uses while it computes */
};

struct setting {
    uint32_t workers, prefetch;
    bool persistent, in_order;
};

/* script.c: false if the trace lacks too many of the fetches. Clear it either way. */
bool script_read(struct script *script, const struct model *model, const struct loader *loader,
                 const struct load *load);
void script_clear(struct script *script);

/* replay.c: the seconds that the loop would take. */
double replay(const struct script *script, struct setting setting);

#endif
