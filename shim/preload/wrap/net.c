/* Connections and name look-ups. */
#include "preload/wrap/net.h"
#include "preload/core/call.h"
#include "preload/lttng/lttng.h"

#include <errno.h>
#include <sys/socket.h>

ST_TLS char st_last_peer[56];

ST_DEFINE(int, connect, (int fd, const struct sockaddr *address, socklen_t size))
{
    struct st_call call;
    if (st_on_tracer)
        return st_lttng_connect(ST_REAL(connect), fd, address, size);
    if (!ST_CALL_OPEN(&call, connect))
        return ST_REAL(connect)(fd, address, size);
    st_on_fd(&call, ST_EVENT_connect, fd);
    int result = ST_REAL(connect)(fd, address, size);
    int saved = errno;
    if (call.kind == ST_FD_INET && (result == 0 || saved == EINPROGRESS)) {
        st_address_name(address, st_last_peer, sizeof st_last_peer);
        call.target = st_last_peer;
    }
    errno = saved;
    st_call_close(&call, result);
    return result;
}

static long made_socket(int family, int fd)
{
    st_fd_remember(fd, family == AF_UNIX ? ST_FD_UNIX : ST_FD_INET);
    return fd;
}

/* A connection is of its listener's kind, which saves asking the kernel at each batch. */
#define WRAP_ACCEPT(name, parameters, arguments)      \
    ST_DEFINE(int, name, parameters)                  \
    {                                                 \
        int fd = ST_REAL(name) arguments;             \
        if (st_self && fd >= 0)                       \
            st_fd_remember(fd, st_fd_kind(listener)); \
        return fd;                                    \
    }

#define RESOLVES (call->target = name, st_on_state(call, ST_EVENT_connect, ST_NETWORK))

/* clang-format off */
WRAP_ACCEPT(accept, (int listener, void *peer, void *length), (listener, peer, length))
WRAP_ACCEPT(accept4, (int listener, void *peer, void *length, int flags), (listener, peer, length, flags))
ST_WRAP_AFTER(int, socket, (int family, int type, int protocol), (family, type, protocol), (call->creates = true, st_on_state(call, ST_EVENT_connect, ST_UNKNOWN)), made_socket(family, result))
ST_WRAP_AFTER(int, getaddrinfo, (const char *name, const char *service, const void *hints, void *found), (name, service, hints, found), RESOLVES, result != 0)
ST_WRAP_AFTER(void *, gethostbyname, (const char *name), (name), RESOLVES, result == NULL)
/* clang-format on */
