/* Recognizes the recorders of one distributed launch. Only digests are kept, never variables or arguments. */
#ifndef RECORD_LAUNCH_H
#define RECORD_LAUNCH_H

#include <stdbool.h>

#define LAUNCH_DIGEST_LENGTH 16

struct launch {
    char key[LAUNCH_DIGEST_LENGTH + 1];    /* the same for all recorders of the launch; empty outside one */
    char job[LAUNCH_DIGEST_LENGTH + 1];    /* the scheduler's job and restart; empty if this process was not told */
    char member[LAUNCH_DIGEST_LENGTH + 1]; /* this recorder's ranks; empty if they do not tell recorders apart */
    unsigned machines;                     /* the most that the command asks for; 0 if it does not say */
    bool key_repeats;                      /* a restart of some or all ranks may have the same key and job */
    bool has_peers;                        /* other recorders are expected, not only possible */
    bool is_managed;                       /* a scheduler or launcher started this, and may do so again */
};

/* `command` may be NULL. */
struct launch launch_identify(char **command);

/* How many ranks the launcher around this process starts on this machine: 1 if there is none. */
unsigned launch_local_ranks(void);

#endif
