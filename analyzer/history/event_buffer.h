/* A recording's latest events, kept so that models of their windows can be built. Of earlier events it keeps what later
 * ones depend on: definitions, and each process's last signs of life. */
#ifndef HISTORY_EVENT_BUFFER_H
#define HISTORY_EVENT_BUFFER_H

#include "model/model.h"

#define SECOND_NS 1000000000ULL
#define DEFINITIONS_NS (310 * SECOND_NS) /* a process repeats its definitions within this time */

typedef struct event_buffer event_buffer_t; /* for g_autoptr */
struct event_buffer *event_buffer_new(void);
void event_buffer_free(struct event_buffer *buffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(event_buffer_t, event_buffer_free)

void event_buffer_add(void *buffer, enum st_event_type type, const union st_event *event);
uint64_t event_buffer_latest(const struct event_buffer *buffer); /* the time of its latest event, or 0 */

/* Drops what no window from that time on needs. Once in FORGET_EVERY events is often enough. */
#define FORGET_EVERY 4096
void event_buffer_forget(struct event_buffer *buffer, uint64_t time);

void event_buffer_play(const struct event_buffer *buffer, trace_handler *handler, void *user);

#endif
