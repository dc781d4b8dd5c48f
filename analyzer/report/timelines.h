/* What the HTML page draws: each recording, and each loader's lanes, failures and stacks. */
#ifndef REPORT_TIMELINES_H
#define REPORT_TIMELINES_H

#include "report/json.h"

struct timelines *timelines_new(void);
void timelines_add(struct timelines *all, const struct writer *writer, const struct examined *examined);
json_t *timelines_json(const struct timelines *all);
void timelines_free(struct timelines *all);

#endif
