/* The output formats. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "diagnose/summary.h"

#include <stdio.h>

enum detail {
    DETAIL_STARTUP = 1,
    DETAIL_THREADS = 2,
    DETAIL_LIMITS = 4,
    DETAIL_STEPS = 8,
    DETAIL_FINDINGS = 16,
    DETAIL_WHAT_IF = 128, /* details are also getopt's codes, where 63 is taken */
    DETAIL_ALL = 159
};

/* text.c */
void report_text(FILE *out, const json_t *report, unsigned details);
void report_line(FILE *out, const json_t *report);

/* details.c: the questions beside stalls, in a line or in full. */
void print_steps(FILE *out, const json_t *loader, bool full);
void print_limits(FILE *out, const json_t *loader);
void print_startup(FILE *out, const json_t *report, bool full);
void print_threads(FILE *out, const json_t *report, bool full);
void print_ranks(FILE *out, const json_t *report, bool full);

/* whatif_table.c */
void print_what_if(FILE *out, const json_t *loader);

/* comparison.c */
void report_comparison(FILE *out, const json_t *comparison);

/* terminal.c. All text from a trace goes through these, which show control characters instead of sending them. */
void print_line(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
void print_wrapped(FILE *out, const char *lead, int indent, const char *text); /* `lead` fills the first indent */
void say_frame(GString *text, const json_t *frame);

/* csv.c: the model's loaders are numbered from `first_number`. */
void report_batches_header(FILE *out);
void report_batches(FILE *out, const struct model *model, int first_number, int only_loader);

#endif
