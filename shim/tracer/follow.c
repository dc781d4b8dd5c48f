/* Follows a wait into the thread that it is for: through a lock, a queue, a future, or a loop that sleeps and looks. */
#include "tracer/sample.h"

#define RECENTLY (5 * ST_SECOND)
#define BEFORE_POLLING (300 * ST_MS) /* a thread that a poll is for has run since the span began, or just before */
#define POLLING_SLEEPS 2
#define MAX_QUESTIONED 16 /* threads that wait for the GIL keep waking, so many can seem to have run */
#define MAX_PRODUCERS 32

bool st_watch_has_run(struct st_watch *watch, uint64_t now)
{
    uint64_t cpu = st_thread_cpu(watch->tid);
    if (cpu == watch->cpu_ns)
        return false;
    watch->cpu_ns = cpu;
    watch->active_at = now;
    return true;
}

/* How well a thread explains another's wait. One that is known to work for the waiter gets RELATED more. */
enum {
    NO_WEIGHT = 0,
    NATIVE_SLEEPER = 1,
    RELATED = 2,
    IN_SUBPROCESS = 4,
    COURIER_ON_CPU = 6,
    ON_NETWORK = 8,
    ON_STORAGE = 12,
    ON_CPU = 16
};

static int weight_of_work(enum st_state state)
{
    switch (state) {
    case ST_CPU:
        return ON_CPU;
    case ST_STORAGE:
        return ON_STORAGE;
    case ST_NETWORK:
        return ON_NETWORK;
    case ST_SUBPROCESS:
        return IN_SUBPROCESS;
    case ST_UNKNOWN:
    case ST_RUNQUEUE:
    case ST_LOCK:
    case ST_SLEEP:
    case ST_HANDOFF:
    case ST_IDLE:
    case ST_THREAD:
    case ST_STATE_COUNT:
        break;
    }
    return NO_WEIGHT;
}

struct search {
    const struct st_thread *waiter;
    uint64_t now, since; /* a stranger counts only if it has run since then */
    bool polling;
    bool for_batch; /* the waiter is asking a loader whose workers are not known */
};

static bool is_in_span(const struct st_thread *thread)
{
    return thread->span.phase != ST_PHASE_NONE && thread->span.phase != ST_PHASE_IDLE;
}

static bool asks_for_batch(const struct st_thread *thread, const struct st_watch *watch)
{
    return is_in_span(thread) ? thread->span.of_custom_loader : !thread->has_spans && watch->asks;
}

bool st_is_polling(const struct st_thread *thread, const struct st_watch *watch, const struct st_sample *sample)
{
    return (thread == shim->threads || thread->has_spans) && sample->waits_in == ST_SLEEP &&
           thread->sleeps_in_a_row >= POLLING_SLEEPS &&
           (sample->phase == ST_PHASE_FETCH || asks_for_batch(thread, watch));
}

/* A sleep or a lock explains a wait only where the thread woke the waiter last, or was started for this span. The
 * threads behind a loader may wake each other in a chain, so there any sleeper will do if nothing else does. */
static int weight_of(const struct search *search, const struct st_thread *thread, const struct st_watch *watch,
                     enum st_state state)
{
    const struct st_thread *waiter = search->waiter;
    int weight = weight_of_work(state);
    if (search->for_batch && weight >= ON_NETWORK) /* a loader's threads work side by side, so each counts the same */
        weight = ON_CPU;
    bool recent = watch->active_at >= search->since;
    if (search->polling)
        return recent && !watch->courier && !thread->has_spans && thread != shim->threads ? weight : NO_WEIGHT;
    if (watch->courier)
        return state == ST_CPU ? COURIER_ON_CPU : NO_WEIGHT;
    bool started = watch->creator == waiter->tid && is_in_span(waiter) && watch->born >= waiter->span.began;
    if (st_was_woken_by(waiter, watch) || started)
        return weight != NO_WEIGHT || state == ST_SLEEP || state == ST_LOCK ? weight + RELATED : NO_WEIGHT;
    if (!recent)
        return NO_WEIGHT;
    if (search->for_batch && state == ST_SLEEP)
        return watch->sleeps_natively ? NATIVE_SLEEPER : RELATED;
    return weight;
}

