/* The latest window of all of a job's recordings, kept up to date by reading only what is new. */
#ifndef CLI_LIVE_JOB_H
#define CLI_LIVE_JOB_H

#include "report/screen.h"

struct live_job {
    const char *folder;
    unsigned attempt; /* or ATTEMPT_LATEST */
    double last_s;
    GHashTable *recordings; /* by folder */

    /* Set by each update. */
    struct diagnosis *window; /* judged; its wall_s is 0 until there are events */
    struct screen *screen;
    bool has_ended;
    double quiet_s; /* since any recording last grew */
};

struct live_job live_job_new(const char *folder, unsigned attempt, double last_s);
bool live_job_update(struct live_job *job); /* sets the problem if the trace cannot be found */
void live_job_clear(struct live_job *job);

#endif
