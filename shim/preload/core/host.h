/* The parts of libstalltrace.so that its wrappers and probes build on. All are safe in a signal handler unless noted.
 */
#ifndef STALLTRACE_HOST_H
#define STALLTRACE_HOST_H

#include "shared/shim.h"

#define ST_TLS __thread __attribute__((tls_model("initial-exec")))
#define ST_HELPER_VARIABLE "STALLTRACE_HELPER"

extern struct st_shim st_shim;
extern ST_TLS struct st_thread *st_self; /* NULL where calls pass untraced */
extern ST_TLS bool st_on_tracer;

/* queue.c: fills in pid and tid, and `time` if it is 0. */
bool st_queue_open(void);
void st_emit(enum st_event_type type, void *event);
void st_note(const char *topic, const char *text);

/* tracer.c */
bool st_tracer_init(void (*before_load)(void)); /* false if the tracing half cannot be located */
void st_tracer_start(void);                     /* not in a signal handler */
void st_tracer_start_unless_short(void);        /* the same, but once the process has lasted */
/* Each of these three starts the tracer if the process needs one by now, and is in no signal handler. */
extern bool st_starts_at_first_wait;
void st_tracer_before_wait(void); /* called only if that is set */
void st_tracer_after_call(enum st_event_type event, uint64_t now);
void st_tracer_before_exit(void);
void st_tracer_wake(void);
void st_tracer_flush(void);
void st_tracer_park(const char *how, int status); /* flushes, and keeps the tracer out of tracepoints from then on */
void st_tracer_resume(void);
bool st_tracer_leave(const char *why); /* ends its threads for good, if the host has just one; not in a handler */
void st_tracer_measure(enum st_usage what);
bool st_tracer_before_fork(void);
void st_tracer_after_fork(bool child, bool consistent, bool for_work);

/* thread.c */
bool st_threads_init(void);
void st_threads_forget(void);
struct st_thread *st_thread_claim(void); /* NULL if no slot is free */
void st_thread_occupy(struct st_thread *slot);

/* birth.c: pthread_create for a thread of the host's. `read_stack` gives the Python stack of its creator. */
typedef int st_create_thread_fn(pthread_t *thread, const pthread_attr_t *options, void *(*routine)(void *),
                                void *argument);
int st_thread_create(st_create_thread_fn *create, void (*read_stack)(struct st_python_stack *), pthread_t *thread,
                     const pthread_attr_t *options, void *(*routine)(void *), void *argument);

#endif
