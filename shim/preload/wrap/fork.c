/* fork: the child starts with an empty queue and gets a tracer of its own. */
#include "preload/core/call.h"
#include "preload/python/python.h"

#include <errno.h>

struct fork {
    uint64_t began;
    bool consistent, for_work;
};

static struct fork before_fork(void)
{
    int saved = errno;
    struct fork fork = {.began = st_now(), .for_work = st_python_forks_for_work()};
    fork.consistent = st_tracer_before_fork();
    errno = saved;
    return fork;
}

static void after_fork(struct fork fork, pid_t child)
{
    int saved = errno;
    st_tracer_after_fork(getpid() != st_shim.pid, fork.consistent, fork.for_work);
    if (child > 0) {
        uint64_t now = st_now();
        st_emit(ST_EVENT_fork, &(struct st_fork){.time = now, .child = child, .duration_ns = now - fork.began});
    }
    st_python_after_fork(child > 0);
    errno = saved;
}

/* glibc's forkpty and daemon do not call fork by its public name. */
#define WRAP_FORK(name, parameters, arguments)   \
    ST_DEFINE(pid_t, name, parameters)           \
    {                                            \
        if (!st_self || getpid() != st_shim.pid) \
            return ST_REAL(name) arguments;      \
        struct fork fork = before_fork();        \
        pid_t result = ST_REAL(name) arguments;  \
        after_fork(fork, result);                \
        return result;                           \
    }
WRAP_FORK(fork, (void), ())
WRAP_FORK(forkpty, (int *master, char *name, const void *modes, const void *size), (master, name, modes, size))
WRAP_FORK(daemon, (int keep_folder, int keep_streams), (keep_folder, keep_streams))
