/* An output format. One read of a trace feeds it: first each recording while its model is in memory, then the whole. */
#ifndef REPORT_FORMAT_H
#define REPORT_FORMAT_H

#include "attribute/attribute.h"
#include "diagnosis/diagnosis.h"

#include <stdio.h>

/* The parts that the text summary gives in full. */
struct details {
    bool startup, threads, limits, steps, what_if, findings;
};

struct writer {
    FILE *out;
    int only_loader; /* or NO_LOADER */
    struct details details;
    const char *folder, *torch_trace; /* the paths that the user gave */
    void *state;                      /* the format's own */
};

/* A recording that has events. */
struct examined {
    const struct model *model;
    const GArray *attributions; /* one for each of its loaders, with the charges of each wait */
    int first_loader;           /* the report's id of the first of them */
    int recordings;             /* in the trace */
};

/* Any callback may be NULL. Those that return false have set the problem. */
struct format {
    bool (*begin)(struct writer *writer);
    /* Without this, recordings are read side by side in processes of their own. */
    void (*add_recording)(struct writer *writer, const struct examined *examined);
    bool (*finish)(struct writer *writer, const struct diagnosis *diagnosis);
    void (*clear)(struct writer *writer); /* after `begin`, whatever came of the rest */
    bool shows_notes;
    uint64_t most_bytes; /* of a trace, beyond which `add_recording` gets only its end; or 0 */
};

static inline bool writer_wants(const struct writer *writer, int loader)
{
    return writer->only_loader == NO_LOADER || writer->only_loader == loader;
}

extern const struct format format_text, format_line, format_json, format_csv, format_html, format_perfetto;

#endif
