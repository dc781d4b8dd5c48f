/* A private lttng-sessiond with its consumer and session. The caller must be a subreaper. */
#ifndef RECORD_DAEMON_H
#define RECORD_DAEMON_H

#include "record/home.h"
#include "record/session.h"

#include <sys/types.h>

struct daemon {
    pid_t pid; /* also its process group; 0 when none runs */
    pid_t consumer;
    unsigned started; /* how many have recorded so far: each writes to a folder of its own */
    struct session session;
};

enum daemon_health { DAEMON_WELL, DAEMON_STOPPED, DAEMON_DEAD, DAEMON_CONSUMER_DEAD };

/* Returns true once events are being recorded below the folder `recording`. */
bool daemon_start(struct daemon *daemon, const struct home *home, int recording);
enum daemon_health daemon_health(const struct daemon *daemon);

/* False once the sockets have been removed by which programs and requests reach it. */
bool daemon_is_reachable(const struct home *home);

/* Ends the daemon and its children at once. Call session_stop first to keep what is in the buffers. */
void daemon_kill(struct daemon *daemon);

#endif
