/* One CTF event to one struct of stalltrace/events.h. */
#ifndef TRACE_DECODE_H
#define TRACE_DECODE_H

#include "trace/trace.h"

#include <babeltrace2/babeltrace.h>

#define PLANS 256

/* A decoder learns each event class once, and must be cleared before the graph that those belong to ends. */
struct decoder {
    struct plan *plans[PLANS]; /* by the class's id */
};
void decoder_clear(struct decoder *decoder);

/* Returns ST_EVENT_COUNT for an event that is not stalltrace's, or that is of a later release. Strings go in `texts`.
 */
enum st_event_type decode(struct decoder *decoder, const bt_event *from, union st_event *event, GStringChunk *texts);

#endif
