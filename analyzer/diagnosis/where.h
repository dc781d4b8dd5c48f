/* Picks the frames that explain a profile. */
#ifndef DIAGNOSIS_WHERE_H
#define DIAGNOSIS_WHERE_H

#include "diagnosis/finding.h"
#include "model/model.h"

struct where where_in(const struct model *model, profile *stacks);
struct where where_of_stack(const struct model *model, uint32_t stack);
/* As the caller of the rest, unless it is NULL or there already. In a full list it takes the last one's place. */
void where_append(struct where *where, const struct place *place);

/* The position, in an expanded stack, of the innermost frame that says something. */
int explaining_frame(const struct frame *frames, int depth);

/* The share of a profile whose stacks have a frame with one of these tags. */
double share_with_tags(const struct model *model, profile *stacks, tag_set tags);

#endif
