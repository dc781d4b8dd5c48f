/* Spans: the exact stretches that probes cut a thread's time into. */
#ifndef STALLTRACE_SPAN_H
#define STALLTRACE_SPAN_H

#include "preload/core/host.h"

/* Returns false, and does nothing, inside a span that already accounts for this time: a loader inside a dataset. */
bool st_span_enter(struct st_span span);
bool st_span_is_open(void);
void st_span_leave(enum st_outcome outcome, int32_t index, int32_t peer, uint32_t samples);

/* Ends the open span without a record of it. */
void st_span_abandon(void);

/* Ends the aside of a loader's wrapper. If the wrapper has run out before its loader has, that ends the epoch. */
void st_span_leave_wrapper(bool ends_epoch);

/* Ends the aside of what has turned out to be no wrapper, and forgets its time since the last wait. */
void st_span_discard_wrapper(void);

/* Makes this thread a worker: it is setting up, and its time outside spans is idle. A process has been setting up
 * since it started. */
void st_span_become_worker(void);

/* Returns the aside that this one interrupts, which st_aside_leave takes. */
enum st_aside st_aside_enter(enum st_aside aside);
void st_aside_leave(enum st_aside previous);

/* The main thread waited for another thread. That matters where the other thread drains a loader. */
void st_span_blocked(uint64_t began_ticks, pid_t waker);

/* Writes what is left, and ends the span of a worker's exit, when its thread or process ends. */
void st_span_finish(void);
void st_span_forget(void);

#endif
