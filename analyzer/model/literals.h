/* Python source without what may be secret in it. */
#ifndef MODEL_LITERALS_H
#define MODEL_LITERALS_H

/* A copy, to be freed, with the same lines. Comments are gone, and each string is "…", except a short subscript such as
 * row["image"]. It takes a whole file, since a line may lie inside a string. */
char *literals_mask(const char *source);

#endif
