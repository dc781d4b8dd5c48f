/* What workers would cost a loader that ran without any. The figures are rough, and tests/accuracy checks their sum. */
#include "predict/simulation.h"

#define FORK_S 0.008
#define FORK_PER_BYTE_S 1.5e-11 /* of the trainer's private memory */
#define SETUP_S 0.03            /* with the pages that its first fetch copies */
#define END_S 0.03
#define MESSAGE_S 0.0002 /* on each side, as the next is */
#define ARRAY_S 0.0003
#define ARRAY_EXCHANGE_S 0.0003 /* in which the trainer waits for the worker's thread */
#define SHARED_BYTE_S 1e-9      /* in the worker, to fill fresh shared memory */

/* A worker that is not forked runs the script's imports again. */
static double import_seconds(const struct startup *startup)
{
    double seconds = 0;
    EACH(struct startup_part, part, startup->parts)
        if (part->activity >= ACTIVITY_NATIVE_LIBRARIES && part->activity <= ACTIVITY_IMPORT)
            seconds += part->seconds;
    return seconds;
}

/* Each worker opens a stream for itself, and fills a buffer of its own. */
static void repeat_opening(struct workload_epoch *epoch, struct workload_batch *batches)
{
    struct effort *first = &batches[0].fetch;
    struct effort usual = batches[epoch->count / 2].fetch;
    epoch->opening = (struct effort){MAX(first->cpu - usual.cpu, 0), MAX(first->off - usual.off, 0), 0};
    first->cpu -= epoch->opening.cpu;
    first->off -= epoch->opening.off;
}

void workload_add_worker_costs(struct workload *workload, const struct loader *loader,
                               const struct loader_diagnosis *diagnosed, const struct startup *startup)
{
    const struct load *load = &diagnosed->load;
    bool forks = g_str_equal(loader->options.start_method, "fork") && !diagnosed->conditions.needs_threads;
    double arrays = MAX(load->batch.arrays, 1);
    workload->fork_s = FORK_S + (forks ? FORK_PER_BYTE_S * 1024 * (double)loader->process->counters.private_kb : 0);
    EACH(struct workload_epoch, epoch, workload->epochs) {
        epoch->setup.cpu = SETUP_S + (forks ? 0 : import_seconds(startup));
        epoch->end_s += END_S;
        if (loader->options.iterable && epoch->count)
            repeat_opening(epoch, &g_array_index(workload->batches, struct workload_batch, epoch->first));
    }
    EACH(struct workload_batch, batch, workload->batches) {
        batch->fetch.cpu += MESSAGE_S + arrays * ARRAY_S + load->batch.bytes * SHARED_BYTE_S;
        batch->receive.cpu += MESSAGE_S + arrays * ARRAY_S + load->batch.bytes * MAPPED_BYTE_S;
        batch->receive.off += arrays * ARRAY_EXCHANGE_S;
    }
}
