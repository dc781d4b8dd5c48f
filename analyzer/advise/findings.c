/* The words of a finding, and of a verdict. */
#include "advise/words.h"
#include "diagnose/thresholds.h"

#define WORDS_ROW(name, kind) words_for_##name,
static void (*const words_for[CAUSE_COUNT])(struct words *) = {CAUSES(WORDS_ROW)};

#define TRAP_ROW(name) [TRAP_##name] = on_##name,
static void (*const on_trap[TRAP_COUNT])(struct words *) = {TRAPS(TRAP_ROW)};

#define MOST_SPEEDUP 100 /* a loop with next to no step would be bound by something else */

static struct advice words_of(struct words words)
{
    g_autoptr(GString) evidence = g_string_new(NULL);
    g_autoptr(GString) fix = g_string_new(NULL);
    words.loader = diagnosis_loader(words.diagnosis, words.trap ? words.trap->loader : words.finding->loader);
    words.load = words.loader ? &words.loader->load : NULL;
    words.title = words.trap ? trap_name(words.trap->trap) : "";
    words.evidence = evidence;
    words.fix = fix;
    if (words.trap)
        on_trap[words.trap->trap](&words);
    else if (cause_kind(words.finding->cause) == KIND_WAIT && !words.loader)
        words_for_gap(&words);
    else
        words_for[words.finding->cause](&words);
    return (struct advice){words.title, intern(evidence->str), intern(g_strstrip(fix->str)), intern(evidence->str)};
}

struct advice advise_on_trap(const struct diagnosis *diagnosis, const struct trap_finding *trap)
{
    return words_of((struct words){diagnosis, .trap = trap});
}

struct advice advise(const struct diagnosis *diagnosis, const struct finding *finding)
{
    struct advice advice = words_of((struct words){diagnosis, .finding = finding});
    const struct loader_diagnosis *loader = diagnosis_loader(diagnosis, finding->loader);
    const struct trap_finding *trap = trap_behind_finding(diagnosis, finding);
    if (trap) {
        struct advice behind = advise_on_trap(diagnosis, trap);
        advice.evidence = intern_printf("%s; %s", advice.evidence, behind.evidence);
        advice.fix = behind.fix;
    }
    bool is_lesser = loader && cause_kind(finding->cause) == KIND_WAIT && finding->cause != loader->verdict;
    if (is_lesser && finding->seconds < TRIFLE * loader->loop_s)
        advice.fix = "This is too little to be worth a change.";
    return advice;
}

const char *say_fix_beside_options(const struct diagnosis *diagnosis, const struct finding *finding)
{
    return words_of((struct words){diagnosis, finding, .beside_options = true}).fix;
}

static const char *say_waiting(double wait_s, double training_s, bool estimated)
{
    return intern_printf("Training waited for data %s%s of %s (%.0f%%)", estimated ? "about " : "", say_time(wait_s),
                         say_time(training_s), 100 * wait_s / training_s);
}

static const char *with_share(enum cause cause, const char *title, double wait_s, double training_s, bool estimated,
                              const char *clause)
{
    if (training_s <= 0 || cause == CAUSE_hang) /* a hang's share only says how long it has lasted */
        return title;
    const char *waited = intern_printf("%s%s.", say_waiting(wait_s, training_s, estimated), clause);
    bool failed = cause_kind(cause) == KIND_FAILURE;
    return intern_printf("%s %s", failed ? title : waited, failed ? waited : title);
}

static bool is_estimated(const struct diagnosis *diagnosis)
{
    bool estimated = false;
    EACH(struct loader_diagnosis, loader, diagnosis->loaders)
        estimated |= loader->estimated;
    return estimated;
}

const char *say_headline(const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict.loader == NO_LOADER || diagnosis->training_s <= 0)
        return say_verdict(diagnosis);
    const char *waited = say_waiting(diagnosis->wait_s, diagnosis->training_s, is_estimated(diagnosis));
    double speedup = 1 / MAX(1 - diagnosis->wait_share, 1e-9);
    if (speedup > MOST_SPEEDUP || say_gpu_idleness(diagnosis)[0])
        return intern_printf("%s%s.", waited, say_gpu_idleness(diagnosis));
    return intern_printf("%s, and could be up to %.*f× faster.", waited, speedup < 10, speedup);
}

const char *say_verdict(const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict.loader == NO_LOADER && diagnosis->verdict.cause == CAUSE_unknown &&
        diagnosis->verdict.gap.gap == GAP_NO_BATCH)
        return advise(diagnosis, &diagnosis->verdict).title;
    return with_share(diagnosis->verdict.cause, advise(diagnosis, &diagnosis->verdict).title, diagnosis->wait_s,
                      diagnosis->training_s, is_estimated(diagnosis), say_gpu_idleness(diagnosis));
}

const char *say_loader_verdict(const struct diagnosis *diagnosis, const struct loader_diagnosis *loader)
{
    const struct finding *finding = finding_of(loader->findings, loader->verdict);
    if (!finding && loader->verdict == CAUSE_unknown)
        return "This loader gave no batch.";
    return with_share(loader->verdict, finding ? advise(diagnosis, finding).title : "This loader keeps up.",
                      loader->wait_s, loader->loop_s, loader->estimated, "");
}
