/* Loading the tracing half. What fails here tells the recorder why. */
#ifndef STALLTRACE_LOAD_H
#define STALLTRACE_LOAD_H

#include "preload/core/host.h"

bool st_load_locate(void);
/* From here on, this thread and those that it starts can neither see nor use up the host's descriptors. */
bool st_load_own_descriptors(void);
st_tracer_main_fn *st_load_tracer(void);
/* The job's own output is not ours to write to, so the recorder puts this into the report. Returns false. */
bool st_load_failed(const char *why);

#endif
