/* What recording needs of a machine. */
#ifndef CLI_CHECKS_H
#define CLI_CHECKS_H

#include <stdbool.h>

struct check {
    const char *name;
    bool (*passes)(void); /* runs in a process of its own; sets the problem, with the fix */
    bool required;        /* else a miss is only a warning */
};

/* Ends with a row that has no name. */
extern const struct check machine_checks[];

#endif
