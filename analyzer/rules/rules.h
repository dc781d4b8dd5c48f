/* Traps. */
#ifndef RULES_RULES_H
#define RULES_RULES_H

#include "attribute/describe.h"

void dataset_traps_find(const struct attribution *attribution, int id, GArray *traps);
void fetch_traps_find(const struct attribution *attribution, int id, GArray *traps);
void loop_traps_find(const struct attribution *attribution, const struct loader_diagnosis *described, int id,
                     GArray *traps);

#endif
