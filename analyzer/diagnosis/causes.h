/* The one table of what a finding can be. advise/ has the words of each, in a function that the table names. */
#ifndef DIAGNOSIS_CAUSES_H
#define DIAGNOSIS_CAUSES_H

#include <stdint.h>

enum cause_kind {
    KIND_WAIT,    /* a part of the waiting: these sum to a loader's wait */
    KIND_FAILURE, /* ends the job or stops it; the first in the table is the verdict, so a cause precedes its effect */
    KIND_WARNING, /* is shown, and is never the verdict */
    KIND_JOB,     /* a verdict on the job as a whole, of no one loader */
};

/* clang-format off */
#define CAUSES(C) \
    C(unknown, KIND_WAIT) \
    C(no_workers, KIND_WAIT) \
    C(sampler, KIND_WAIT) \
    C(main_process, KIND_WAIT) \
    C(worker_startup, KIND_WAIT) \
    C(teardown, KIND_WAIT) \
    C(handoff, KIND_WAIT) \
    C(snapshot, KIND_WAIT) \
    C(first_batch, KIND_WAIT) \
    C(idle_workers, KIND_WAIT) \
    C(head_of_line, KIND_WAIT) \
    C(shallow_prefetch, KIND_WAIT) \
    C(worker_cpu, KIND_WAIT) \
    C(storage, KIND_WAIT) \
    C(network, KIND_WAIT) \
    C(lock, KIND_WAIT) \
    C(sleep, KIND_WAIT) \
    C(subprocess, KIND_WAIT) \
    C(gc, KIND_WAIT) \
    C(cpu_throttled, KIND_WAIT) \
    C(too_many_threads, KIND_WAIT) \
    C(cpu_affinity, KIND_WAIT) \
    C(cpu_contention, KIND_WAIT) \
    C(steal, KIND_WAIT) \
    C(stopped, KIND_WAIT) \
    C(shm_full, KIND_FAILURE) \
    C(fd_limit, KIND_FAILURE) \
    C(worker_died, KIND_FAILURE) \
    C(trainer_died, KIND_FAILURE) \
    C(hang, KIND_FAILURE) \
    C(memory_growth, KIND_WARNING) \
    C(rank_straggler, KIND_JOB) \
    C(not_loader, KIND_JOB)
/* clang-format on */

#define CAUSE_ENUMERATOR(name, kind) CAUSE_##name,
enum cause { CAUSES(CAUSE_ENUMERATOR) CAUSE_COUNT };

#define CAUSE_NAME(name, kind) #name,
static inline const char *cause_name(enum cause cause)
{
    static const char *const names[] = {CAUSES(CAUSE_NAME)};
    return names[cause];
}

#define CAUSE_KIND(name, kind) kind,
static inline enum cause_kind cause_kind(enum cause cause)
{
    static const enum cause_kind kinds[] = {CAUSES(CAUSE_KIND)};
    return cause < CAUSE_COUNT ? kinds[cause] : KIND_JOB;
}

typedef uint64_t cause_set;
#define CAUSE_BIT(cause) ((cause_set)1 << (cause))
#define ONLY(name) CAUSE_BIT(CAUSE_##name)
_Static_assert(CAUSE_COUNT <= 64, "a cause_set has a bit for each cause");

/* The work of a fetch; and all the causes that shrink when a fetch does. */
#define WORK_CAUSES                                                                                   \
    (ONLY(no_workers) | ONLY(worker_cpu) | ONLY(storage) | ONLY(network) | ONLY(lock) | ONLY(sleep) | \
     ONLY(subprocess) | ONLY(gc))
#define FETCH_CAUSES                                                                                        \
    (WORK_CAUSES | ONLY(idle_workers) | ONLY(head_of_line) | ONLY(shallow_prefetch) | ONLY(cpu_throttled) | \
     ONLY(too_many_threads) | ONLY(cpu_affinity) | ONLY(cpu_contention) | ONLY(steal))

#endif
