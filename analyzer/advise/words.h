/* For advise/ alone: the words of one finding, as they are put together. */
#ifndef ADVISE_WORDS_H
#define ADVISE_WORDS_H

#include "advise/advise.h"
#include "base/units.h"

#define SAY(text, ...) g_string_append_printf(text, __VA_ARGS__)

struct words {
    const struct diagnosis *diagnosis;
    const struct finding *finding;
    const struct loader_diagnosis *loader; /* NULL for a finding on the whole job, as `load` is */
    const struct load *load;
    const char *title;
    GString *evidence, *fix;
    const struct trap_finding *trap; /* in place of `finding` */
    bool beside_options;             /* the plan's options are a fix of their own, and are not to be said again */
};

/* One for each row of diagnosis/causes.h: in waits.c, failures.c, hangs.c or job.c, by its kind. */
#define DECLARE_WORDS(name, kind) void words_for_##name(struct words *words);
CAUSES(DECLARE_WORDS)

/* job.c */
void words_for_gap(struct words *words);

/* One for each trap: in dataset_traps.c, fetch_traps.c or job_traps.c. */
#define DECLARE_TRAP_WORDS(name) void on_##name(struct words *words);
TRAPS(DECLARE_TRAP_WORDS)

/* findings.c: a finding's fix, without the options that the plan has already. It may be empty. */
const char *say_fix_beside_options(const struct diagnosis *diagnosis, const struct finding *finding);

/* remedies.c: how to make the finding's hottest line or step cheaper. */
const char *say_remedy(const struct words *words);
bool hottest_mentions(const struct hot_lines *hot,
                      const char *name); /* in its call, its text or the file that it is in */

/* places.c */
const char *say_failing_call(const struct failing_call *call);

/* options.c */
const char *option_name(const struct loader_diagnosis *loader, const char *option); /* in the loader's framework */
void advise_workers_or(struct words *words, const char *otherwise);
const char *say_options(const struct loader_diagnosis *loader, struct setting setting);
const char *say_reordering(const struct loader_diagnosis *loader); /* what in_order=False does */
bool advise_planned_options(struct words *words);                  /* returns whether the plan has any */
const char *say_if_workers_are_vain(const struct loader_diagnosis *loader, const char *sentence); /* else "" */
void advise_persistence(struct words *words);
void advise_on_restarts(struct words *words);

#endif
