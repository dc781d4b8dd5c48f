/* Why the last step failed, as a sentence for the user that names the cause and the way out. */
#ifndef CLI_FAILURE_H
#define CLI_FAILURE_H

#include <stdbool.h>

/* Returns false, so that a caller can `return failure_set(...)`. The arguments may include failure_text(). */
__attribute__((format(printf, 1, 2))) bool failure_set(const char *format, ...);
const char *failure_text(void);

/* Prints the failure on stderr and returns `status`. */
int failure_print(int status);

#endif
