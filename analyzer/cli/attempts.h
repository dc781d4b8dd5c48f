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

/* Drops the recordings of all attempts but `wanted`. Sets the problem if there is no such attempt. */
bool attempts_choose(struct attempts *attempts, GPtrArray *recordings, unsigned wanted, const char *folder);

#endif
