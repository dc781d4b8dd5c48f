/* Deaths, hangs, and resources that run out. */
#ifndef FAILURES_FAILURES_H
#define FAILURES_FAILURES_H

#include "attribute/describe.h"

void failures_find(const struct attribution *attribution, GArray *findings);
void memory_find_growth(const struct model *model, const struct loader *loader, GArray *findings);
void hang_find(const struct model *model, const struct process *process, const GArray *loaders, bool ended_well,
               struct rank_status *into);

#endif
