/* What `watch` shows: the latest window of a job, as lines of text. */
#ifndef REPORT_SCREEN_H
#define REPORT_SCREEN_H

#include "diagnosis/diagnosis.h"

struct screen *screen_new(void);
void screen_free(struct screen *screen);

/* For each update: begin, then add each recording's model in the order in which their diagnoses are merged. */
void screen_begin(struct screen *screen);
void screen_add(struct screen *screen, const struct model *model);

/* The most important come first. `window` is those diagnoses, judged. */
GStrv screen_lines(const struct screen *screen, const struct diagnosis *window, const char *heading, int width,
                   int height);

#endif
