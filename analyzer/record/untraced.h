/* Tells the journal of the processes whose tracer could not start, which count themselves in the shared state. */
#ifndef RECORD_UNTRACED_H
#define RECORD_UNTRACED_H

#include "record/recording.h"

#include <stalltrace/shared_state.h>

struct untraced {
    char *noted; /* the sentence in the journal, or NULL */
    int64_t noted_ns;
};

/* Notes the gap if there is one, or revises it if it has changed. */
void untraced_note(struct untraced *untraced, const struct st_shared_state *shared,
                   const struct recording_folder *recording);

#endif
