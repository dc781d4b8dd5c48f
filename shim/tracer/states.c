/* Takes the samples: what each watched thread is doing, or what the thread that it waits for is doing. */
#include "tracer/sample.h"

#define LONG_STALL (100 * ST_MS)
#define RECENTLY (5 * ST_SECOND)
#define MAX_QUESTIONED 16 /* threads that wait for the GIL keep waking, so many can seem to have run */

static bool is_python(void)
{
    return shim->python_version[0] != '\0';
}

/* Updates the thread's CPU time, and says whether it has run since the last look. */
static bool has_run(struct st_watch *watch, uint64_t now)
{
    uint64_t cpu = st_thread_cpu(watch->tid);
    if (cpu == watch->cpu_ns)
        return false;
    watch->cpu_ns = cpu;
    watch->active_at = now;
    return true;
}

static enum st_state call_state(const struct st_thread *thread)
{
    return thread->call_frame ? thread->call_state : ST_UNKNOWN;
}

/* How well a thread explains another's wait. The thread that last woke the waiter gets WAKER more. */
enum { NO_WEIGHT = 0, WAKER = 1, IN_SUBPROCESS = 2, COURIER_ON_CPU = 3, ON_NETWORK = 4, ON_STORAGE = 6, ON_CPU = 8 };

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

/* Only a known waker's sleep or lock explains anything. */
static int weight_of(enum st_state state, bool waker, bool recent)
{
    int weight = weight_of_work(state);
    if (!waker)
        return recent ? weight : NO_WEIGHT;
    return weight != NO_WEIGHT || state == ST_SLEEP || state == ST_LOCK ? weight + WAKER : NO_WEIGHT;
}

/* Finds the thread that best explains a wait for a thread, and gives the sample its state and its frames. */
static void follow(const struct st_thread *waiter, struct st_sample *sample, uint64_t now)
{
    uint32_t count = shim->thread_count;
    uint32_t best = count;
    int best_weight = NO_WEIGHT;
    int questioned = 0;
    sample->state = waiter->timed_out && sample->waits_in == ST_THREAD ? ST_SLEEP : ST_LOCK;
    for (uint32_t turn = 0; turn < count; turn++) {
        uint32_t i = (uint32_t)((turn + now / ST_US) % count); /* no thread is always asked first */
        const struct st_thread *thread = &shim->threads[i];
        struct st_watch *watch = &st_watches[i];
        if (thread == waiter || thread->status != ST_THREAD_LIVE || !watch->tid)
            continue;
        enum st_state state = call_state(thread);
        bool ran = watch->looked_at ? watch->active_at == now : has_run(watch, now);
        if (state == ST_UNKNOWN && (ran || watch->was_running) &&
            (sample->state != ST_CPU || st_watches[best].courier) && questioned++ < MAX_QUESTIONED) {
            state = st_thread_whereabouts(watch).state;
            watch->was_running = state == ST_CPU;
        }
        int weight = weight_of(state, thread->tid == waiter->waker, now - watch->active_at < RECENTLY);
        if (watch->courier)
            weight = state == ST_CPU ? COURIER_ON_CPU : NO_WEIGHT;
        if (weight > best_weight) {
            best = i;
            best_weight = weight;
            sample->state = state;
        }
    }
    if (best == count || !is_python())
        return;
    uint64_t stack = st_python_stack_of(&shim->threads[best], &st_watches[best], sample->stack);
    if (st_watches[best].courier)
        sample->state = sample->state == ST_CPU ? ST_HANDOFF : ST_LOCK;
    if (sample->state != ST_LOCK || !st_watches[best].courier)
        sample->stack = stack;
}

void st_sample_release(struct st_watch *watch)
{
    if (watch->held.weight_ms > 0)
        st_fire(is_python() ? ST_EVENT_sample : ST_EVENT_native_sample, &watch->held);
    watch->held.weight_ms = watch->held.runqueue_ms = 0;
}