/* Returns the thread's position, or -1. Of those that explain the wait equally well, each is as likely. */
static int find_best(const struct search *search, enum st_state *best_state)
{
    uint32_t count = shim->thread_count;
    int best = -1;
    int best_weight = NO_WEIGHT;
    int questioned = 0;
    uint64_t equals = 0;
    for (uint32_t turn = 0; turn < count; turn++) {
        int i = (int)((turn + search->now / ST_US) % count); /* no thread is always asked first */
        const struct st_thread *thread = &shim->threads[i];
        struct st_watch *watch = &st_watches[i];
        if (thread == search->waiter || !st_is_live((uint32_t)i))
            continue;
        enum st_state state = st_call_state(thread);
        bool ran = watch->looked_at ? watch->active_at == search->now : st_watch_has_run(watch, search->now);
        if (state == ST_UNKNOWN && (ran || watch->was_running) && (best_weight < ON_CPU || search->for_batch) &&
            questioned++ < MAX_QUESTIONED) {
            state = st_thread_whereabouts(watch).state;
            watch->was_running = state == ST_CPU;
        }
        int weight = weight_of(search, thread, watch, state);
        equals = weight > best_weight ? 1 : equals + (weight == best_weight);
        if (weight != NO_WEIGHT && weight >= best_weight && (st_mix(search->now, (uint64_t)i) >> 16) % equals == 0) {
            best = i;
            best_weight = weight;
            *best_state = state;
        }
    }
    return best;
}

static void enlist_producer(struct st_watch *producer)
{
    int producers = 0;
    for (uint32_t i = 0; !producer->is_producer && i < shim->thread_count; i++)
        producers += st_watches[i].is_producer;
    producer->is_producer |= producers < MAX_PRODUCERS;
}

static uint64_t native_stack_of(int position, enum st_state state, uint64_t period, uint64_t parent)
{
    struct st_watch *watch = &st_watches[position];
    if (state == ST_CPU)
        return watch->python_state ? parent : st_interrupt_stack(watch, period, parent);
    return st_native_stack_of(&shim->threads[position], st_thread_whereabouts(watch), parent);
}

void st_follow(const struct st_thread *waiter, struct st_sample *sample, uint64_t now, uint64_t period)
{
    bool polling = sample->waits_in == ST_SLEEP;
    uint64_t polling_since = (is_in_span(waiter) ? waiter->span.began : now) - BEFORE_POLLING;
    struct search search = {waiter, now, polling ? polling_since : now - RECENTLY, polling,
                            asks_for_batch(waiter, &st_watches[waiter - shim->threads])};
    bool sleeps = polling || (waiter->timed_out && sample->waits_in == ST_THREAD);
    enum st_state state = sample->state = sleeps ? ST_SLEEP : ST_LOCK;
    int best = find_best(&search, &state);
    if (best < 0)
        return;
    struct st_watch *watch = &st_watches[best];
    uint64_t stack = st_is_python() ? st_python_stack_of(&shim->threads[best], watch, sample->stack) : sample->stack;
    if (watch->courier && (polling || state != ST_CPU)) { /* it may have become known as one only now */
        sample->state = polling ? ST_SLEEP : ST_LOCK;
        return;
    }
    if (search.for_batch && st_is_python() && !watch->courier) {
        if (state == ST_SLEEP)
            watch->sleeps_natively = stack == sample->stack;
        stack = stack == sample->stack ? native_stack_of(best, state, period, stack) : stack;
        enlist_producer(watch);
    }
    sample->state = watch->courier ? ST_HANDOFF : state;
    sample->stack = stack;
    sample->followed = watch->tid;
    struct st_watch *waiting = &st_watches[waiter - shim->threads];
    if (watch->place.code && watch->place.origin >= waiting->place.origin)
        waiting->explaining = watch->place;
}
