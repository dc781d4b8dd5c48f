/* babeltrace2 refuses a whole trace for one incomplete packet, which a running or killed recording may well have. */
#ifndef TRACE_SALVAGE_H
#define TRACE_SALVAGE_H

#include "trace/trace.h"

struct salvage_counts {
    uint64_t packets; /* whole ones, of events */
    uint64_t skipped; /* bytes in no whole packet */
};

/* Fills the folder `view` with a chunk's whole packets, at least those of a recording's `range`, and adds to the
 * counts. Returns false if the range has none. */
bool salvage_chunk(const char *chunk, const char *view, struct interval range, struct salvage_counts *counts);

/* False for metadata that ends inside a packet, on which libbabeltrace2 2.0 never returns. */
bool salvage_is_safe_to_read(const char *chunk);

/* Of the streams that a chunk's index lists, and that it lacks. */
uint64_t salvage_missing_bytes(const char *chunk);

#endif
