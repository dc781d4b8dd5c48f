/* After a fork, CPython 3.12 and later count the threads in /proc/self/stat and warn if there are several. The tracer's
 * threads must not cause that warning. */
#include "preload/python/python.h"
#include "shared/thread_count.h"

#include <stdio.h>

static ST_TLS bool just_forked;

void st_python_after_fork(bool made_child)
{
    just_forked = made_child;
}

void *st_python_hide_threads(const char *path)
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
