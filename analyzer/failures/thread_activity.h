/* What a thread was doing at the end of a time in which no batch came, and whether that was getting anywhere. */
#ifndef FAILURES_THREAD_ACTIVITY_H
#define FAILURES_THREAD_ACTIVITY_H

#include "diagnosis/finding.h"
#include "model/model.h"

struct thread_activity {
    const struct thread *thread;
    enum st_state state; /* for most of the time */
    uint32_t stack;      /* likewise */
    int32_t followed;    /* the thread in whose frames that stack ends, or 0 */
    bool is_narrow;      /* a few lines hold nearly all the time */
    bool runs_model;
    bool is_one_call;    /* all of the time is at one place */
    bool in_native_wait; /* for a thread, as in a collective or a library's pool */
    struct where where;
    struct failing_call failing;
    bool retries; /* the failing call is an attempt, and no look-up */
};

struct thread_activity activity_of(const struct model *model, const struct thread *thread, struct interval lull);

/* The same without what was seen of other threads. A wait for one is ST_THREAD. */
struct thread_activity own_activity_of(const struct model *model, const struct thread *thread, struct interval lull);

/* Whether a stack's innermost frames wait for what another thread or process is to do. */
bool waits_for_another(const struct model *model, uint32_t stack);

/* progress.c: the last part of the lull, in which neither the thread nor what it waits for got anywhere. */
struct interval time_without_progress(const struct model *model, const struct thread *thread, struct interval lull,
                                      bool has_ended);

/* The thread or child process that a waiting thread depends on, if one is seen to be stuck. Else `thread` is NULL. */
struct thread_activity activity_behind(const struct model *model, const struct thread_activity *waiter,
                                       struct interval lull, bool for_custom_loader, uint32_t *alike);

struct failing_call failing_call_of(const struct streak *streak);

/* It has not ended, and has written nothing for `seconds` before `time`. Not even its tracer runs, then. */
bool process_is_silent(const struct model *model, const struct process *process, uint64_t time, double seconds);

#endif
