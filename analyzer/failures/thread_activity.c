#include "failures/thread_activity.h"
#include "failures/failures.h"

struct failing_call failing_call_of(const struct streak *streak)
{
    return (struct failing_call){streak->function, intern(streak->target), streak->error, streak->count,
                                 seconds_between(streak->time.begin, streak->time.end)};
}

/* Retries may back off, so the latest need only lie in the later half of the lull. */
static bool keeps_failing(const struct streak *streak, struct interval lull)
{
    return streak->count >= FEWEST_FAILURES && streak->time.end >= lull.begin + (lull.end - lull.begin) / 2 &&
           streak->time.begin < streak->time.end;
}

static void find_failing(struct thread_activity *activity, const struct thread *thread, struct interval lull)
{
    const struct thread_progress *progress = &thread->progress;
    activity->retries = keeps_failing(&progress->failed_attempts, lull);
    if (activity->retries || keeps_failing(&progress->failed_lookups, lull))
        activity->failing = failing_call_of(activity->retries ? &progress->failed_attempts : &progress->failed_lookups);
}

static void describe_profile(const struct model *model, profile *stacks, struct thread_activity *activity)
{
    double states[ST_STATE_COUNT] = {0};
    double in_hottest = 0;
    int in_model = 0;
    g_autoptr(GArray) entries = profile_entries(stacks);
    for (guint i = 0; i < entries->len; i++) {
        const struct profile_entry *entry = &g_array_index(entries, struct profile_entry, i);
        states[entry->state] += entry->seconds;
        activity->state = !i || states[entry->state] > states[activity->state] ? entry->state : activity->state;
        activity->stack = i ? activity->stack : entry->stack;
        in_hottest += i < NARROW_STACKS ? entry->seconds : 0;
        in_model += entry->state == ST_CPU && stack_runs_model(model->frames, entry->stack);
    }
    activity->is_narrow = entries->len && in_hottest >= NARROW_SHARE * profile_seconds(stacks);
    activity->runs_model = in_model > 1;
    activity->is_one_call = entries->len == 1;
    activity->where = where_in(model, stacks);
}

struct thread_activity activity_of(const struct model *model, const struct thread *thread, struct interval lull)
{
    struct thread_activity activity = {.thread = thread};
    uint64_t lately = lull.end - MIN(lull.end - lull.begin, (uint64_t)(LATELY_S * 1e9));
    const GArray *glimpses = thread->progress.glimpses;
    profile *stacks = NULL;
    for (guint i = 0; glimpses && i < glimpses->len; i++) {
        const struct glimpse *glimpse = &g_array_index(glimpses, struct glimpse, i);
        double seconds = seconds_between(MAX(glimpse->time.begin, lately), MIN(glimpse->time.end, lull.end));
        if (seconds > 0)
            profile_add(&stacks, glimpse->stack, glimpse->state == ST_THREAD ? ST_LOCK : glimpse->state, seconds);
    }
    describe_profile(model, stacks, &activity);
    profile_clear(&stacks);
    for (guint i = 0; glimpses && i < glimpses->len; i++)
        if (g_array_index(glimpses, struct glimpse, i).stack == activity.stack)
            activity.followed = g_array_index(glimpses, struct glimpse, i).followed;
    find_failing(&activity, thread, lull);
    EACH_POINTER(struct thread, other, thread->process->threads)
        if (other->tid == activity.followed)
            find_failing(&activity, other, lull);
    return activity;
}

struct thread_activity own_activity_of(const struct model *model, const struct thread *thread, struct interval lull)
{
    struct thread_activity activity = {.thread = thread};
    uint64_t lately = lull.end - MIN(lull.end - lull.begin, (uint64_t)(LATELY_S * 1e9));
    profile *stacks = NULL;
    double native_s = 0;
    for (guint i = 0; thread->progress.glimpses && i < thread->progress.glimpses->len; i++) {
        const struct glimpse *glimpse = &g_array_index(thread->progress.glimpses, struct glimpse, i);
        double seconds = seconds_between(MAX(glimpse->time.begin, lately), MIN(glimpse->time.end, lull.end));
        profile_add(&stacks, glimpse->followed ? frames_of_waiter(model->frames, glimpse->stack) : glimpse->stack,
                    glimpse->own_state, seconds);
        native_s += glimpse->in_native_wait ? seconds : 0;
    }
    describe_profile(model, stacks, &activity);
    activity.in_native_wait = 2 * native_s > profile_seconds(stacks);
    profile_clear(&stacks);
    find_failing(&activity, thread, lull);
    return activity;
}

