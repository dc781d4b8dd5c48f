/* A restarted job leaves several attempts in one trace. An analysis covers one of them. */
#ifndef CLI_ATTEMPTS_H
#define CLI_ATTEMPTS_H

#include "trace/trace.h"

#define ATTEMPT_LATEST 0

struct attempts {
    unsigned chosen, latest;
    char note[256]; /* names the others; empty if there are none */
};

bool attempts_parse(const char *text, unsigned *attempt);

/* The recordings of the attempt `wanted`. NULL, with the problem set, if there is no such trace or attempt. */
GPtrArray *attempts_find(const char *folder, unsigned wanted, struct attempts *attempts);

#endif
