/* For the tape alone: copies of events, and those that it keeps beyond their time. */
#ifndef HISTORY_LASTING_H
#define HISTORY_LASTING_H

#include "history/tape.h"

/* The bytes that an event of this type takes, and a bit for each pointer-sized place in them that is a text. */
struct event_layout {
    size_t size;
    uint64_t texts;
};
struct event_layout event_layout_of(enum st_event_type type);

struct lasting *lasting_new(void);
void lasting_free(struct lasting *lasting);
void lasting_add(struct lasting *lasting, enum st_event_type type, const union st_event *event);
void lasting_purge(struct lasting *lasting);
void lasting_play(const struct lasting *lasting, trace_handler *handler, void *user);

#endif
