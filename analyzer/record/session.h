/* The LTTng session in a private daemon. Every request has a time limit. */
#ifndef RECORD_SESSION_H
#define RECORD_SESSION_H

#include "record/buffers.h"

#define SESSION_BUFFER_FOLDER "buffers"
#define SESSION_SWITCH_TIMER_US 2000000 /* how often the buffers go to disk by themselves */

struct session {
    const char *home;
    int recording;   /* the folder that is the daemon's working directory */
    char output[24]; /* a folder in it */
    struct buffers buffers;
};

/* Starts the session, and makes sure that its buffers and files exist. */
bool session_start(const struct session *session);

/* Returns true once all that was recorded is on disk. */
bool session_stop(const struct session *session, int limit_ms);

/* Begins a new chunk. The old one appears under OUTPUT/archives a moment later. */
bool session_rotate(const struct session *session);

#endif
