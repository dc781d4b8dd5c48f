/* The parts of a diagnosis, each made in the file of its name. Arrays are the caller's to free. */
#ifndef DIAGNOSE_RULES_H
#define DIAGNOSE_RULES_H

#include "base/units.h"
#include "diagnose/attribute.h"
#include "diagnose/diagnosis.h"
#include "diagnose/lines.h"
#include "diagnose/thresholds.h"
#include "diagnose/where.h"

void waits_find(const struct attribution *attribution, GArray *findings);
void dataset_traps_find(const struct attribution *attribution, int id, GArray *traps);
void fetch_traps_find(const struct attribution *attribution, int id, GArray *traps);
void loop_traps_find(const struct attribution *attribution, const struct loader_diagnosis *described, int id,
                     GArray *traps);
void failures_find(const struct attribution *attribution, GArray *findings);
void failing_calls_find(const struct loader_diagnosis *described, const struct loader *loader, int id, GArray *traps);
void memory_find_growth(const struct model *model, const struct loader *loader, GArray *findings);
void memory_find_traps(const struct model *model, const struct loader *loader, int id, GArray *traps);
void hang_find(const struct model *model, const struct process *process, const GArray *loaders, bool ended_well,
               struct standing *into);
void standings_find(const struct model *model, const GArray *loaders, GArray *standings);
void standings_judge(struct diagnosis *diagnosis); /* adds the finding of a hang or a death, and its traps */
void edges_describe(const struct model *model, const struct loader *loader, struct loader_diagnosis *into);
void fetch_steps_describe(const struct attribution *attribution, struct loader_diagnosis *into);
void slow_items_join(GArray *slowest, GArray *later); /* which it empties */
GArray *limits_of(const struct attribution *attribution, const GArray *workers);
GArray *workers_of(const struct model *model, const GArray *workers, struct interval range);
void pools_find(const struct model *model, GArray *pools);
void startup_describe(const struct model *model, struct startup *into);
void threads_list(const struct model *model, GArray *rows);
GArray *threads_queued_by_library(const struct model *model, const struct loader *loader);
void trainers_find(const struct model *model, GArray *trainers);

#endif
