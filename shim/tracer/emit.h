/* The tracing half's way out: everything here runs on the tracer thread. */
#ifndef STALLTRACE_EMIT_H
#define STALLTRACE_EMIT_H

#include "shared/shim.h"

extern struct st_shim *shim;

/* provider.c. st_fire fills in pid, and tid and time where they are 0. */
extern uint64_t st_written;
bool st_recording(void);
void st_fire(enum st_event_type type, void *event);
void st_fire_with(enum st_event_type type, void *event, const struct st_annotations *annotations);

/* annotations.c: fires an event of the host's, with its annotations. */
void st_fire_annotated(enum st_event_type type, void *event);

/* session.c: lttng-ust's connection to the daemon. */
void st_session_open(bool forked);
void st_session_follow(void);
void st_session_close(void);

/* drain.c: fires, or if not `fire` forgets, the queue's records up to `head`. */
void st_drain(uint64_t head, bool fire);

/* definitions.c */
void st_definitions_keep(const struct st_record *record, size_t size);
void st_definitions_repeat(void);
void st_definitions_use(uint32_t number); /* before an event that names this loader */
const struct st_worker *st_definitions_worker(pid_t tid);
void st_definitions_forget(void);

/* progress.c */
void st_count_batches(enum st_event_type type, const union st_event *event);

#endif
