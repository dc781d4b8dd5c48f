/* How each trainer stands at the end of the trace. */
#ifndef RANKS_RANK_STATUS_H
#define RANKS_RANK_STATUS_H

#include "failures/failures.h"

void rank_statuses_find(const struct model *model, const GArray *loaders, GArray *statuses);
void rank_statuses_judge(struct diagnosis *diagnosis); /* adds the finding of a hang or a death */

#endif
