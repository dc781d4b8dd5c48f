/* The right to write to a trace folder. It rests on exclusive creation, which shared file systems honour. */
#ifndef RECORD_CLAIM_H
#define RECORD_CLAIM_H

#include "record/launch.h"

struct claim {
    char *path; /* absolute */
    char *name; /* as the user would type it */
    int fd;
    struct launch launch;
    unsigned attempt; /* shared with the other recorders of this start of the job */
    bool made_folder;
    bool lacks_disk; /* is why it failed, as under a quota */
};

/* Takes `requested`, or a new name if that is NULL. Nothing is ever overwritten: a job that a scheduler or
 * launcher starts again is a new attempt beside the earlier ones, and any other is refused. */
bool claim_take(struct claim *claim, const char *requested, char **command);

/* Brings `path` and `name` up to date, if the folder has been renamed. */
void claim_follow(struct claim *claim);

/* Undoes claim_take after a recording failed to start. */
void claim_withdraw(const struct claim *claim);

/* True for one recorder of the attempt on each machine: the last to end. */
bool claim_summary(const struct claim *claim);

void claim_clear(struct claim *claim);

#endif
