/* What other DataLoader options would gain, and the plan that follows from that and from the traps. */
#ifndef PREDICT_PREDICT_H
#define PREDICT_PREDICT_H

#include "diagnosis/diagnosis.h"

/* Fills in the prediction of each loader of the diagnosis, which must be that of this model. */
void predict(const struct model *model, struct diagnosis *diagnosis);

/* NULL where there is no prediction. */
const struct predicted_loop *prediction_current(const struct prediction *prediction);
const struct fix *prediction_options(const struct prediction *prediction); /* NULL too if none is worth changing */

#endif
