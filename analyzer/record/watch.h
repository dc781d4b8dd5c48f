/* Keeps a recording going: replaces a daemon that no longer records, and notes each gap in the journal. */
#ifndef RECORD_WATCH_H
#define RECORD_WATCH_H

#include "record/supervisor.h"

#define WATCH_TICK_MS 200

/* Time is counted in ticks, so that a job that was suspended together with its recorder does not look stuck. */
struct watch {
    unsigned long tick;
    unsigned long next_attempt;
    unsigned failed_attempts;
    unsigned stopped_ticks;
    bool is_abandoned; /* the trace was removed */
    struct {
        uint32_t ticket;
        unsigned ticks;
    } writers[ST_SHARED_WRITERS];
};

void watch_tick(struct watch *watch, struct supervisor *supervisor);

/* Saves what can be saved, and ends the daemon. */
void watch_finish(struct supervisor *supervisor);

#endif
