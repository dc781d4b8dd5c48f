/* The size cap: a recording is cut into chunks, and the oldest are deleted. */
#ifndef RECORD_CAP_H
#define RECORD_CAP_H

#include "record/keeper.h"

/* Returns how many milliseconds may pass before the next call. */
int cap_enforce(struct keeper *keeper);

/* Deletes the oldest chunks until the recording is no larger than `limit`. The newest chunk always stays. */
void cap_trim(struct keeper *keeper, uint64_t limit);

#endif
