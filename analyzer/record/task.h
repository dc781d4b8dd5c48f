/* Steps that may hang or change their user run in a child process, with a time limit. */
#ifndef RECORD_TASK_H
#define RECORD_TASK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns the step's result and passes its failure on. `what` completes "timed out while ...". */
bool task_run(bool (*step)(const void *), const void *argument, int limit_ms, const char *what);

/* In a child: be killed when the parent ends. A change of user undoes this. */
void task_die_with_parent(void);

/* As fork, but the child never outlives this process. */
pid_t task_fork_follower(void);

/* Reaps a child, if it ends within that time. */
bool task_has_ended(pid_t child, int64_t patience_us);

/* Its state as in ps, or 'X' if there is no such process. */
char task_state(pid_t pid);

/* Closes every descriptor above 2 but `keep`, which may be -1. */
void task_close_descriptors(int keep);

#endif
