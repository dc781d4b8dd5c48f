/* A loader's waits and its workers' spans, packed for the HTML page in about 45 bytes per batch. */
#ifndef REPORT_LANES_H
#define REPORT_LANES_H

#include "report/packing.h"

/* Adds `lanes`, `waits` and `merged` to `timeline`, in about `room` bytes. Where that is too little, neighbouring
 * spans are merged, shortest first, with their sums kept. */
void lanes_put(json_t *timeline, struct packer *packer, const struct attribution *attribution, size_t room);

#endif
