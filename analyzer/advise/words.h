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
    const char *more_workers;        /* the sentence in `fix` that advises them, or NULL */
};

/* One for each row of diagnose/causes.h: in waits.c, failures.c, hangs.c or job.c, by its kind. */
#define DECLARE_WORDS(name, kind) void words_for_##name(struct words *words);
CAUSES(DECLARE_WORDS)

/* job.c */
void words_for_gap(struct words *words);

/* traps.c: explains the finding's trap, and puts its fix in place of the cause's. */
void words_for_trap(struct words *words);

/* job_traps.c */
void on_failing_calls(struct words *words);
void on_uneven_ranks(struct words *words);
void on_copy_on_write(struct words *words);
void on_kept_batches(struct words *words);

/* places.c */
const char *say_failing_call(const struct failing_call *call);

/* options.c */
const char *option_name(const struct loader_diagnosis *loader, const char *option); /* in the loader's framework */
void advise_workers_or(struct words *words, const char *otherwise);
void advise_persistence(struct words *words);
void advise_on_restarts(struct words *words);

#endif
