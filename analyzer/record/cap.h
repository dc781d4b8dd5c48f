/* The size cap: holds a recording to its allowance, by cutting it into chunks and deleting the oldest. */
#ifndef RECORD_CAP_H
#define RECORD_CAP_H

#include "record/allowance.h"

#include <glib.h>
#include <sys/stat.h>

#define CAP_CHUNKS 8           /* to an allowance */
#define CAP_RESERVE (1U << 20) /* recording pauses when less is free, until twice as much is */

struct cap {
    struct allowance_facts facts;
    struct allowance allowance; /* as last enforced */
    unsigned attempt;
    int trace;          /* the folder that the recording is in */
    struct stat listed; /* that folder, when its recordings were counted */
    bool is_unsettled;
    GArray *ended; /* of struct ended_recording */
    pid_t evictor;
    uint64_t evicted_to;
    bool has_room;
    int64_t next_look, next_walk;  /* by g_get_monotonic_time, as is */
    int64_t closed_at[CAP_CHUNKS]; /* when each of the latest chunks was closed, by `generation` */
};

/* Whether a recording into this folder, which need not exist, would be allowed enough to begin. Sets the problem. */
bool cap_has_room(const char *folder, uint64_t max_size);

struct supervisor;
void cap_start(struct supervisor *supervisor, uint64_t max_size, unsigned attempt);

/* Call it often, also while no daemon runs. Returns false while there is no room to record. */
bool cap_enforce(struct supervisor *supervisor);

/* The daemon has ended, so its last chunk is closed. */
void cap_note_pause(struct supervisor *supervisor);

void cap_finish(struct supervisor *supervisor);

#endif
