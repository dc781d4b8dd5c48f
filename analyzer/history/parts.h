/* A recording as a row of parts, each diagnosed once. */
#ifndef HISTORY_PARTS_H
#define HISTORY_PARTS_H

#include "diagnosis/diagnosis.h"
#include "history/event_buffer.h"

#define LEAD_OUT_NS (6 * SECOND_NS) /* after a part, in which its spans and totals are written */

struct part_of_run {
    struct interval time;
    struct diagnosis *diagnosis;
    bool is_stored;
};

/* Parts are kept in an array, in their order. Adding one joins the two that are least missed, once there are too many.
 */
GArray *parts_new(void);
void parts_add(GArray *parts, struct part_of_run part);
void parts_join_two(GArray *parts);
struct diagnosis *parts_join(GArray *parts); /* which empties the array; NULL if it was empty */

/* Takes events, and adds a part whenever it has enough of them. */
struct cutter {
    GArray *parts;
    struct event_buffer *buffer;
    uint64_t began;       /* the recording's start */
    struct interval left; /* the time that is in no part yet; it may end at UINT64_MAX */
    uint64_t most_events, longest_ns;
    uint64_t held_from; /* unless 0, the buffer also keeps what a window from this time needs */
    uint64_t events;
};
void cutter_add(void *cutter, enum st_event_type type, const union st_event *event);
void cutter_cut(struct cutter *cutter);     /* now, as far as the events allow */
void cutter_cut_all(struct cutter *cutter); /* where no more are coming for now */
/* Makes a part of the rest. `recording` has been read, or is NULL. */
void cutter_finish(struct cutter *cutter, const struct recording *recording);

/* The finished model of a part of the buffers, whose list ends with NULL. */
struct model *model_of_buffers(struct event_buffer *const *buffers, struct interval time, uint64_t began,
                               const struct recording *recording);

#endif
