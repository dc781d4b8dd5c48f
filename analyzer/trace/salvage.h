/* babeltrace2 refuses a whole trace for one incomplete packet, which a running or killed recording may well have. */
#ifndef TRACE_SALVAGE_H
#define TRACE_SALVAGE_H

#include <glib.h>
#include <stdint.h>

/* Makes a temporary view of a chunk with only its whole packets, and counts the bytes left out. NULL on failure. */
char *salvage_chunk(const char *chunk, uint64_t *skipped);
void salvage_remove(char *view);

#endif
