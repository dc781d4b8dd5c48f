/* Makes room in a trace folder for a new attempt, by deleting the oldest events of those that have ended. */
#ifndef RECORD_EVICTION_H
#define RECORD_EVICTION_H

#include "record/recorder_status.h"

#include <sys/types.h>

/* What these `struct ended_recording` of a trace folder hold. */
uint64_t eviction_size(int trace, const GArray *ended);

/* Returns the pid of a child that brings them down to `limit`. It summarizes each first, which takes time. */
pid_t eviction_start(int trace, const GArray *ended, uint64_t limit);

#endif
