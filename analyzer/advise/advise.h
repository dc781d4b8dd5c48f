/* A diagnosis in words. Every text lasts for good. */
#ifndef ADVISE_ADVISE_H
#define ADVISE_ADVISE_H

#include "diagnose/diagnosis.h"

struct advice {
    const char *title;    /* a sentence */
    const char *evidence; /* this run's figures */
    const char *fix;
};

/* findings.c */
struct advice advise(const struct diagnosis *diagnosis, const struct finding *finding);
struct advice advise_on_trap(const struct diagnosis *diagnosis, const struct trap_finding *trap);
const char *say_verdict(const struct diagnosis *diagnosis);
const char *say_loader_verdict(const struct diagnosis *diagnosis, const struct loader_diagnosis *loader);

/* places.c */
const char *say_place(const struct place *place);

/* hangs.c */
const char *say_ranks(const GArray *ranks); /* of int32_t, ascending */
const char *say_condition(const struct standing *standing);

/* labels.c */
const char *say_loader(const struct loader_diagnosis *loader);
const char *say_note(const struct note *note);
const char *say_caveat(const struct prediction *prediction, enum caveat caveat);
const char *say_activity(const struct startup_part *part);
const char *say_limit(enum limit_kind kind);
const char *say_limit_divisor(const struct loader_diagnosis *loader, enum limit_kind kind);

/* thread_pools.c: the pool that a library's threads belong to. Both texts are empty for a library that is not known. */
struct thread_pool {
    const char *name, *setting;
};
struct thread_pool thread_pool_of(const char *library);
const char *say_worst_pool_setting(const struct loader_diagnosis *loader);

#endif
