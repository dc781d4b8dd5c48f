/* The findings, as the JSON document that docs/report.md describes. Every output format starts from it. */
#ifndef DIAGNOSE_SUMMARY_H
#define DIAGNOSE_SUMMARY_H

#include "diagnose/attribute.h"

#include <jansson.h>

#define SUMMARY_SCHEMA 1
#define STALL_SHARE 0.1 /* training that waits less than this is not held up by its loader */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* machine.c: what one recording shows. Its loaders are numbered from 0. */
json_t *summarize_machine(const struct model *model, const struct recording *recording);

/* verdict.c: joins an array of those into the report. `only_loader`, if not negative, drops the others' findings. */
json_t *summarize(json_t *machines, int only_loader);

/* values.c: reading and making the document's values. A missing field reads as 0 or "". */
double number_in(const json_t *object, const char *key);
const char *text_in(const json_t *object, const char *key);
json_t *json_figure(double value);                   /* to a millionth; 0 if not finite */
void sort_by_number(json_t *array, const char *key); /* largest first, stable */
json_t *finding_new(const char *cause, double seconds, const char *title, const char *evidence, const char *advice,
                    json_t *where);
#define EACH_JSON(item, array)                                                \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (json_t *item = NULL; (item = json_array_get(array, item##_at)); item##_at++)

/* Figures in words. The result lasts for the next 15 calls. */
const char *say_time(double seconds);
const char *say_bytes(double bytes);
const char *say_count(double count);
const char *plural(double count);

/* where.c: at most five frames that best explain a profile, each with its share. */
json_t *where_in(const struct model *model, profile *stacks);
json_t *where_of_stack(const struct model *model, uint32_t stack);
json_t *frame_json(const struct frame *frame);
int explaining_frame(const struct frame *frames, int depth); /* its place in an expanded stack */
/* The share of a profile whose stacks have such a frame. NULL matches any; ST_STATE_COUNT any state. */
double share_with_frame(const struct model *model, profile *stacks, const char *function, const char *in_file,
                        enum st_state state);

/* The sections of the document, each in the file of its name. */
json_t *causes_describe(const struct attribution *attribution, enum cause cause, const json_t *steps,
                        const json_t *what_if);
bool streams_explain(const struct attribution *attribution, enum cause cause, GString *evidence, GString *advice);
json_t *steps_of(const struct loader *loader);
uint64_t steps_sightings(const struct loader *loader); /* that the steps are estimated from; 0 if they were timed */
json_t *steps_slowest(const struct loader *loader);
void failures_find(const struct attribution *attribution, const struct recording *recording, json_t *findings);
json_t *startup_of(const struct model *model, const struct thread *trainer);
json_t *threads_of(const struct model *model);
const char *threads_setting(const struct model *model, const struct process *process);
json_t *workers_of(const struct model *model, const GArray *workers, struct interval range);
json_t *pools_of(const struct model *model);
json_t *limits_of(const struct attribution *attribution, const json_t *workers);
json_t *trainers_of(const struct model *model);
void trainers_explain_pinning(const struct attribution *attribution, GString *evidence, GString *advice);
json_t *ranks_straggler(json_t *trainers, const json_t *loaders);

/* whatif.c: a loader's fields `what_if` and `what_if_caveats`; their "current" or "recommended" row, or NULL; and the
 * recommendation in words. */
json_t *whatif_of(const struct attribution *attribution);
const json_t *whatif_row(const json_t *fields, const char *flag);
void whatif_say(GString *text, const json_t *fields, const struct loader *loader);

/* The name that the loader's framework gives a DataLoader option. */
const char *option_name(const struct loader *loader, const char *option);

#endif
