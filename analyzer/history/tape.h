/* A recording's latest events, kept so that models of their windows can be built. Of earlier events it keeps what later
 * ones depend on: definitions, and each process's last signs of life. */
#ifndef HISTORY_TAPE_H
#define HISTORY_TAPE_H

#include "model/model.h"

#define SECOND_NS 1000000000ULL
#define DEFINITIONS_NS (310 * SECOND_NS) /* a process repeats its definitions within this time */

typedef struct tape tape_t; /* for g_autoptr */
struct tape *tape_new(void);
void tape_free(struct tape *tape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tape_t, tape_free)

void tape_add(void *tape, enum st_event_type type, const union st_event *event);
uint64_t tape_latest(const struct tape *tape); /* the time of its latest event, or 0 */

/* Drops what no window from that time on needs. Once in FORGET_EVERY events is often enough. */
#define FORGET_EVERY 4096
void tape_forget(struct tape *tape, uint64_t time);

void tape_play(const struct tape *tape, trace_handler *handler, void *user);

#endif
