/* When each watched thread last got anywhere, and when the threads and children that it may wait for did.
 *
 * A thread is active while it computes, moves bytes, is woken by another, or sleeps, since a sleep ends by itself.
 */
#include "tracer/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WITHOUT_BATCH (2 * ST_SECOND) /* before which nothing is measured */
#define COMPUTING 10                  /* one part of a core in this many */
#define MOST_CHILDREN 8
#define GENERATIONS 3   /* a shell, its program, and that one's helper */
#define PARTNER_STEPS 3 /* a pool hands a task through two threads of its own */

static uint64_t measured_at;

static bool computes(uint64_t cpu_ns, uint64_t earlier_ns, uint64_t now)
{
    uint64_t elapsed = now - measured_at < WITHOUT_BATCH ? now - measured_at : WITHOUT_BATCH;
    return cpu_ns > earlier_ns && cpu_ns - earlier_ns >= elapsed / COMPUTING;
}

/* The kernel's counts include what libc reads and writes by itself, and rise during a long write. */
static uint64_t bytes_moved(const char *text)
{
    return st_number_after(text, "rchar:") + st_number_after(text, "wchar:") + st_number_after(text, "\nread_bytes:") +
           st_number_after(text, "\nwrite_bytes:");
}

static void raise_to(uint64_t *latest, uint64_t time)
{
    *latest = time > *latest ? time : *latest;
}

static void measure_thread(const struct st_thread *thread, struct st_activity *activity, uint64_t now)
{
    uint64_t cpu_ns = st_thread_cpu(thread->tid);
    if (st_call_state(thread) == ST_SLEEP)
        activity->active_at = now;
    if (cpu_ns == activity->cpu_ns)
        return;
    char path[64];
    char text[256];
    snprintf(path, sizeof path, "/proc/self/task/%d/io", thread->tid);
    st_read_file(path, text, sizeof text);
    uint64_t bytes = bytes_moved(text) + thread->sent_bytes;
    if (computes(cpu_ns, activity->cpu_ns, now))
        activity->active_at = activity->computed_at = now;
    if (thread->replies != activity->replies)
        activity->active_at = activity->moved_at = activity->answered_at = now;
    if (bytes != activity->bytes)
        activity->active_at = activity->moved_at = now;
    raise_to(&activity->active_at, thread->woken_at);
    activity->cpu_ns = cpu_ns;
    activity->bytes = bytes;
    activity->replies = thread->replies;
}

static void add_child(struct st_children *sums, pid_t pid)
{
    char path[48];
    char text[256];
    clockid_t clock = 0;
    snprintf(path, sizeof path, "/proc/%d/task/%d/io", pid, pid); /* a tracer's own reads are no sign of life */
    st_read_file(path, text, sizeof text);
    sums->bytes += bytes_moved(text);
    sums->written += st_number_after(text, "wchar:");
    sums->cpu_ns += clock_getcpuclockid(pid, &clock) == 0 ? st_clock(clock) : 0;
    snprintf(path, sizeof path, "/proc/%d/wchan", pid);
    st_read_file(path, text, sizeof text);
    sums->sleep |= strstr(text, "nanosleep") != NULL;
}

/* A child may have no tracer of its own. The youngest come last, and a loader's workers are not waited for here. */
static void add_children(struct st_children *sums, pid_t pid, pid_t tid, int generations) // NOLINT(misc-no-recursion)
{
    char path[64];
    char text[4096];
    pid_t youngest[MOST_CHILDREN] = {0};
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, tid);
    st_read_file(path, text, sizeof text);
    char *rest = text;
    for (size_t count = 0; *rest && rest[1]; rest++) {
        pid_t child = (pid_t)strtol(rest, &rest, 10);
        if (st_identity_of(child).worker < 0)
            youngest[count++ % MOST_CHILDREN] = child;
    }
    for (size_t i = 0; i < MOST_CHILDREN && youngest[i]; i++) {
        add_child(sums, youngest[i]);
        if (generations > 1)
            add_children(sums, youngest[i], youngest[i], generations - 1);
    }
}

static bool children_are_active(pid_t parent, struct st_activity *activity, uint64_t now)
{
    struct st_children sums = {0};
    add_children(&sums, shim->pid, parent, GENERATIONS);
    bool active =
        sums.sleep || sums.bytes != activity->children.bytes || computes(sums.cpu_ns, activity->children.cpu_ns, now);
    activity->children = sums;
    return active;
}

static bool have_met(uint32_t one, uint32_t other)
{
    return st_was_woken_by(&shim->threads[one], &st_watches[other]) ||
           st_was_woken_by(&shim->threads[other], &st_watches[one]);
}

/* Those that hand work to the waiter or take it from it, directly or not. */
static void find_partners(uint32_t waiter, uint32_t count, uint8_t steps_away[ST_MAX_THREADS])
{
    memset(steps_away, 0, count);
    steps_away[waiter] = 1;
    for (uint8_t step = 1; step <= PARTNER_STEPS; step++)
        for (uint32_t near = 0; near < count; near++)
            for (uint32_t i = 0; steps_away[near] == step && i < count; i++)
                if (!steps_away[i] && st_is_live(i) && have_met(near, i))
                    steps_away[i] = step + 1;
}

static void look_at_other_threads(uint32_t waiter, uint32_t count, struct st_progress *awaited)
{
    uint8_t steps_away[ST_MAX_THREADS];
    find_partners(waiter, count, steps_away);
    for (uint32_t i = 0; i < count; i++) {
        const struct st_watch *other = &st_watches[i];
        if (i == waiter || !st_is_live(i))
            continue;
        raise_to(&awaited->partners_at, steps_away[i] ? other->activity.active_at : 0);
        raise_to(&awaited->started_at, other->born > shim->first_span ? other->activity.active_at : 0);
        raise_to(&awaited->any_thread_at, other->activity.computed_at);
    }
}

static bool may_be_training(uint32_t position)
{
    const struct st_thread *thread = &shim->threads[position];
    return st_is_live(position) && (!position || thread->has_spans) && thread->span.phase != ST_PHASE_IDLE;
}

void st_report_activity(uint64_t now, uint64_t last_batch)
{
    uint32_t count = shim->thread_count;
    if (now < last_batch + WITHOUT_BATCH || !st_is_python() || shim->parked)
        return;
    bool any_waits = false; /* for another thread */
    for (uint32_t i = 0; i < count; i++)
        any_waits |= may_be_training(i) && st_watches[i].follows;
    for (uint32_t i = 0; i < count; i++)
        if (may_be_training(i) || (any_waits && st_is_live(i)))
            measure_thread(&shim->threads[i], &st_watches[i].activity, now);
    for (uint32_t i = 0; i < count; i++) {
        struct st_activity *activity = &st_watches[i].activity;
        if (!may_be_training(i))
            continue;
        if (st_watches[i].follows)
            look_at_other_threads(i, count, &activity->awaited);
        if (activity->active_at != now && children_are_active(shim->threads[i].tid, activity, now))
            activity->awaited.children_at = now;
        struct st_progress event = activity->awaited;
        event.tid = shim->threads[i].tid;
        event.time = now;
        event.active_at = activity->active_at;
        event.moved_at = activity->moved_at;
        event.answered_at = activity->answered_at;
        st_fire(ST_EVENT_progress, &event);
    }
    measured_at = now;
}
