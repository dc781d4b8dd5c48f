/* A loader's figures as a whole: its typical fetch and step, and what its workers did with their time and cores. */
#ifndef DIAGNOSIS_LOAD_H
#define DIAGNOSIS_LOAD_H

#include "model/model.h"

struct load {
    uint64_t fetches, lives, setups;
    double median_fetch_s, mean_fetch_s, longest_fetch_s; /* the median leaves out each epoch's first */
    double longest_first_s;         /* of a worker's first batch of an epoch, with iter(dataset) */
    double step_s;                  /* mean time between waits */
    double fetch_parts[PART_COUNT]; /* seconds, over all fetches */
    double setup_s;                 /* mean */

    double cores; /* that affinity and cgroup allow; 0 if unknown */
    uint32_t allowed_cpus, machine_cpus;
    double quota, throttled_s;
    double worker_cpu_s, worker_wall_s; /* all threads of all workers */
    double trainer_cores;               /* in use during the loops */
    double free_cores;
    bool knows_use;              /* of the cores, by the trainer and by others */
    double steal_s, steal_share; /* during the loops; of the time in which the cores had work */
    uint64_t worker_stops;       /* while the trainer ran */
    double worker_stopped_s;
    double worker_share;      /* of all the CPU time that was spent on those cores during the loops; 0 if unknown */
    uint32_t threads;         /* of the worker that has most */
    double pool_queue_s;      /* that the workers' other threads spent in the run queue */
    double other_cores;       /* that other programs used */
    const char *pool_library; /* that started the trainer's busiest pool of threads, or NULL */
    uint32_t pool_threads;
    double pool_cpu_s;
    double spinning_cores; /* that this pool used with no work to do */
    struct batch_size batch;
    uint64_t disk_bytes, storage_bytes, network_bytes;
};

void load_measure(struct load *load, const struct model *model, const struct loader *loader);

static inline double load_fetch_share(const struct load *load, int part)
{
    double all_s = load->mean_fetch_s * (double)load->fetches;
    return all_s > 0 ? MIN(load->fetch_parts[part] / all_s, 1) : 0;
}

/* Whether its fetches mostly want a core. */
static inline bool load_computes(const struct load *load)
{
    double wanted = load_fetch_share(load, ST_CPU) + load_fetch_share(load, ST_RUNQUEUE) +
                    load_fetch_share(load, PART_GC) + load_fetch_share(load, PART_OTHER_THREAD);
    return 2 * wanted > 1;
}

/* The first fetch after iter(dataset) or the worker's set-up. */
bool is_first_fetch(const struct thread *life, const struct work *work);

/* Whether a fetch took far longer than usual by its own work, and not by waiting for a core or for the GIL. */
bool load_is_slow_fetch(const struct load *load, const struct work *fetch);

/* The fewest workers that would keep up with the loop and fit the free cores; no more than now if none is free. */
uint32_t load_useful_workers(const struct load *load, const struct loader *loader);

#endif
