/* The user's own lines in a profile, and the calls that they make. */
#ifndef DIAGNOSIS_LINES_H
#define DIAGNOSIS_LINES_H

#include "diagnosis/finding.h"
#include "model/model.h"

/* A profile's entry, from its innermost frame out to the user's own line. */
struct descent {
    const struct model *model;
    enum st_state state;
    struct frame frames[MAX_FRAMES];
    int below;                /* frames that are a library's */
    const struct frame *own;  /* NULL if there is none, or a DataLoader's fetch lies below it */
    const struct frame *call; /* the outermost of the library's that says something, or NULL */
};

void descend(struct descent *into, const struct model *model, const struct profile_entry *entry);
bool descent_enters(const struct descent *descent, const char *const *files); /* the list ends with NULL */

/* Native code has no frames, so its name comes from the text of the line that runs. That calls one of `wanted`, and
 * nothing else that could take the time. Names have a space on each side. */
bool descent_runs_natively(const struct descent *descent, const char *wanted, const char *harmless);

/* The entries that pass, as a new profile. */
typedef bool descent_test(const struct descent *descent);
profile *profile_select(const struct model *model, profile *from, descent_test *test);

struct hot_lines hot_lines_in(const struct model *model, profile *stacks);
profile *profile_at_line(const struct model *model, profile *from, const struct place *place);

/* Adds the trap with the frames and lines of these stacks. */
void trap_add(GArray *traps, struct trap_finding trap, const struct model *model, profile *stacks);

#endif
