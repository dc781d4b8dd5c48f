/* Recognizes the recorders of one distributed launch. Only digests are kept, never variables or arguments. */
#ifndef CLI_RECORDER_LAUNCH_H
#define CLI_RECORDER_LAUNCH_H

#include <stdbool.h>

#define LAUNCH_DIGEST_LENGTH 16

struct launch {
    char key[LAUNCH_DIGEST_LENGTH + 1];    /* the same for all recorders of the launch; empty outside one */
    char member[LAUNCH_DIGEST_LENGTH + 1]; /* this recorder's ranks; empty if they do not tell recorders apart */
    bool has_peers;                        /* other recorders are expected, not only possible */
};

/* `command` may be NULL. */
struct launch launch_identify(char **command);

#endif
