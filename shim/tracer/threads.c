/* Reports the host's threads: their births, their totals, and the spans that they have been in for a while. */
#include "tracer/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPEN_SPAN (500 * ST_MS)
#define TOTALS_INTERVAL (5 * ST_SECOND)

static void report_birth(struct st_watch *watch, struct st_birth *birth)
{
    struct st_watch creator = {0};
    watch->creator = birth->creator;
    watch->born = birth->time;
    watch->thread_role = st_thread_role_from(&birth->python);
    struct st_pthread_create event = {.tid = birth->creator, .time = birth->time, .thread = watch->tid};
    event.stack = st_intern_python(0, &birth->python, &creator);
    event.native_stack = st_intern_native(0, &birth->native);
    event.library = st_library_of((uintptr_t)birth->routine);
    st_fire(ST_EVENT_pthread_create, &event);
    free(birth);
}

static void report_totals(const struct st_thread *thread, struct st_watch *watch, uint64_t cpu, bool gone)
{
    char path[64];
    char name[20];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", thread->tid);
    if (gone)
        snprintf(name, sizeof name, "%s", thread->final_name);
    else
        st_read_file(path, name, sizeof name);
    name[strcspn(name, "\n")] = '\0';
    struct st_thread_totals event = {
        .tid = thread->tid,
        .name = name,
        .cpu_ns = cpu,
        .runqueue_ns = gone ? watch->runqueue_ns : st_thread_runqueue(watch),
        .calls = thread->calls,
        .storage_bytes = thread->bytes[ST_STORAGE],
        .network_bytes = thread->bytes[ST_NETWORK],
    };
    for (int state = 0; state < ST_STATE_COUNT; state++)
        event.call_ns += thread->call_ns[state];
    st_fire(ST_EVENT_thread, &event);
    watch->reported_cpu_ns = cpu;
}

static void free_slot(struct st_thread *thread, struct st_watch *watch)
{
    free(thread->birth);
    st_proc_close(watch);
    st_interrupt_release(watch);
    *watch = (struct st_watch){0};
    memset((char *)thread + sizeof thread->status, 0, sizeof *thread - sizeof thread->status);
    thread->status = ST_THREAD_FREE;
}

void st_threads_discard(void)
{
    for (uint32_t i = 0; i < shim->thread_count; i++)
        if (shim->threads[i].status == ST_THREAD_GONE)
            free_slot(&shim->threads[i], &st_watches[i]);
}

void st_threads_update(uint64_t now)
{
    for (uint32_t i = 0; i < shim->thread_count; i++) {
        struct st_thread *thread = &shim->threads[i];
        struct st_watch *watch = &st_watches[i];
        int status = thread->status;
        if (status != ST_THREAD_LIVE && status != ST_THREAD_GONE)
            continue;
        if (!watch->tid) {
            watch->tid = thread->tid;
            watch->active_at = now;
        }
        if (thread->birth)
            report_birth(watch, atomic_exchange(&thread->birth, NULL));
        if (status == ST_THREAD_GONE) {
            st_sample_release(watch);
            report_totals(thread, watch, thread->final_cpu_ns, true);
            free_slot(thread, watch);
        }
    }
}

static void report_open_span(const struct st_thread *thread, uint64_t now, bool all)
{
    struct st_span span = thread->span;
    if (span.phase == ST_PHASE_NONE || span.phase == ST_PHASE_IDLE || span.began + (all ? 0 : OPEN_SPAN) > now)
        return;
    struct st_wait event = {
        .tid = thread->tid,
        .time = now,
        .phase = span.phase,
        .outcome = ST_OPEN,
        .duration_ns = now - span.began,
        .loader = span.loader,
        .epoch = span.epoch,
        .index = span.index,
        .peer = span.peer,
    };
    st_fire_annotated(ST_EVENT_wait, &event);
}

/* Returns how many threads have run since the last report. */
uint32_t st_threads_report(uint64_t now, bool all)
{
    uint32_t busy = 0;
    for (uint32_t i = 0; i < shim->thread_count; i++) {
        const struct st_thread *thread = &shim->threads[i];
        struct st_watch *watch = &st_watches[i];
        if (!st_is_live(i))
            continue;
        uint64_t cpu = st_thread_cpu(thread->tid);
        busy += cpu != watch->counted_cpu_ns;
        watch->counted_cpu_ns = cpu;
        if (cpu != watch->reported_cpu_ns &&
            (all || !watch->reported_at || now - watch->reported_at >= TOTALS_INTERVAL)) {
            watch->reported_at = now;
            report_totals(thread, watch, cpu, false);
        }
        report_open_span(thread, now, all);
    }
    return busy;
}
