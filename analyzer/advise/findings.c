/* The words of a finding, and of a verdict. */
#include "advise/words.h"

#define WORDS_ROW(name, kind) words_for_##name,
static void (*const words_for[CAUSE_COUNT])(struct words *) = {CAUSES(WORDS_ROW)};

struct advice advise(const struct diagnosis *diagnosis, const struct finding *finding)
{
    g_autoptr(GString) evidence = g_string_new(NULL);
    g_autoptr(GString) fix = g_string_new(NULL);
    const struct loader_diagnosis *loader = diagnosis_loader(diagnosis, finding->loader);
    struct words words = {diagnosis, finding, loader, loader ? &loader->load : NULL, "", evidence, fix, NULL, NULL};
    bool is_wait = cause_kind(finding->cause) == KIND_WAIT;
    if (is_wait && !loader)
        words_for_gap(&words);
    else
        words_for[finding->cause](&words);
    if (is_wait && loader && finding->wait.trap)
        words_for_trap(&words);
    return (struct advice){words.title, intern(evidence->str), intern(g_strchomp(fix->str))};
}

struct advice advise_on_trap(const struct diagnosis *diagnosis, const struct trap_finding *trap)
{
    g_autoptr(GString) evidence = g_string_new(NULL);
    g_autoptr(GString) fix = g_string_new(NULL);
    const struct loader_diagnosis *loader = diagnosis_loader(diagnosis, trap->loader);
    words_for_trap(
        &(struct words){diagnosis, NULL, loader, loader ? &loader->load : NULL, "", evidence, fix, trap, NULL});
    return (struct advice){trap_name(trap->trap), intern(evidence->str), intern(fix->str)};
}

static const char *with_share(enum cause cause, const char *title, double wait_s, double training_s, bool estimated)
{
    if (training_s <= 0 || cause == CAUSE_hang) /* a hang's share only says how long it has lasted */
        return title;
    const char *waited = intern_printf("Training waited for data %s%s of %s (%.0f%%).", estimated ? "about " : "",
                                       say_time(wait_s), say_time(training_s), 100 * wait_s / training_s);
    bool failed = cause_kind(cause) == KIND_FAILURE;
    return intern_printf("%s %s", failed ? title : waited, failed ? waited : title);
}

const char *say_verdict(const struct diagnosis *diagnosis)
{
    bool estimated = false;
    EACH(struct loader_diagnosis, loader, diagnosis->loaders)
        estimated |= loader->estimated;
    if (diagnosis->verdict.loader == NO_LOADER && diagnosis->verdict.cause == CAUSE_unknown &&
        diagnosis->verdict.gap.gap == GAP_NO_BATCH)
        return advise(diagnosis, &diagnosis->verdict).title;
    return with_share(diagnosis->verdict.cause, advise(diagnosis, &diagnosis->verdict).title, diagnosis->wait_s,
                      diagnosis->training_s, estimated);
}

const char *say_loader_verdict(const struct diagnosis *diagnosis, const struct loader_diagnosis *loader)
{
    const struct finding *finding = finding_of(loader->findings, loader->verdict);
    if (!finding && loader->verdict == CAUSE_unknown)
        return "This loader gave no batch.";
    return with_share(loader->verdict, finding ? advise(diagnosis, finding).title : "This loader keeps up.",
                      loader->wait_s, loader->loop_s, loader->estimated);
}
