/* The tracer thread's loop: look, drain, sleep. */
#include "shared/thread_count.h"
#include "tracer/sample.h"

#include <string.h>

#define SHORTEST_PERIOD (10 * ST_MS)
#define LONGEST_PERIOD (100 * ST_MS)
#define COST_SHARE 300 /* a tick may cost one part in this many of the period */
#define AGE_SHARE 150  /* a start-up or a training run that has lasted long needs fewer samples per second */
#define COST_MEMORY 8  /* ticks, of the moving average of their cost */
#define COST_LEEWAY (20 * ST_US)
#define ATTACH_POLL (500 * ST_US)
#define DEFINITIONS_LIFE (300 * ST_SECOND) /* covers rotations by the user, and lost events */

/* While a loop without probes keeps asking an iterator, its share of waiting comes from the samples alone. */
#define ESTIMATING_PERIOD (3 * ST_MS)
#define ESTIMATING_COST_SHARE 60
#define ESTIMATING_AGE_SHARE 1000
#define ASKING_MEMORY 16   /* ticks */
#define KEEPS_ASKING 0.08F /* more than one tick adds */

struct st_shim *shim;

static struct loop {
    bool was_recording;
    uint32_t generation, flush, daemon;
    uint64_t defined_at, reported_at, period, cost, cpu_ns;
    uint64_t estimated_ns;
    float asking; /* the main thread's recent share of that */
} loop;

static bool changed(uint32_t *known, uint32_t value)
{
    bool differs = *known != value;
    *known = value;
    return differs;
}

static bool define_if_due(uint64_t now)
{
    bool rotated = shim->shared && changed(&loop.generation, shim->shared->generation + shim->shared->daemon);
    if (loop.was_recording && !rotated && now - loop.defined_at < DEFINITIONS_LIFE)
        return false;
    loop.defined_at = now;
    st_stacks_forget();
    st_report_process();
    st_definitions_repeat();
    return true;
}

static void tick(uint64_t now, bool flush)
{
    uint64_t head = shim->head; /* so that a span follows the samples that were taken in it */
    flush |= shim->shared && changed(&loop.flush, shim->shared->flush);
    bool defined = define_if_due(now);
    bool report = flush || defined || now - loop.reported_at >= ST_SECOND;
    st_report_stop(now);
    st_threads_update(now);
    st_sample_threads(now, loop.period, report);
    st_drain(head, true);
    st_measure_usage(atomic_exchange(&shim->usage_wanted, 0));
    if (report) {
        loop.reported_at = now;
        uint32_t busy = st_threads_report(now, flush);
        st_report_steps();
        st_watch_for_standstill(now);
        st_report_counters(now, busy);
    }
}

static void discard(void)
{
    st_drain(shim->head, false);
    st_threads_discard();
}

static void work(uint64_t now, bool flush)
{
    st_session_follow();
    bool recording = st_recording() && shim->attached && (!shim->shared || shim->shared->recording);
    if (recording)
        tick(now, flush);
    else if (shim->attached && !(shim->shared && shim->shared->recording))
        discard(); /* a recorder that is replacing its daemon gets the backlog instead */
    loop.was_recording = recording;
}

static uint64_t age(uint64_t now)
{
    uint64_t since = shim->first_span ? shim->first_span : shim->started;
    return now > since ? now - since : 0;
}

static bool is_estimating(void)
{
    loop.asking += ((float)st_watches[0].asks - loop.asking) / ASKING_MEMORY;
    return !shim->first_span && !shim->is_worker && (loop.asking > KEEPS_ASKING || shim->has_unprobed_names);
}

static void adapt_period(uint64_t now)
{
    uint64_t cpu = st_clock(CLOCK_THREAD_CPUTIME_ID);
    uint64_t cost = cpu - loop.cpu_ns;
    loop.cpu_ns = cpu;
    uint64_t believable = 2 * loop.cost + COST_LEEWAY;
    if (cost > believable) /* one expensive tick, as the first is, says little about the next */
        cost = believable;
    loop.cost = ((COST_MEMORY - 1) * loop.cost + cost) / COST_MEMORY;
    bool estimating = is_estimating();
    loop.estimated_ns += estimating ? loop.period : 0;
    uint64_t period = estimating ? ESTIMATING_PERIOD + loop.estimated_ns / ESTIMATING_AGE_SHARE
                                 : SHORTEST_PERIOD + age(now) / AGE_SHARE;
    uint64_t affordable = loop.cost * (estimating ? ESTIMATING_COST_SHARE : COST_SHARE);
    if (period < affordable)
        period = affordable;
    loop.period = period < LONGEST_PERIOD && loop.was_recording ? period : LONGEST_PERIOD;
}

/* Uneven sleeps, so that the samples cannot fall into step with the job's own rhythm. */
static uint64_t next_sleep(uint64_t now)
{
    if (!shim->attached && now - shim->started < ST_SECOND)
        return ATTACH_POLL;
    return loop.period / 2 + (st_mix(now, (uint64_t)shim->pid) >> 16) % loop.period;
}

ST_EXPORT st_tracer_main_fn stalltrace_tracer_main;

void stalltrace_tracer_main(struct st_shim *shared, bool forked)
{
    static uint32_t watched; /* by an ancestor */
    shim = shared;
    memset(st_watches, 0, watched * sizeof st_watches[0]);
    loop = (struct loop){.period = SHORTEST_PERIOD};
    st_written = 0;
    st_definitions_forget();
    st_identity_forget();
    st_places_forget();
    st_counters_forget();
    st_memory_forget(forked);
    st_progress_forget();
    st_stops_forget();
    st_session_open(forked);

    for (uint32_t halted_for = 0; !shim->leaving;) {
        uint32_t wake = shim->wake;
        uint32_t requested = shim->requested;
        bool flush = requested != shim->served;
        uint64_t now = st_now();
        shim->ticking = 1;
        bool may_work = !shim->forking;
        uint32_t parked = shim->parked;
        if (may_work && (!parked || parked != halted_for)) {
            halted_for = flush ? parked : 0;
            work(now, flush);
            watched = shim->thread_count;
        }
        shim->ticking = 0;
        shim->rounds++;
        if (shim->forking)
            st_futex_wake(&shim->ticking);
        if (may_work && flush) {
            shim->served = requested;
            st_futex_wake(&shim->served);
        }
        if (shim->host_threads == 0 && st_count_host_threads(shim) == 0)
            syscall(SYS_exit_group, 0);
        adapt_period(now);
        uint64_t sleep = may_work ? next_sleep(now) : ST_MS;
        if (loop.was_recording) {
            st_sleep_noticing_stops(wake, sleep);
        } else {
            st_stops_forget();
            st_futex_wait(&shim->wake, wake, sleep);
        }
    }
    st_session_close();
}
