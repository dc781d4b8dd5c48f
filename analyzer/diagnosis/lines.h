/* The user's own lines in a profile, and the path from each to its work. */
#ifndef DIAGNOSIS_LINES_H
#define DIAGNOSIS_LINES_H

#include "diagnosis/finding.h"
#include "diagnosis/stack_view.h"

struct hot_lines hot_lines_in(const struct model *model, profile *stacks);
profile *profile_at_line(const struct model *model, profile *from, const struct place *place);

/* The share of `stacks` in which a line of the user's calls what it calls in one of the examples. */
double share_in_same_calls(const struct model *model, profile *stacks, profile *examples);

#endif
