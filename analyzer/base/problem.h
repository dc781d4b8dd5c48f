/* Why the last step failed, as a sentence for the user that names the cause and the way out. */
#ifndef BASE_PROBLEM_H
#define BASE_PROBLEM_H

#include <stdbool.h>

/* Returns false, so that a caller can `return problem_set(...)`. The arguments may include problem_text(). */
__attribute__((format(printf, 1, 2))) bool problem_set(const char *format, ...);
const char *problem_text(void);

/* Prints the problem on stderr and returns `status`. */
int problem_print(int status);

#endif
