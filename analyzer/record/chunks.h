/* A recording's events on disk: LTTng cuts them into chunks, which can be deleted one by one. */
#ifndef RECORD_CHUNKS_H
#define RECORD_CHUNKS_H

#include <stdbool.h>
#include <stdint.h>

#define CHUNKS_OUTPUT_PREFIX "ctf-" /* of each daemon's folder, before its number */

/* What a chunk takes on this machine before it holds any event. */
uint64_t chunks_empty_size(void);

/* Of the chunk that is being written in the folder `output`. */
uint64_t chunks_open_size(int recording, const char *output);

/* Deletes the oldest chunks until `bytes` are freed, and returns how many were. The newest `spared` stay, and so does
 * the one that is being written in `output`, unless that is NULL. */
uint64_t chunks_delete(int recording, const char *output, unsigned spared, uint64_t bytes);

#endif
