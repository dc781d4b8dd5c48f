/* Notices that the whole process was stopped or frozen: the tracer lost time, asleep or at work, that nothing else
 * explains. */
#include "tracer/sample.h"

#include <string.h>
#include <sys/resource.h>

#define SHORTEST_STOP (300 * ST_MS)
#define SHORTEST_UNCHECKED_STOP (5 * ST_SECOND) /* where the kernel keeps no run-queue times */
#define LATE (10 * ST_MS)
#define READING_LIFE ST_SECOND

static struct {
    uint64_t runqueue_ns, disk_reads, read_at;
    bool has_runqueue;
    uint64_t awake_since, process_cpu_ns, blocked_ns; /* of the stretch of work that has not been judged */
    struct st_stopped unreported;
} known;

/* What has held the tracer up since the last reading. */
struct delays {
    uint64_t runqueue_ns;
    bool read_disk;
};

void st_stops_forget(void)
{
    known = (typeof(known)){0};
}

static struct delays read_delays(uint64_t now)
{
    char text[96];
    struct rusage usage = {0};
    uint64_t runqueue_before = known.runqueue_ns;
    uint64_t reads_before = known.disk_reads;
    st_read_file("/proc/thread-self/schedstat", text, sizeof text);
    getrusage(RUSAGE_THREAD, &usage);
    known.has_runqueue = text[strspn(text, "0 \n")] != '\0';
    known.runqueue_ns = st_number_after(text, " ");
    known.disk_reads = (uint64_t)(usage.ru_majflt + usage.ru_inblock);
    known.read_at = now;
    return (struct delays){known.runqueue_ns > runqueue_before ? known.runqueue_ns - runqueue_before : 0,
                           known.disk_reads != reads_before};
}

static void add_if_stop(uint64_t began, uint64_t explained, uint64_t now)
{
    if (now < began + explained + (known.has_runqueue ? SHORTEST_STOP : SHORTEST_UNCHECKED_STOP))
        return;
    known.unreported.time = now;
    known.unreported.duration_ns += now - began - explained;
}

void st_tick_may_have_blocked(uint64_t since)
{
    known.blocked_ns += st_now() - since;
}

/* At work the tracer can also wait for a disk, or for a thread of the host's that holds a lock and computes, as one
 * that unmaps much memory does. On a crowded machine that thread queues for a core, about as long as the tracer does.
 * In a stopped process no thread computes or queues. */
static void judge_work(uint64_t now)
{
    if (!known.awake_since || now < known.awake_since + SHORTEST_STOP)
        return;
    uint64_t cpu_ns = st_clock(CLOCK_PROCESS_CPUTIME_ID) - known.process_cpu_ns;
    struct delays delays = read_delays(now);
    if (!delays.read_disk && 2 * (cpu_ns + delays.runqueue_ns) < now - known.awake_since)
        add_if_stop(known.awake_since, delays.runqueue_ns + known.blocked_ns + cpu_ns, now);
    known.awake_since = now;
    known.process_cpu_ns += cpu_ns;
    known.blocked_ns = 0;
}

void st_sleep_noticing_stops(uint32_t wake, uint64_t duration)
{
    uint64_t began = st_now();
    judge_work(began);
    if (began - known.read_at > READING_LIFE)
        read_delays(began);
    st_futex_wait(&shim->wake, wake, duration);
    uint64_t now = st_now();
    if (now >= began + duration + LATE)
        add_if_stop(began, duration + read_delays(now).runqueue_ns, now);
    known.awake_since = now;
    known.process_cpu_ns = st_clock(CLOCK_PROCESS_CPUTIME_ID);
    known.blocked_ns = 0;
}

void st_report_stop(uint64_t now)
{
    judge_work(now);
    if (!known.unreported.duration_ns)
        return;
    st_samples_skip(known.unreported.duration_ns, now);
    st_fire(ST_EVENT_stopped, &known.unreported);
    known.unreported = (struct st_stopped){0};
}
