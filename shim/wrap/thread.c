/* The host's threads: a slot for each, who created it, and the end of the last one. */
#include "host.h"
#include "python/python.h"
#include "real.h"
#include "span.h"
#include "thread_count.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define WAKE_EVERY 64

struct launch {
    void *(*routine)(void *);
    void *argument;
    struct st_thread *slot;
};

static pthread_key_t exit_key;
static ST_TLS int exit_rounds;

/* glibc ends a process when its last thread ends. The tracer's threads would prevent that, so do it here, on the
 * thread that has the host's descriptors. The tracer covers the case of threads that no wrapper saw. */
static void end_process_if_last(void)
{
    for (int tries = 0; tries < 50 && st_shim.host_threads == 0; tries++) {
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

static void occupy(struct st_thread *slot)
{
    slot->tid = gettid();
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
    occupy(&st_shim.threads[0]);
    return true;
}

static struct st_thread *claim(void)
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

__attribute__((noinline)) static struct st_birth *witness(void *(*routine)(void *))
{
    struct st_birth *birth = malloc(sizeof *birth);
    if (!birth)
        return NULL;
    birth->time = st_now();
    birth->creator = st_self ? st_self->tid : gettid();
    birth->routine = routine;
    st_python_own_stack(&birth->python);
    struct st_snapshot *native = &birth->native;
    native->pc = native->lr = (uintptr_t)__builtin_return_address(0);
    native->sp = (uintptr_t)__builtin_dwarf_cfa();
    native->fp = *(uintptr_t *)__builtin_frame_address(0);
    native->size = st_peek(st_shim.pid, native->bytes, native->sp, sizeof native->bytes);
    return birth;
}

static void *run_thread(void *packed)
{
    struct launch launch = *(struct launch *)packed;
    free(packed);
    if (launch.slot)
        occupy(launch.slot);
    else
        st_on_tracer = true;
    return launch.routine(launch.argument);
}

ST_DEFINE(int, pthread_create,
          (pthread_t * thread, const pthread_attr_t *options, void *(*routine)(void *), void *argument))
{
    int saved = errno;
    struct st_thread *slot = NULL;
    if (!st_on_tracer) {
        st_init(); /* another library's constructor may run before ours */
        st_tracer_start();
        slot = st_shim.thread_count ? claim() : NULL;
    }
    struct launch *launch = slot || st_on_tracer ? malloc(sizeof *launch) : NULL;
    if (launch && slot)
        slot->birth = witness(routine);
    errno = saved;
    if (!launch) {
        if (slot)
            slot->status = ST_THREAD_FREE;
        return ST_REAL(pthread_create)(thread, options, routine, argument);
    }

    *launch = (struct launch){routine, argument, slot};
    if (slot)
        st_shim.host_threads++;
    int error = ST_REAL(pthread_create)(thread, options, run_thread, launch);
    if (error)
        free(launch);
    if (error && slot) {
        st_shim.host_threads--;
        free(atomic_exchange(&slot->birth, NULL));
        slot->status = ST_THREAD_FREE;
    }
    if (!error && !slot)
        st_shim.tracer_threads++;
    return error;
}
