/* Two parts of one recording as one diagnosis. None of them has been judged. */
#ifndef HISTORY_JOIN_H
#define HISTORY_JOIN_H

#include "diagnosis/schema.h"

/* join.c. `later` begins where `earlier` ends, and is freed. */
void diagnosis_join(struct diagnosis *earlier, struct diagnosis *later);
/* After the last of those: drops what mattered in a part, but not in the whole. */
void diagnosis_conclude(struct diagnosis *whole);

/* A text that is the same for a loader in every part and window of a recording. */
const char *loader_identity(const struct loader_diagnosis *loader);

/* For history/ alone. Each `weight` is the later part's share of both. */
static inline double weight_of(double earlier, double later)
{
    return earlier + later > 0 ? later / (earlier + later) : 0;
}

/* join_loaders.c. Returns the seconds that lay between the two and that its trainer has not counted. */
double loader_join(struct loader_diagnosis *earlier, struct loader_diagnosis *later);
void workers_join(GArray *earlier, const GArray *later, double weight);
void tallies_join(GArray *earlier, const GArray *later);

/* join_places.c */
void where_join(struct where *earlier, const struct where *later, double weight);
void hot_lines_join(struct hot_lines *earlier, const struct hot_lines *later, double weight);

/* join_plans.c. The first needs both loaders as they were, and `between_s` of the loop that is in neither. */
void predictions_join(struct loader_diagnosis *earlier, struct loader_diagnosis *later, double between_s);
void prediction_conclude(const struct diagnosis *whole, struct loader_diagnosis *loader, int id);

#endif
