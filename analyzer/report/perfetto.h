/* A trace in the Trace Event JSON format, which Perfetto reads. */
#ifndef REPORT_PERFETTO_H
#define REPORT_PERFETTO_H

#include "diagnose/summary.h"

#include <stdio.h>

struct perfetto {
    FILE *out;
    int64_t base_ns; /* the Unix time of timestamp 0; negative to take the first recording's start */
    int only_loader; /* -1 for all */
    uint64_t events, flows;
    int machines;
};

/* `other`, if not NULL, is a trace in the same format, whose events and other fields are kept. */
void perfetto_begin(struct perfetto *trace, const json_t *other);
void perfetto_add(struct perfetto *trace, const struct model *model, int first_loader);
void perfetto_end(struct perfetto *trace);

#endif
