/* The kernel refuses some namespaces to a process with threads. Where the only others are the tracer's, those end. */
#include "preload/core/host.h"
#include "preload/core/real.h"

#include <errno.h>

static bool made_way(int result)
{
    int error = errno;
    bool may_be_for_threads = result != 0 && (error == EINVAL || error == EUSERS);
    bool left = may_be_for_threads && st_tracer_leave("it entered a namespace, which allows no other threads");
    errno = error;
    return left;
}

#define WRAP_NAMESPACE(name, parameters, arguments)                 \
    ST_DEFINE(int, name, parameters)                                \
    {                                                               \
        int result = ST_REAL(name) arguments;                       \
        return made_way(result) ? ST_REAL(name) arguments : result; \
    }
WRAP_NAMESPACE(unshare, (int flags), (flags))
WRAP_NAMESPACE(setns, (int fd, int kind), (fd, kind))
