/* The training thread's own time. */
#ifndef STEP_STEP_H
#define STEP_STEP_H

#include "base/units.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/lines.h"
#include "diagnosis/thresholds.h"
#include "diagnosis/where.h"

void startup_describe(const struct model *model, struct startup *into);
void trainers_find(const struct model *model, GArray *trainers);

#endif
