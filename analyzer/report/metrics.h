/* Each interval's figures for dashboards: as JSON Lines, as Prometheus text, and for the job's own `latest()`. */
#ifndef REPORT_METRICS_H
#define REPORT_METRICS_H

#include "diagnosis/diagnosis.h"

struct metrics_places {
    const char *file;      /* the user's, or NULL */
    const char *latest;    /* for the job, or NULL */
    const char *recording; /* its folder */
    unsigned attempt;
};

struct metrics *metrics_new(struct metrics_places places);
void metrics_free(struct metrics *metrics);

/* `interval` has been judged, and ended at that Unix time. The next is due in `every_s`. */
void metrics_write(struct metrics *metrics, const struct diagnosis *interval, double unix_s, double every_s);

#endif
