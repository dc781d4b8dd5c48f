/* The calls after which a descriptor's number means something else. They are not timed. */
#include "preload/core/call.h"
#include "preload/lttng/lttng.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

static void forget(int fd)
{
    if (st_self)
        st_fd_remember(fd, ST_FD_NONE);
}

static void forget_stream(FILE *stream)
{
    int saved = errno; /* a stream in memory has no descriptor */
    forget(fileno_unlocked(stream));
    errno = saved;
}

static int made_pair(int result, const int *ends, enum st_kind kind)
{
    for (int i = 0; result == 0 && st_self && i < 2; i++)
        st_fd_remember(ends[i], kind);
    return result;
}

ST_DEFINE(int, close, (int fd))
{
    if (st_on_tracer)
        return st_lttng_close(ST_REAL(close), fd);
    forget(fd);
    return ST_REAL(close)(fd);
}

#define WRAP_CLOSE(name, parameters, arguments, before) \
    ST_DEFINE(int, name, parameters)                    \
    {                                                   \
        before;                                         \
        return ST_REAL(name) arguments;                 \
    }

#define CREATES (call->creates = true, st_on_state(call, ST_EVENT_file, ST_UNKNOWN))

/* clang-format off */
WRAP_CLOSE(dup2, (int from, int to), (from, to), forget(to))
WRAP_CLOSE(dup3, (int from, int to, int flags), (from, to, flags), forget(to))
WRAP_CLOSE(fclose, (FILE *stream), (stream), forget_stream(stream))
WRAP_CLOSE(closedir, (DIR *folder), (folder), forget(folder ? dirfd(folder) : -1))
ST_WRAP_AFTER(int, pipe, (int *ends), (ends), CREATES, made_pair(result, ends, ST_FD_PIPE))
ST_WRAP_AFTER(int, pipe2, (int *ends, int flags), (ends, flags), CREATES, made_pair(result, ends, ST_FD_PIPE))
ST_WRAP_AFTER(int, socketpair, (int family, int type, int protocol, int *ends), (family, type, protocol, ends), CREATES, made_pair(result, ends, ST_FD_UNIX))
/* clang-format on */
