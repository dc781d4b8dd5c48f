/* The kernel refuses some namespaces to a process with threads. Where the only others are the tracer's, those end. */
#include "preload/core/host.h"
#include "preload/core/load.h"
#include "preload/core/real.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static bool made_way(int result)
{
    int error = errno;
    bool may_be_for_threads = result != 0 && (error == EINVAL || error == EUSERS);
    bool left = may_be_for_threads && st_tracer_leave("it entered a namespace, which allows no other threads");
    errno = error;
    return left;
}

/* In a user namespace, root no longer reaches a daemon that runs as another user. */
static int note_if_cut_off(int result, int flags)
{
    char socket[PATH_MAX];
    const char *home = getenv(ST_HOME_VARIABLE);
    int error = errno;
    if (result == 0 && (flags & CLONE_NEWUSER) && home &&
        snprintf(socket, sizeof socket, "%s/" ST_APPS_SOCKET, home) > 0 && access(socket, W_OK) != 0 && errno == EACCES)
        st_load_failed("it entered a user namespace, from which the recorder is out of reach");
    errno = error;
    return result;
}

#define WRAP_NAMESPACE(name, parameters, arguments)                                         \
    ST_DEFINE(int, name, parameters)                                                        \
    {                                                                                       \
        int result = ST_REAL(name) arguments;                                               \
        return made_way(result) ? ST_REAL(name) arguments : note_if_cut_off(result, flags); \
    }
WRAP_NAMESPACE(unshare, (int flags), (flags))
WRAP_NAMESPACE(setns, (int fd, int flags), (fd, flags))
