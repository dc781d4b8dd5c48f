/* What changed between two traces. docs/compare.md describes the method and the document. */
#ifndef DIAGNOSE_COMPARE_H
#define DIAGNOSE_COMPARE_H

#include "diagnose/summary.h"

/* phases.c: a loader's figures, with its first iterations apart from its steady state. */
json_t *phases_of(const struct model *model, const struct loader *loader);

/* compare.c: each side is a report whose loaders have those figures as `phases`. */
json_t *compare(const json_t *before, const json_t *after);

#endif
