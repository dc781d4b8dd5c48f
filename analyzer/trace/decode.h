/* One CTF event to one struct of stalltrace/events.h. */
#ifndef TRACE_DECODE_H
#define TRACE_DECODE_H

#include "trace/trace.h"

#include <babeltrace2/babeltrace.h>

/* A decoder learns each event class once, and must not outlive the graph that those belong to. */
GHashTable *decoder_new(void);

/* Returns ST_EVENT_COUNT for an event that is not stalltrace's, or that is of a later release. */
enum st_event_type decode(GHashTable *decoder, const bt_event *from, union st_event *event);

#endif
