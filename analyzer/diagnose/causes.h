/* The one table of what a finding can be. advise/ has the words of each, in a function that the table names. */
#ifndef DIAGNOSE_CAUSES_H
#define DIAGNOSE_CAUSES_H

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

/* A trap is what a program does wrong, where a cause is where the time went. advise/traps.c has the words of each. */
/* clang-format off */
#define TRAPS(T) \
    T(sleep_at_end) T(few_shards) T(skipped_rows) T(shuffle_buffer) T(list_columns) T(remote_files) \
    T(decoded_columns) T(row_by_row) T(failing_calls) T(uneven_ranks) T(copy_on_write) T(kept_batches)
/* clang-format on */

#define TRAP_ENUMERATOR(name) TRAP_##name,
enum trap { TRAP_NONE, TRAPS(TRAP_ENUMERATOR) TRAP_COUNT };

#define TRAP_NAME(name) [TRAP_##name] = #name,
static inline const char *trap_name(enum trap trap)
{
    static const char *const names[] = {TRAPS(TRAP_NAME)};
    return names[trap];
}

#endif
