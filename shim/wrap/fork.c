/* fork: the child starts with an empty queue and a tracer of its own. */
#include "call.h"
#include "thread_count.h"

#include <errno.h>
#include <stdio.h>

static ST_TLS bool just_forked;

/* Also runs for the forks that glibc makes itself (daemon, forkpty), whose children stay untraced. */
static void in_child(void)
{
    st_threads_forget();
    st_call_forget();
}

void st_fork_init(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

ST_DEFINE(pid_t, fork, (void))
{
    if (!st_self)
        return ST_REAL(fork)();
    int saved = errno;
    uint64_t began = st_now();
    bool consistent = st_tracer_before_fork();
    errno = saved;
    pid_t child = ST_REAL(fork)();
    saved = errno;
    st_tracer_after_fork(child == 0, consistent);
    if (child > 0) {
        uint64_t now = st_now();
        st_emit(ST_EVENT_fork, &(struct st_fork){.time = now, .child = child, .duration_ns = now - began});
    }
    just_forked = child > 0;
    errno = saved;
    return child;
}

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
