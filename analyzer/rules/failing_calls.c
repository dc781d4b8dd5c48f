#include "failures/thread_activity.h"
#include "rules/context.h"

#define MANY_FAILURES 20 /* a library may look in several places for a file, once */

static void detect(const struct rule_context *context)
{
    const struct loader *loader = context->loader;
    const struct streak *longest = &loader->thread->progress.failed_in_fetches;
    uint64_t count = loader->workers->len ? 0 : longest->count;
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives) {
            const struct streak *streak = &life->progress.failed_in_fetches;
            longest = !count || streak->count > longest->count ? streak : longest;
            count += streak->error == longest->error ? streak->count : 0;
        }
    if (count < MAX(loader->batches, MANY_FAILURES) || !context->stalls || !context->described->findings->len)
        return;
    const struct finding *largest = (void *)context->described->findings->data;
    report_trap(context, (struct trap_finding){.where = largest->where, .failing = failing_call_of(longest)}, NULL);
}

/* The calls of a hang say more than any before it. */
static void detect_in_job(struct diagnosis *diagnosis)
{
    const struct finding *hang = finding_of(diagnosis->findings, CAUSE_hang);
    EACH(struct loader_diagnosis, loader, diagnosis->loaders)
        hang = hang ? hang : finding_of(loader->findings, CAUSE_hang);
    if (!hang || !hang->failing.function)
        return;
    struct trap_finding trap = {intern("failing_calls"), hang->loader, hang->seconds, .where = hang->where,
                                .failing = hang->failing};
    for (guint i = diagnosis->traps->len; i-- > 0;)
        if (g_array_index(diagnosis->traps, struct trap_finding, i).name == trap.name)
            g_array_remove_index(diagnosis->traps, i);
    g_array_append_val(diagnosis->traps, trap);
}

static void describe(struct words *words)
{
    const struct failing_call *call = &words->trap->failing;
    SAY(words->evidence, "%s; such calls failed %s times in %s", say_failing_call(call), say_count((double)call->count),
        say_time(call->over_s));
    SAY(words->fix,
        "Fix the path or the address, and do not swallow the error: log it, and give up after a few tries.");
}

RULE(failing_calls,
     .detects = "A call keeps failing in a hang. Or opens or connections fail for every batch, 20 times or more, and "
                "the loop waits.",
     .advises = "Mend the path, and do not swallow the error.", .detect = detect, .describe = describe,
     .detect_in_job = detect_in_job);
