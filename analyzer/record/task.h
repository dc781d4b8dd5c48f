/* Steps that may hang or change their user run in a child process, with a time limit. */
#ifndef RECORD_TASK_H
#define RECORD_TASK_H

#include <stdbool.h>
#include <sys/types.h>

/* Returns the step's result and passes its failure on. `what` completes "timed out while ...". */
bool task_run(bool (*step)(const void *), const void *argument, int limit_ms, const char *what);

/* In a child: be killed when the parent ends. A change of user undoes this. */
void task_die_with_parent(void);

/* As fork, but the child never outlives this process. */
pid_t task_fork_follower(void);

/* Closes every descriptor above 2 but `keep`, which may be -1. */
void task_close_descriptors(int keep);

#endif
