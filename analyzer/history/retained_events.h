/* For the buffer alone: copies of events, and those that it keeps beyond their time. */
#ifndef HISTORY_RETAINED_EVENTS_H
#define HISTORY_RETAINED_EVENTS_H

#include "history/event_buffer.h"

/* The bytes that an event of this type takes, and a bit for each pointer-sized place in them that is a text. */
struct event_layout {
    size_t size;
    uint64_t texts;
};
struct event_layout event_layout_of(enum st_event_type type);

struct retained_events *retained_new(void);
void retained_free(struct retained_events *retained);
void retained_add(struct retained_events *retained, enum st_event_type type, const union st_event *event);
void retained_purge(struct retained_events *retained);
void retained_play(const struct retained_events *retained, trace_handler *handler, void *user);

#endif
