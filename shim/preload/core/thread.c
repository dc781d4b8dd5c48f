/* The host's threads: a slot for each, from its start to its end. */
#include "preload/core/host.h"
#include "preload/core/span.h"
#include "shared/thread_count.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define WAKE_EVERY 64
#define LAST_THREAD_TRIES 50 /* 1 ms apart: the kernel counts a thread for a moment after it has ended */

struct st_shim st_shim;
ST_TLS struct st_thread *st_self;
ST_TLS bool st_on_tracer;

static pthread_key_t exit_key;
static ST_TLS int exit_rounds;

/* glibc ends a process when its last thread ends. The tracer's threads would prevent that, so do it here, on the
 * thread that has the host's descriptors. The tracer covers the case of threads that no wrapper saw. */
static void end_process_if_last(void)
{
    for (int tries = 0; tries < LAST_THREAD_TRIES && st_shim.host_threads == 0; tries++) {
        if (st_count_host_threads(&st_shim) == 1)
            exit(0);
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, ST_MS}, NULL);
    }
}

static void on_thread_exit(void *slot)
{
    struct st_thread *self = slot;
    if (self != st_self)
        return;
    if (++exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) { /* after the host's own destructors */
        pthread_setspecific(exit_key, self);
        return;
    }
    st_span_finish();
    if (--st_shim.host_threads == 0 && st_shim.tracer_threads)
        end_process_if_last();
    self->final_cpu_ns = st_clock(CLOCK_THREAD_CPUTIME_ID);
    prctl(PR_GET_NAME, self->final_name);
    st_self = NULL;
    self->status = ST_THREAD_GONE;
}

void st_thread_occupy(struct st_thread *slot)
{
    slot->tid = (pid_t)syscall(SYS_gettid);
    slot->handle = pthread_self();
    slot->status = ST_THREAD_LIVE;
    st_self = slot;
    pthread_setspecific(exit_key, slot);
}

void st_threads_forget(void)
{
    st_self = NULL;
    memset(st_shim.threads, 0, st_shim.thread_count * sizeof st_shim.threads[0]);
    st_shim.thread_count = 0;
    st_span_forget();
}

bool st_threads_init(void)
{
    static bool have_key;
    if (!have_key && pthread_key_create(&exit_key, on_thread_exit) != 0)
        return false;
    have_key = true;
    st_shim.thread_count = 1;
    st_shim.host_threads = 1;
    st_thread_occupy(&st_shim.threads[0]);
    return true;
}

struct st_thread *st_thread_claim(void)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    for (uint32_t i = 1; i < ST_MAX_THREADS; i++) {
        int status = ST_THREAD_FREE;
        if (st_shim.threads[i].status != status ||
            !atomic_compare_exchange_strong(&st_shim.threads[i].status, &status, ST_THREAD_STARTING))
            continue;
        uint32_t count = st_shim.thread_count;
        while (count <= i && !atomic_compare_exchange_weak(&st_shim.thread_count, &count, i + 1))
            ;
        if (i % WAKE_EVERY == 0) /* many short-lived threads: have the slots of those that ended freed */
            st_tracer_wake();
        return &st_shim.threads[i];
    }
    if (!atomic_flag_test_and_set(&noted))
        st_note("limit", "A process had more than 2,048 threads at once; the others are not traced.");
    return NULL;
}
