/* fork: the child starts with an empty queue and a tracer of its own. */
#include "call.h"
#include "thread_count.h"

#include <errno.h>
#include <stdio.h>

static ST_TLS bool just_forked;

/* Also runs for a fork that no wrapper saw, whose child stays untraced. */
static void in_child(void)
{
    st_threads_forget();
    st_call_forget();
}

void st_fork_init(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

struct fork {
    uint64_t began;
    bool consistent;
};

static struct fork before_fork(void)
{
    int saved = errno;
    struct fork fork = {.began = st_now()};
    fork.consistent = st_tracer_before_fork();
    errno = saved;
    return fork;
}

static void after_fork(struct fork fork, pid_t child)
{
    int saved = errno;
    st_tracer_after_fork(getpid() != st_shim.pid, fork.consistent);
    if (child > 0) {
        uint64_t now = st_now();
        st_emit(ST_EVENT_fork, &(struct st_fork){.time = now, .child = child, .duration_ns = now - fork.began});
    }
    just_forked = child > 0;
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

/* After a fork, CPython 3.12 and later count the threads in /proc/self/stat and warn if there are several. This gives
 * them that file without the tracer's threads, or NULL for any other request. */
void *st_fork_hide_threads(const char *path)
{
    static ST_TLS char edited[ST_STAT_BYTES / 4];
    char text[ST_STAT_BYTES];
    if (!just_forked || !st_shim.python_version[0] || !path || strcmp(path, "/proc/self/stat") != 0)
        return NULL;
    just_forked = false;
    char *count = st_read_thread_count(text);
    if (!count)
        return NULL;
    char *rest = NULL;
    long threads = strtol(count, &rest, 10) - (long)st_shim.tracer_threads;
    snprintf(edited, sizeof edited, "%.*s%ld%s", (int)(count - text), text, threads, rest);
    return fmemopen(edited, strlen(edited), "r");
}
