/* What a diagnosis says of a loader and its workers. Each part is made in the file of its name. */
#ifndef ATTRIBUTE_DESCRIBE_H
#define ATTRIBUTE_DESCRIBE_H

#include "attribute/attribute.h"
#include "base/units.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/lines.h"
#include "diagnosis/thresholds.h"
#include "diagnosis/where.h"

void waits_find(const struct attribution *attribution, GArray *findings);
struct conditions conditions_of(const struct attribution *attribution);
void edges_describe(const struct model *model, const struct loader *loader, struct loader_diagnosis *into);
void fetch_steps_describe(const struct attribution *attribution, struct loader_diagnosis *into);
void slow_items_join(GArray *slowest, GArray *later); /* which it empties */
GArray *limits_of(const struct attribution *attribution, const GArray *workers);
GArray *workers_of(const struct model *model, const GArray *workers, struct interval range);
void pools_find(const struct model *model, GArray *pools);
void threads_list(const struct model *model, GArray *rows);
GArray *threads_queued_by_library(const struct model *model, const struct loader *loader);

#endif
