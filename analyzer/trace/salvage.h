/* babeltrace2 refuses a whole trace for one incomplete packet, which a running or killed recording may well have. */
#ifndef TRACE_SALVAGE_H
#define TRACE_SALVAGE_H

#include <glib.h>
#include <stdint.h>

struct salvage_counts {
    uint64_t packets; /* whole ones, of events */
    uint64_t skipped; /* bytes in no whole packet */
};

/* Makes a temporary view of a chunk with only its whole packets, and adds to the counts. NULL on failure. */
char *salvage_chunk(const char *chunk, struct salvage_counts *counts);
void salvage_remove(char *view);

#endif
