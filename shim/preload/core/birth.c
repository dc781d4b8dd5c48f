/* Starts a thread of the host's in a slot, and keeps the stacks of the thread that created it. */
#include "preload/core/host.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>

struct launch {
    void *(*routine)(void *);
    void *argument;
    struct st_thread *slot;
};

__attribute__((noinline)) static struct st_birth *witness(void *(*routine)(void *),
                                                          void (*read_stack)(struct st_python_stack *))
{
    struct st_birth *birth = malloc(sizeof *birth);
    if (!birth)
        return NULL;
    birth->time = st_now();
    birth->creator = st_self ? st_self->tid : (pid_t)syscall(SYS_gettid);
    birth->routine = routine;
    read_stack(&birth->python);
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
    st_thread_occupy(launch.slot);
    return launch.routine(launch.argument);
}

int st_thread_create(st_create_thread_fn *create, void (*read_stack)(struct st_python_stack *), pthread_t *thread,
                     const pthread_attr_t *options, void *(*routine)(void *), void *argument)
{
    int saved = errno;
    struct st_thread *slot = st_shim.thread_count ? st_thread_claim() : NULL;
    struct launch *launch = slot ? malloc(sizeof *launch) : NULL;
    if (launch)
        slot->birth = witness(routine, read_stack);
    errno = saved;
    if (!launch) {
        if (slot)
            slot->status = ST_THREAD_FREE;
        return create(thread, options, routine, argument);
    }

    *launch = (struct launch){routine, argument, slot};
    st_shim.host_threads++;
    int error = create(thread, options, run_thread, launch);
    if (error) {
        free(launch);
        st_shim.host_threads--;
        free(atomic_exchange(&slot->birth, NULL));
        slot->status = ST_THREAD_FREE;
    }
    return error;
}
