/* Explains each stretch of a run by itself, and makes a trap of a loader's costliest rise. */
#ifndef HISTORY_SLOWDOWNS_H
#define HISTORY_SLOWDOWNS_H

#include "diagnosis/diagnosis.h"

/* The diagnosis of that time of the same recording, or of enough of it; or NULL. */
typedef struct diagnosis *stretch_reader(void *user, struct interval time);

/* `diagnosis` is one recording's, which began at `began`. */
void slowdowns_find(struct diagnosis *diagnosis, uint64_t began, stretch_reader *read, void *user);

#endif
