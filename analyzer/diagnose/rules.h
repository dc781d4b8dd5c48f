/* The parts of a diagnosis, each made in the file of its name. Arrays are the caller's to free. */
#ifndef DIAGNOSE_RULES_H
#define DIAGNOSE_RULES_H

#include "base/units.h"
#include "diagnose/attribute.h"
#include "diagnose/diagnosis.h"
#include "diagnose/thresholds.h"
#include "diagnose/where.h"

void waits_find(const struct attribution *attribution, GArray *findings);
void traps_find(const struct attribution *attribution, struct finding *finding);
void failures_find(const struct attribution *attribution, GArray *findings);
void fetch_steps_describe(const struct loader *loader, struct loader_diagnosis *into);
GArray *limits_of(const struct attribution *attribution, const GArray *workers);
GArray *workers_of(const struct model *model, const GArray *workers, struct interval range);
void pools_find(const struct model *model, GArray *pools);
void startup_describe(const struct model *model, struct startup *into);
void threads_list(const struct model *model, GArray *rows);
GArray *threads_queued_by_library(const struct model *model, const struct loader *loader);
void trainers_find(const struct model *model, GArray *trainers);
bool ranks_find_straggler(const struct diagnosis *diagnosis, struct finding *into);

#endif
