/* Since when a thread has not got on. Other threads and processes count only if its own call can be waiting for them.
 */
#include "failures/failures.h"
#include "failures/thread_activity.h"

static bool waits_through(const struct model *model, const struct thread_activity *own, const char *module)
{
    struct frame frames[MAX_FRAMES];
    int depth = frames_expand(model->frames, own->stack, frames);
    for (int i = 0; i < depth && frames[i].origin == ORIGIN_RUNTIME; i++)
        if (frame_is(&frames[i], NULL, module))
            return true;
    return false;
}

/* A thread that was started during the training may be the one that an event is waited for from. Before it, a logger is
 * as new as any, so only a wait that names work counts: a join, a future or a queue. */
static uint64_t progress_of_awaited(const struct model *model, const struct thread_activity *own,
                                    const struct st_progress *progress)
{
    const struct process *process = own->thread->process;
    if (own->in_native_wait)
        return MAX(progress->any_thread_at, process->progress.fetched_at);
    bool for_children = own->state == ST_SUBPROCESS || waits_through(model, own, "multiprocessing") ||
                        waits_through(model, own, "concurrent.futures");
    uint64_t latest = for_children ? progress->children_at : 0;
    if (own->state != ST_THREAD)
        return latest;
    bool for_new_thread =
        waits_for_another(model, own->stack) || (process->progress.batches && waits_through(model, own, "threading"));
    return MAX(latest, MAX(progress->partners_at, for_new_thread ? progress->started_at : 0));
}

/* A loop that retries may log each attempt, so only a reply shows that a connection was made after all. */
static uint64_t end_of_failures(const struct thread_activity *own, const struct st_progress *progress)
{
    bool connects = g_str_equal(own->failing.function, "connect") || own->failing.error < 0;
    uint64_t began = start_of(progress->time, (uint64_t)(own->failing.over_s * 1e9));
    return MAX(began, connects ? progress->answered_at : progress->moved_at);
}

/* A trace without `progress` events has only the counters of whole processes. */
static struct st_progress progress_of_family(const struct model *model, const struct process *process, uint64_t end,
                                             bool has_ended)
{
    const struct progress *own = &process->progress;
    bool was_ending = has_ended && seconds_between(own->unmoved.end, end) < DOUBTFUL_HANG_S;
    struct st_progress progress = {.time = was_ending ? MIN(own->unmoved.end, end) : end,
                                   .active_at = was_ending ? own->unmoved.begin : own->moved_at};
    EACH_POINTER(struct process, child, model->processes)
        if (!main_thread(child)->works->len && process_descends_from(model, child, process))
            progress.active_at = MAX(MAX(progress.active_at, child->progress.moved_at),
                                     MAX(child->progress.asked_at, child->progress.computed_at));
    progress.moved_at = progress.answered_at = progress.active_at;
    return progress;
}

/* A job that is ended writes as it does: a traceback, or a last checkpoint. */
static struct st_progress progress_of(const struct model *model, const struct thread *thread, uint64_t end,
                                      bool has_ended)
{
    const struct thread_progress *progress = &thread->progress;
    if (!progress->reported.time)
        return progress_of_family(model, thread->process, end, has_ended);
    bool was_ending = has_ended && seconds_between(progress->while_inactive.time, end) < DOUBTFUL_HANG_S;
    return was_ending ? progress->while_inactive : progress->reported;
}

struct interval time_without_progress(const struct model *model, const struct thread *thread, struct interval lull,
                                      bool has_ended)
{
    struct st_progress progress = progress_of(model, thread, lull.end, has_ended);
    lull.end = CLAMP(progress.time, lull.begin, lull.end);
    struct thread_activity own = own_activity_of(model, thread, lull);
    bool waits_for_device = own.in_native_wait && thread->process->has_gpu && thread->process->rank < 0;
    uint64_t since = MAX(progress.active_at, progress_of_awaited(model, &own, &progress));
    if (own.failing.function && own.is_narrow && !(own.is_one_call && own.state == ST_CPU))
        since = MIN(since, end_of_failures(&own, &progress));
    else if (!own.is_narrow || own.state == ST_CPU || own.state == ST_SLEEP || own.state == ST_UNKNOWN ||
             waits_for_device)
        since = lull.end;
    return (struct interval){CLAMP(since, lull.begin, lull.end), lull.end};
}