bool process_is_silent(const struct model *model, const struct process *process, uint64_t time, double seconds)
{
    return process->progress.counters.time && !process->exited && !process->reaped && !model->lost_events &&
           model->unread_share <= 0 && seconds_between(process->progress.seen_at, time) >= seconds;
}

bool waits_for_another(const struct model *model, uint32_t stack)
{
    static const char *const modules[] = {"queue", "asyncio.queues", "concurrent.futures", "multiprocessing"};
    struct frame frames[MAX_FRAMES];
    int depth = frames_expand(model->frames, stack, frames);
    for (int i = 0; i < depth && frames[i].origin == ORIGIN_RUNTIME; i++) {
        for (size_t each = 0; each < G_N_ELEMENTS(modules); each++)
            if (frame_is(&frames[i], NULL, modules[each]) && !frame_is(&frames[i], NULL, "multiprocessing.synchronize"))
                return true;
        if (frame_is(&frames[i], "join", "threading"))
            return true;
    }
    return false;
}

static bool is_at_own_work(const struct model *model, const struct thread_activity *activity)
{
    return where_own_place(&activity->where) && !waits_for_another(model, activity->stack);
}

struct suspects {
    struct thread_activity first;
    uint32_t alike, others;
};

static void add_suspect(struct suspects *suspects, struct thread_activity activity)
{
    if (!suspects->first.thread)
        suspects->first = activity;
    bool alike = activity.where.places[0].function == suspects->first.where.places[0].function;
    ++*(alike ? &suspects->alike : &suspects->others);
}

static struct suspects stuck_children(const struct model *model, const struct process *parent, struct interval lull)
{
    struct suspects suspects = {0};
    EACH_POINTER(struct process, child, model->processes) {
        if (!process_descends_from(model, child, parent) || child->progress.exited_at || main_thread(child)->works->len)
            continue;
        struct thread_activity activity = activity_of(model, main_thread(child), lull);
        if (is_at_own_work(model, &activity))
            add_suspect(&suspects, activity);
    }
    return suspects;
}

static struct suspects stuck_threads(const struct model *model, const struct thread *waiter, struct interval lull,
                                     bool known_producers)
{
    struct suspects suspects = {0};
    EACH_POINTER(struct thread, thread, waiter->process->threads) {
        const struct st_sample *called = &thread->progress.called;
        if (thread == waiter || called->time < lull.begin || (known_producers && !called->followed))
            continue;
        struct thread_activity activity = {.thread = thread,
                                           .state = called->state == ST_THREAD ? ST_LOCK : called->state,
                                           .stack = (uint32_t)called->stack,
                                           .is_narrow = true,
                                           .where = where_of_stack(model, (uint32_t)called->stack)};
        find_failing(&activity, thread, lull);
        bool gets_on = activity.state == ST_SLEEP && !activity.failing.function; /* as a thread that logs does */
        if (is_at_own_work(model, &activity) && !gets_on)
            add_suspect(&suspects, activity);
    }
    return suspects;
}

struct thread_activity activity_behind(const struct model *model, const struct thread_activity *waiter,
                                       struct interval lull, bool for_custom_loader, uint32_t *alike)
{
    bool depends = waits_for_another(model, waiter->stack) || (for_custom_loader && waiter->state != ST_CPU &&
                                                               waiter->where.count && !waiter->where.places[0].own);
    struct suspects suspects = {0};
    if (depends || waiter->state == ST_SUBPROCESS)
        suspects = stuck_children(model, waiter->thread->process, lull);
    if (depends && !suspects.alike)
        suspects = stuck_threads(model, waiter->thread, lull, true);
    if (depends && !suspects.alike) {
        suspects = stuck_threads(model, waiter->thread, lull, false);
        if (suspects.others) /* nothing tells which of them is waited for */
            suspects = (struct suspects){0};
    }
    *alike = suspects.alike;
    return suspects.first;
}
