/* The HTML report: the files of html/, with the findings and each loader's timeline embedded. */
#ifndef REPORT_HTML_H
#define REPORT_HTML_H

#include "diagnose/summary.h"

#include <stdio.h>

/* timelines.c: gathers what the page draws. It takes the loaders of `report`. timelines_finish frees the rest. */
struct timelines;
struct timelines *timelines_new(const json_t *report);
void timelines_add(void *timelines, const struct model *model, int first_loader);
json_t *timelines_finish(struct timelines *all);

/* html.c */
void report_html(FILE *out, const json_t *report, json_t *timelines);

#endif
