/* Hands events to their handler on a second thread, in order, so that decoding and modelling overlap. */
#ifndef TRACE_RELAY_H
#define TRACE_RELAY_H

#include "trace/trace.h"

struct relay *relay_new(trace_handler *handler, void *user);

/* Where to write the next event, and where its strings must live. It counts once relay_pass has given its type. */
union st_event *relay_place(struct relay *relay, GStringChunk **texts);
void relay_pass(struct relay *relay, enum st_event_type type);

/* Returns once every event has been handled, and frees the relay. */
void relay_finish(struct relay *relay);

#endif
