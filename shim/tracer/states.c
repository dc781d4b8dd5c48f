/* Takes the samples: what each watched thread is doing, or what the thread that it waits for is doing. */
#include "tracer/sample.h"

#define LONG_STALL (100 * ST_MS)

void st_sample_release(struct st_watch *watch)
{
    if (watch->held.weight_ms > 0)
        st_fire_sample(watch);
    watch->held.weight_ms = watch->held.runqueue_ms = 0;
    watch->held.looks = 0;
}

void st_samples_skip(uint64_t duration, uint64_t now)
{
    for (uint32_t i = 0; i < shim->thread_count; i++) {
        struct st_watch *watch = &st_watches[i];
        st_sample_release(watch);
        if (watch->looked_at)
            watch->looked_at = watch->looked_at + duration < now ? watch->looked_at + duration : now;
    }
}

/* Its frames are in the samples of the thread that waits for it, so its own need only its state. */
static bool is_only_producer(const struct st_thread *thread, const struct st_watch *watch)
{
    return watch->is_producer && thread != shim->threads && !thread->has_spans;
}

static void look(struct st_thread *thread, struct st_watch *watch, struct st_sample *sample, uint64_t period)
{
    sample->waits_in = sample->state = st_call_state(thread);
    struct st_whereabouts where = {ST_UNKNOWN, 0, 0};
    if (sample->state == ST_UNKNOWN || !st_is_python())
        where = st_thread_whereabouts(watch);
    if (sample->state == ST_UNKNOWN) {
        sample->state = where.state;
        sample->waits_in = where.state == ST_CPU ? ST_CPU : ST_UNKNOWN;
    }
    watch->place = (struct st_place){0};
    if (!st_is_python())
        sample->stack =
            where.state == ST_CPU ? st_interrupt_stack(watch, period, 0) : st_native_stack_of(thread, where, 0);
    else if (sample->phase != ST_PHASE_IDLE && !is_only_producer(thread, watch))
        sample->stack = st_python_stack_of(thread, watch, 0);
    watch->explaining = watch->place;
}

/* A call that has lasted long gets a native stack, for its event. */
static void watch_for_stall(struct st_thread *thread, struct st_watch *watch, uint64_t now)
{
    if (!thread->call_frame || thread->calls != watch->calls_seen) {
        watch->calls_seen = thread->calls;
        watch->blocked_since = now;
        watch->stall_unwound = false;
    } else if (!watch->stall_unwound && now - watch->blocked_since >= LONG_STALL &&
               thread->span.phase != ST_PHASE_IDLE && !is_only_producer(thread, watch)) {
        watch->stall_unwound = true;
        uint64_t stack = st_native_stack_of(thread, st_thread_whereabouts(watch), 0);
        if (thread->calls == watch->calls_seen)
            thread->stall_stack = stack;
    }
}

static bool alike(const struct st_sample *one, const struct st_sample *other)
{
    return one->state == other->state && one->waits_in == other->waits_in && one->phase == other->phase &&
           one->aside == other->aside && one->stack == other->stack && one->followed == other->followed;
}

static struct st_sample begin_sample(const struct st_thread *thread, uint64_t now)
{
    return (struct st_sample){.tid = thread->tid, .time = now, .phase = thread->span.phase, .aside = thread->aside};
}

static bool has_moved_on(const struct st_thread *thread, const struct st_sample *sample)
{
    return st_is_python() && (thread->span.phase != sample->phase || thread->aside != sample->aside);
}

static void sample_thread(struct st_thread *thread, struct st_watch *watch, uint64_t now, uint64_t period)
{
    struct st_sample sample = begin_sample(thread, now);
    uint64_t span_began = thread->span.began;
    bool ran = watch->active_at == now;
    bool settled = watch->held.tid && !ran && !watch->follows && watch->held.waits_in != ST_CPU;
    if (settled) { /* it has not moved, so neither has its stack */
        sample = watch->held;
        sample.time = now;
        sample.runqueue_ms = 0;
        st_places_note(watch, now, st_now());
    } else {
        uint64_t began = st_now();
        look(thread, watch, &sample, period);
        if (has_moved_on(thread, &sample)) { /* a step's stack under a wait's name would make that wait a step */
            sample = begin_sample(thread, now);
            span_began = thread->span.began;
            look(thread, watch, &sample, period);
        }
        watch->follows = sample.state == ST_THREAD || st_is_polling(thread, watch, &sample);
        if (watch->follows && (thread == shim->threads || thread->has_spans)) {
            st_follow(thread, &sample, now, period);
        } else if (watch->follows) { /* a pool's thread that waits for work */
            sample.state = ST_IDLE;
            watch->follows = false;
        }
        st_places_note(watch, began, st_now());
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
    sample.looks = watch->held.looks + 1;
    watch->held = sample;
    if (!settled) {
        watch->held_place = watch->explaining;
        watch->held_purpose = st_purpose_of_sample(thread, &sample);
    }
}

/* In Python, other threads matter only if a watched one waits for them. */
static bool is_watched(const struct st_thread *thread)
{
    return thread->status == ST_THREAD_LIVE && (thread == shim->threads || thread->has_spans ||
                                                st_watches[thread - shim->threads].is_producer || !st_is_python());
}

void st_sample_threads(uint64_t now, uint64_t period, bool all)
{
    uint32_t count = shim->thread_count;
    for (uint32_t i = 0; i < count; i++) {
        struct st_watch *watch = &st_watches[i];
        if (!is_watched(&shim->threads[i]) || !watch->tid)
            continue;
        if (!watch->looked_at) {
            bool is_from_start = i == 0 && !shim->starts_late;
            watch->looked_at = is_from_start && st_is_python() ? shim->started : now;
            watch->runqueue_ns = is_from_start ? 0 : st_thread_runqueue(watch);
        }
        st_watch_has_run(watch, now);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!is_watched(&shim->threads[i]) || !st_watches[i].looked_at)
            continue;
        sample_thread(&shim->threads[i], &st_watches[i], now, period);
        if (all)
            st_sample_release(&st_watches[i]);
    }
}
