/* The kernel's count of this process's threads. */
#ifndef STALLTRACE_THREAD_COUNT_H
#define STALLTRACE_THREAD_COUNT_H

#include "shared/shim.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define ST_STAT_BYTES 1024
#define ST_STAT_THREADS_FIELD 20

/* Reads /proc/self/stat into `text`, and returns where its thread count begins, or NULL. */
static inline char *st_read_thread_count(char *text)
{
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    long size = syscall(SYS_read, fd, text, ST_STAT_BYTES - 1);
    syscall(SYS_close, fd);
    text[size > 0 ? size : 0] = '\0';
    char *field = strrchr(text, ')');
    for (int number = 2; field && number < ST_STAT_THREADS_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field ? field + 1 : NULL;
}

/* The living threads that are not the tracer's, or -1. */
static inline int st_count_host_threads(const struct st_shim *shim)
{
    char text[ST_STAT_BYTES];
    const char *count = st_read_thread_count(text);
    if (!count)
        return -1;
    char leader_state = strrchr(text, ')')[2];
    bool leader_ended = leader_state == 'Z';
    return (int)strtol(count, NULL, 10) - leader_ended - (int)shim->tracer_threads;
}

#endif