static void look(struct st_thread *thread, struct st_watch *watch, struct st_sample *sample, uint64_t period)
{
    sample->waits_in = sample->state = call_state(thread);
    struct st_whereabouts where = {ST_UNKNOWN, 0, 0};
    if (sample->state == ST_UNKNOWN || !is_python())
        where = st_thread_whereabouts(watch);
    if (sample->state == ST_UNKNOWN) {
        sample->state = where.state;
        sample->waits_in = where.state == ST_CPU ? ST_CPU : ST_UNKNOWN;
    }
    if (!is_python())
        sample->stack = where.state == ST_CPU ? st_interrupt_stack(watch, period) : st_native_stack_of(thread, where);
    else if (sample->phase != ST_PHASE_IDLE)
        sample->stack = st_python_stack_of(thread, watch, 0);
}

/* A call that has lasted long gets a native stack, for its event. */
static void watch_for_stall(struct st_thread *thread, struct st_watch *watch, uint64_t now)
{
    if (!thread->call_frame || thread->calls != watch->calls_seen) {
        watch->calls_seen = thread->calls;
        watch->blocked_since = now;
        watch->stall_unwound = false;
    } else if (!watch->stall_unwound && now - watch->blocked_since >= LONG_STALL &&
               thread->span.phase != ST_PHASE_IDLE) {
        watch->stall_unwound = true;
        uint64_t stack = st_native_stack_of(thread, st_thread_whereabouts(watch));
        if (thread->calls == watch->calls_seen)
            thread->stall_stack = stack;
    }
}

static bool alike(const struct st_sample *one, const struct st_sample *other)
{
    return one->state == other->state && one->waits_in == other->waits_in && one->phase == other->phase &&
           one->aside == other->aside && one->stack == other->stack;
}

static void sample_thread(struct st_thread *thread, struct st_watch *watch, uint64_t now, uint64_t period)
{
    struct st_sample sample = {.tid = thread->tid, .time = now, .phase = thread->span.phase, .aside = thread->aside};
    uint64_t span_began = thread->span.began;
    bool ran = watch->active_at == now;
    bool settled = watch->held.tid && !ran && !watch->follows && watch->held.waits_in != ST_CPU;
    if (settled) { /* it has not moved, so neither has its stack */
        sample = watch->held;
        sample.time = now;
        sample.runqueue_ms = 0;
    } else {
        look(thread, watch, &sample, period);
        watch->follows = sample.state == ST_THREAD;
        if (watch->follows && (is_python() || thread == shim->threads || thread->marked)) {
            follow(thread, &sample, now);
        } else if (watch->follows) { /* a pool's thread that waits for work */
            sample.state = ST_IDLE;
            watch->follows = false;
        }
        uint64_t runqueue = st_thread_runqueue(watch);
        sample.runqueue_ms = runqueue > watch->runqueue_ns ? st_ms(runqueue - watch->runqueue_ns) : 0;
        watch->runqueue_ns = runqueue;
    }
    sample.weight_ms = st_ms(now - watch->looked_at);
    watch->looked_at = now;
    watch_for_stall(thread, watch, now);
    st_count_step(thread, watch, &sample);

    /* Like samples are one event, as long as they are of one span. */
    if (span_began != watch->span_began || !alike(&sample, &watch->held))
        st_sample_release(watch);
    watch->span_began = span_began;
    sample.weight_ms += watch->held.weight_ms;
    sample.runqueue_ms += watch->held.runqueue_ms;
    watch->held = sample;
}

/* In Python, other threads matter only while a watched one waits for them. */
static bool is_watched(const struct st_thread *thread)
{
    return thread->status == ST_THREAD_LIVE && (thread == shim->threads || thread->marked || !is_python());
}

void st_sample_threads(uint64_t now, uint64_t period, bool all)
{
    uint32_t count = shim->thread_count;
    for (uint32_t i = 0; i < count; i++) {
        struct st_watch *watch = &st_watches[i];
        if (!is_watched(&shim->threads[i]) || !watch->tid)
            continue;
        if (!watch->looked_at) {
            watch->looked_at = i == 0 && is_python() ? shim->started : now;
            watch->runqueue_ns = i == 0 ? 0 : st_thread_runqueue(watch);
        }
        has_run(watch, now);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!is_watched(&shim->threads[i]) || !st_watches[i].looked_at)
            continue;
        sample_thread(&shim->threads[i], &st_watches[i], now, period);
        if (all)
            st_sample_release(&st_watches[i]);
    }
}
