/* Keeps the tracer's threads small. By default glibc reserves 8 MB of stack and a 64 MB arena for each thread, which
 * count against the job's `ulimit -v`. */
#ifndef STALLTRACE_FOOTPRINT_H
#define STALLTRACE_FOOTPRINT_H

#include <pthread.h>

/* On a thread of the host's, before the first of the tracer's is made. */
void st_footprint_prepare(void);

/* For a detached thread with a small stack. */
void st_footprint_options(pthread_attr_t *options);

/* Between these two, the calling thread allocates from the host's arena. It must not have allocated before. */
void st_arena_borrow(void);
void st_arena_return(void);

#endif
