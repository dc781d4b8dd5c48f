/* How many batches lay ready at each of a loader's waits. */
#ifndef REPORT_READY_H
#define REPORT_READY_H

#include "model/model.h"

/* Of uint32_t, one for each wait: the batches of its epoch that were fetched when it began, and not yet taken. */
GArray *ready_batches(const struct model *model, const struct loader *loader);

#endif
