/* What the formats for a terminal share. */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include "advise/advise.h"
#include "base/units.h"
#include "report/format.h"

/* details.c: the questions beside stalls, in a line or in full. */
void print_steps(FILE *out, const struct loader_diagnosis *loader, bool full);
void print_limits(FILE *out, const struct loader_diagnosis *loader);
void print_what_if(FILE *out, const struct loader_diagnosis *loader);
void print_startup(FILE *out, const struct diagnosis *diagnosis, bool full);
void print_threads(FILE *out, const struct diagnosis *diagnosis, bool full);

/* ranks.c */
void print_ranks(FILE *out, const struct diagnosis *diagnosis, bool full);

/* terminal.c. All text from a trace goes through these, which show control characters instead of sending them. */
void print_line(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
void print_wrapped(FILE *out, const char *lead, int indent, const char *text); /* `lead` fills the first indent */
void print_note(FILE *out, const char *text);

#endif
