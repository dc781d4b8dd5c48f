/* Room under the limits on processes and threads, which count the recorder's together with the job's. */
#ifndef RECORD_HEADROOM_H
#define RECORD_HEADROOM_H

#include <stdbool.h>
#include <sys/resource.h>

enum headroom_verdict { HEADROOM_AMPLE, HEADROOM_TIGHT, HEADROOM_TOO_LITTLE };

struct headroom {
    enum headroom_verdict verdict;
    struct rlimit callers, jobs; /* RLIMIT_NPROC as it was, and with what recording takes added */
};

/* Changes nothing. Unless the room is ample, sets the problem. `starts_job` says that `jobs` will be applied. */
struct headroom headroom_measure(bool starts_job);

/* Lifts this process's limit as far as it may, for the recorder's own processes. */
void headroom_lift(void);

#endif
