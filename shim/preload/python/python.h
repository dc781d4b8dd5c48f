/* What the rest of the shim asks of its Python side. */
#ifndef STALLTRACE_PYTHON_H
#define STALLTRACE_PYTHON_H

#include "preload/core/host.h"

/* True if this process has a CPython in it. */
bool st_python_init(void);

/* fork_warning.c: a stream of /proc/self/stat without the tracer's threads, or NULL for any other request. */
void st_python_after_fork(bool made_child);
void *st_python_hide_threads(const char *path);

/* frames.c */
bool st_frames_init(int minor, bool free_threaded);
uintptr_t st_frames_caller(int levels); /* the frame that many above this thread's innermost */
void st_python_own_stack(struct st_python_stack *stack);
bool st_python_forks_for_work(void); /* this thread is starting a process of `multiprocessing`, or may be */

#endif
