/* Follows a recording as it grows. Each event is passed on once, in its process's order. */
#ifndef HISTORY_READER_H
#define HISTORY_READER_H

#include "history/event_buffer.h"

/* Each CPU's events reach the disk by themselves, so only what is older than the latest by this much is complete. */
#define SETTLED_NS (2500 * SECOND_NS / 1000)

struct live_reader {
    uint64_t read_to;       /* on the recording's clock; the caller sets where to begin */
    uint64_t least_ns;      /* that is worth a read; the caller may set it */
    struct interval extent; /* as last seen */
    int64_t grew_at;        /* on this machine's */
    int64_t unix_offset_ns;
};

/* Passes on what has become complete. `recording` was found just now. */
void live_read(struct live_reader *reader, struct recording *recording, trace_handler *handler, void *user);

double live_quiet_seconds(const struct live_reader *reader); /* since it was seen to grow */

/* The events after those, which may have gaps. */
struct event_buffer *live_read_rest(const struct live_reader *reader, struct recording *recording);

#endif
