/* Whether a process gets anywhere: its batches and the bytes that it moves. And where its threads are, if it does not.
 */
#include "tracer/sample.h"

#define FIRST_ROLL_CALL (2 * ST_SECOND) /* into a standstill; each later one waits twice as long */
#define LONGEST_PAUSE (60 * ST_SECOND)
#define MOST_CALLED 32

static struct {
    uint64_t batches, last_batch, last_fetch, network_bytes;
    uint64_t still_since, place, still_batches, pause, next_roll_call;
} known;

void st_progress_forget(void)
{
    known = (typeof(known)){0};
}

void st_count_batches(enum st_event_type type, const union st_event *event)
{
    if (type == ST_EVENT_work && event->work.phase == ST_PHASE_FETCH)
        known.last_fetch = event->work.time;
    if ((type != ST_EVENT_wait && type != ST_EVENT_work) || event->wait.phase != ST_PHASE_NEXT ||
        event->wait.outcome != ST_BATCH)
        return;
    known.batches += event->wait.grouped ? event->wait.grouped : 1;
    known.last_batch = event->wait.time;
}

static void count_network(void)
{
    for (uint32_t i = 0; i < shim->thread_count; i++) {
        uint64_t bytes = shim->threads[i].bytes[ST_NETWORK] + shim->threads[i].sent_bytes;
        known.network_bytes += bytes > st_watches[i].network_bytes ? bytes - st_watches[i].network_bytes : 0;
        st_watches[i].network_bytes = bytes;
    }
}

static bool stands_still(uint64_t now)
{
    return known.still_since && now - known.still_since >= FIRST_ROLL_CALL;
}

void st_measure_progress(struct st_counters *event, uint64_t now)
{
    count_network();
    event->batches = known.batches;
    event->last_batch = known.last_batch;
    event->network_bytes = known.network_bytes;
    char text[256];
    st_read_file("/proc/self/io", text, sizeof text);
    event->written_bytes = st_number_after(text, "wchar:");
    if (stands_still(now) && st_watches[0].held.state == ST_SUBPROCESS && shim->threads[0].span.phase == ST_PHASE_NONE)
        event->children_bytes = st_watches[0].activity.children.written;
}

/* Samples follow a wait only into a thread that is at work, and one that is stuck is not. */
static void call_roll(uint64_t now)
{
    int called = 0;
    for (uint32_t i = 1; i < shim->thread_count && called < MOST_CALLED; i++) {
        const struct st_thread *thread = &shim->threads[i];
        struct st_watch *watch = &st_watches[i];
        if (!st_is_live(i))
            continue;
        struct st_sample place = {.tid = thread->tid, .time = now, .stack = st_python_stack_of(thread, watch, 0)};
        if (!place.stack || watch->courier)
            continue;
        place.state = st_call_state(thread);
        place.waits_in = place.state = place.state == ST_UNKNOWN ? st_thread_whereabouts(watch).state : place.state;
        place.phase = thread->span.phase;
        place.followed = watch->is_producer || st_was_woken_by(shim->threads, watch) ? thread->tid : 0;
        st_fire(ST_EVENT_standstill, &place);
        called++;
    }
}

void st_watch_for_standstill(uint64_t now)
{
    st_report_activity(now, shim->is_worker ? known.last_fetch : known.last_batch);
    const struct st_sample *seen = &st_watches[0].held;
    uint64_t place = seen->phase != ST_PHASE_NONE ? shim->threads[0].span.began : seen->stack;
    if (place != known.place || known.batches != known.still_batches || seen->phase == ST_PHASE_IDLE) {
        known.place = place;
        known.still_batches = known.batches;
        known.still_since = now;
        known.pause = FIRST_ROLL_CALL;
        known.next_roll_call = now + known.pause;
    } else if (st_is_python() && now >= known.next_roll_call && !shim->parked) {
        call_roll(now);
        known.next_roll_call = now + known.pause;
        known.pause = 2 * known.pause < LONGEST_PAUSE ? 2 * known.pause : LONGEST_PAUSE;
    }
}
