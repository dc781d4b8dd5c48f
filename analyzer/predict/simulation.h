/* A loader's measured work, and its simulation through the DataLoader's scheduling with other options. */
#ifndef PREDICT_SIMULATION_H
#define PREDICT_SIMULATION_H

#include "diagnosis/diagnosis.h"

/* Seconds on a core, off it, and waiting for a lock. Time in the run queue is left out: the simulation makes its own.
 */
struct effort {
    double cpu, off, lock;
};

struct workload_batch {
    struct effort fetch, receive, step;
    bool awaited; /* else it was ready, and its way to the trainer lay behind it */
};

struct workload_epoch {
    struct effort start;          /* iter(loader) */
    struct effort setup, opening; /* of one worker: its own start; iter(dataset) and its first fetch's excess */
    double end_s, after_s;        /* waiting for its end, and steps that follow that */
    guint first, count;           /* in workload.batches */
    double scale;                 /* the epoch's batches for each that is simulated */
};

/* The shares of the efforts that a fix takes away. That of the step goes to the fetch. */
struct relief {
    double opening, fetch, receive, step;
};

struct workload {
    GArray *epochs, *batches;
    double scale;                   /* the loader's epochs for each that is simulated */
    struct effort usual_receive[2]; /* of a ready batch, and of an awaited one; zero if there was none */
    uint32_t workers;
    uint32_t shards;                    /* workers that can have data; 0 for any number */
    bool lock_bound;                    /* the workers take turns */
    double cores, others;               /* allowed, and taken by other processes */
    double worker_width, trainer_width; /* cores that each uses while it computes */
    double fork_s;                      /* for each worker, where the run had none to measure */
    double more_step_cpu;               /* a share of each step's */
    struct relief relief;
};

/* workload.c: false if the trace lacks too many of the fetches. Clear it either way. */
bool workload_read(struct workload *workload, const struct model *model, const struct loader *loader,
                   const struct load *load);
void workload_clear(struct workload *workload);

#define MAPPED_BYTE_S 5e-10 /* in the trainer, to map shared memory and to free it */

/* worker_costs.c: adds what workers would cost to the workload of a run without any. */
void workload_add_worker_costs(struct workload *workload, const struct loader *loader,
                               const struct loader_diagnosis *diagnosed, const struct startup *startup);

/* simulation.c: the seconds that the loop would take. */
double simulate_loop(const struct workload *workload, struct setting setting);
double simulate_steps(const struct workload *workload, struct setting setting); /* their part of that loop */

#endif
