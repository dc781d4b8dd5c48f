/* The kernel's count of this process's threads. */
#ifndef STALLTRACE_THREAD_COUNT_H
#define STALLTRACE_THREAD_COUNT_H

#include "shared/shim.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define ST_STAT_BYTES 1024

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
    for (int number = 2; field && number < 20; number++)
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
    bool leader_ended = strrchr(text, ')')[2] == 'Z';
    return (int)strtol(count, NULL, 10) - leader_ended - (int)shim->tracer_threads;
}

#endif
