/* Notices that the whole process was stopped or frozen: the tracer overslept, and was not waiting for a core. */
#include "tracer/sample.h"

#include <string.h>

#define SHORTEST_STOP (300 * ST_MS)
#define SHORTEST_UNCHECKED_STOP (5 * ST_SECOND) /* where the kernel keeps no run-queue times */
#define LATE (10 * ST_MS)
#define READING_LIFE ST_SECOND

static struct {
    uint64_t runqueue_ns, read_at;
    bool has_runqueue;
    struct st_stopped unreported;
} known;

void st_stops_forget(void)
{
    known = (typeof(known)){0};
}

/* Returns the tracer's run-queue time since the last reading. */
static uint64_t read_runqueue(uint64_t now)
{
    char text[96];
    uint64_t before = known.runqueue_ns;
    st_read_file("/proc/thread-self/schedstat", text, sizeof text);
    known.has_runqueue = text[strspn(text, "0 \n")] != '\0';
    known.runqueue_ns = st_number_after(text, " ");
    known.read_at = now;
    return known.runqueue_ns > before ? known.runqueue_ns - before : 0;
}

void st_sleep_noticing_stops(uint32_t wake, uint64_t duration)
{
    uint64_t began = st_now();
    if (began - known.read_at > READING_LIFE)
        read_runqueue(began);
    st_futex_wait(&shim->wake, wake, duration);
    uint64_t now = st_now();
    if (now < began + duration + LATE)
        return;
    uint64_t explained = duration + read_runqueue(now);
    if (now < began + explained + (known.has_runqueue ? SHORTEST_STOP : SHORTEST_UNCHECKED_STOP))
        return;
    known.unreported.time = now;
    known.unreported.duration_ns += now - began - explained;
}

void st_report_stop(uint64_t now)
{
    if (!known.unreported.duration_ns)
        return;
    st_samples_skip(known.unreported.duration_ns, now);
    st_fire(ST_EVENT_stopped, &known.unreported);
    known.unreported = (struct st_stopped){0};
}
