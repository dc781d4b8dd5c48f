/* What `run` prints from its own trace. The reports run as children, and can cost the job nothing. */
#ifndef CLI_RUN_REPORTS_H
#define CLI_RUN_REPORTS_H

#include "cli/job.h"

/* Waits for the job. Unless `every_s` is 0, prints a line on each such interval meanwhile. */
void run_reports_follow(struct job *job, struct claim *claim, double every_s);

/* After the job: prints the report, unless a signal asks `run` to end, and says where the trace is. */
void run_reports_summarize(struct job *job, const struct claim *claim);

#endif
