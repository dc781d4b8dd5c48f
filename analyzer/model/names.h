/* The names that a user gives to loaders: [MODULE or FILE:][CLASS.]FUNCTION, with commas between several. */
#ifndef MODEL_NAMES_H
#define MODEL_NAMES_H

#include "model/frames.h"

#define NAMED_FRAMEWORK "--data"
#define NEAREST_NAMES 3

void names_add(GPtrArray *names, const char *list); /* interned, and each once */
bool name_matches(const char *name, const char *function, const char *file);

/* The functions of the user's that were seen, nearest first, as far as there are any. */
void names_nearest(const struct frames *frames, const char *name, const char *nearest[NEAREST_NAMES]);
bool name_was_seen(const struct frames *frames, const char *name);

#endif
