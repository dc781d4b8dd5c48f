#include "diagnose/conduct.h"
#include "diagnose/rules.h"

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

static void find_failing(struct conduct *conduct, const struct thread *thread, struct interval lull)
{
    const struct thread_pulse *pulse = &thread->pulse;
    conduct->retries = keeps_failing(&pulse->failed_attempts, lull);
    if (conduct->retries || keeps_failing(&pulse->failed_lookups, lull))
        conduct->failing = failing_call_of(conduct->retries ? &pulse->failed_attempts : &pulse->failed_lookups);
}

static void describe_profile(const struct model *model, profile *stacks, struct conduct *conduct)
{
    double states[ST_STATE_COUNT] = {0};
    double in_hottest = 0;
    int in_model = 0;
    g_autoptr(GArray) entries = profile_entries(stacks);
    for (guint i = 0; i < entries->len; i++) {
        const struct profile_entry *entry = &g_array_index(entries, struct profile_entry, i);
        states[entry->state] += entry->seconds;
        conduct->state = !i || states[entry->state] > states[conduct->state] ? entry->state : conduct->state;
        conduct->stack = i ? conduct->stack : entry->stack;
        in_hottest += i < NARROW_STACKS ? entry->seconds : 0;
        in_model += entry->state == ST_CPU && stack_runs_model(model->frames, entry->stack);
    }
    conduct->is_narrow = entries->len && in_hottest >= NARROW_SHARE * profile_seconds(stacks);
    conduct->runs_model = in_model > 1;
    conduct->is_one_call = entries->len == 1;
    conduct->where = where_in(model, stacks);
}

struct conduct conduct_of(const struct model *model, const struct thread *thread, struct interval lull)
{
    struct conduct conduct = {.thread = thread};
    uint64_t lately = lull.end - MIN(lull.end - lull.begin, (uint64_t)(LATELY_S * 1e9));
    const GArray *glimpses = thread->pulse.glimpses;
    profile *stacks = NULL;
    for (guint i = 0; glimpses && i < glimpses->len; i++) {
        const struct glimpse *glimpse = &g_array_index(glimpses, struct glimpse, i);
        double seconds = seconds_between(MAX(glimpse->time.begin, lately), MIN(glimpse->time.end, lull.end));
        if (seconds > 0)
            profile_add(&stacks, glimpse->stack, glimpse->state == ST_THREAD ? ST_LOCK : glimpse->state, seconds);
    }
    describe_profile(model, stacks, &conduct);
    profile_clear(&stacks);
    for (guint i = 0; glimpses && i < glimpses->len; i++)
        if (g_array_index(glimpses, struct glimpse, i).stack == conduct.stack)
            conduct.followed = g_array_index(glimpses, struct glimpse, i).followed;
    find_failing(&conduct, thread, lull);
    EACH_POINTER(struct thread, other, thread->process->threads)
        if (other->tid == conduct.followed)
            find_failing(&conduct, other, lull);
    return conduct;
}

struct conduct own_conduct_of(const struct model *model, const struct thread *thread, struct interval lull)
{
    struct conduct conduct = {.thread = thread};
    uint64_t lately = lull.end - MIN(lull.end - lull.begin, (uint64_t)(LATELY_S * 1e9));
    profile *stacks = NULL;
    double native_s = 0;
    for (guint i = 0; thread->pulse.glimpses && i < thread->pulse.glimpses->len; i++) {
        const struct glimpse *glimpse = &g_array_index(thread->pulse.glimpses, struct glimpse, i);
        double seconds = seconds_between(MAX(glimpse->time.begin, lately), MIN(glimpse->time.end, lull.end));
        profile_add(&stacks, glimpse->followed ? frames_of_waiter(model->frames, glimpse->stack) : glimpse->stack,
                    glimpse->own_state, seconds);
        native_s += glimpse->in_native_wait ? seconds : 0;
    }
    describe_profile(model, stacks, &conduct);
    conduct.in_native_wait = 2 * native_s > profile_seconds(stacks);
    profile_clear(&stacks);
    find_failing(&conduct, thread, lull);
    return conduct;
}

bool process_is_silent(const struct model *model, const struct process *process, uint64_t time, double seconds)
{
    return process->pulse.counters.time && !process->exited && !process->reaped && !model->lost_events &&
           model->unread_share <= 0 && seconds_between(process->pulse.seen_at, time) >= seconds;
}

bool waits_for_another(const struct model *model, uint32_t stack)
{
    static const char *const files[] = {"/queue.py", "/queues.py", "/concurrent/futures/", "/multiprocessing/"};
    struct frame frames[MAX_FRAMES];
    int depth = frames_expand(model->frames, stack, frames);
    for (int i = 0; i < depth && frames[i].origin == ORIGIN_RUNTIME; i++) {
        for (size_t each = 0; each < G_N_ELEMENTS(files); each++)
            if (frame_is(&frames[i], NULL, files[each]) && !frame_is(&frames[i], NULL, "/synchronize.py"))
                return true;
        if (frame_is(&frames[i], "join", "/threading.py"))
            return true;
    }
    return false;
}

static bool is_at_own_work(const struct model *model, const struct conduct *conduct)
{
    return where_own_place(&conduct->where) && !waits_for_another(model, conduct->stack);
}

struct suspects {
    struct conduct first;
    uint32_t alike, others;
};

static void add_suspect(struct suspects *suspects, struct conduct conduct)
{
    if (!suspects->first.thread)
        suspects->first = conduct;
    bool alike = conduct.where.places[0].function == suspects->first.where.places[0].function;
    ++*(alike ? &suspects->alike : &suspects->others);
}

static struct suspects stuck_children(const struct model *model, const struct process *parent, struct interval lull)
{
    struct suspects suspects = {0};
    EACH_POINTER(struct process, child, model->processes) {
        if (!process_descends_from(model, child, parent) || child->pulse.exited_at || main_thread(child)->works->len)
            continue;
        struct conduct conduct = conduct_of(model, main_thread(child), lull);
        if (is_at_own_work(model, &conduct))
            add_suspect(&suspects, conduct);
    }
    return suspects;
}

static struct suspects stuck_threads(const struct model *model, const struct thread *waiter, struct interval lull,
                                     bool known_feeders)
{
    struct suspects suspects = {0};
    EACH_POINTER(struct thread, thread, waiter->process->threads) {
        const struct st_sample *called = &thread->pulse.called;
        if (thread == waiter || called->time < lull.begin || (known_feeders && !called->followed))
            continue;
        struct conduct conduct = {.thread = thread,
                                  .state = called->state == ST_THREAD ? ST_LOCK : called->state,
                                  .stack = (uint32_t)called->stack,
                                  .is_narrow = true,
                                  .where = where_of_stack(model, (uint32_t)called->stack)};
        find_failing(&conduct, thread, lull);
        bool gets_on = conduct.state == ST_SLEEP && !conduct.failing.function; /* as a thread that logs does */
        if (is_at_own_work(model, &conduct) && !gets_on)
            add_suspect(&suspects, conduct);
    }
    return suspects;
}

struct conduct conduct_behind(const struct model *model, const struct conduct *waiter, struct interval lull,
                              bool for_feed, uint32_t *alike)
{
    bool depends = waits_for_another(model, waiter->stack) ||
                   (for_feed && waiter->state != ST_CPU && waiter->where.count && !waiter->where.places[0].own);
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
