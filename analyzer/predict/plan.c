/* A loader's plan: the changes to advise, best first, each with what it can gain. */
#include "base/units.h"
#include "diagnosis/thresholds.h"
#include "predict/replay.h"

struct planner {
    struct loader_diagnosis *loader;
    const struct replay *replay;
};

static double seconds_of(const struct loader_diagnosis *loader, cause_set causes)
{
    double seconds = 0;
    EACH(struct finding, finding, loader->findings)
        seconds +=
            cause_kind(finding->cause) == KIND_WAIT && (causes & CAUSE_BIT(finding->cause)) ? finding->seconds : 0;
    return seconds;
}

static double without_waiting(const struct planner *planner, cause_set causes, double seconds)
{
    const struct loader_diagnosis *loader = planner->loader;
    bool of_fetches = !(causes & ~FETCH_CAUSES);
    double share = MIN(seconds / MAX(seconds_of(loader, of_fetches ? FETCH_CAUSES : causes), 1e-9), 1);
    if (!of_fetches || !loader->options.num_workers)
        return loader->loop_s - share * seconds_of(loader, of_fetches ? FETCH_CAUSES : causes);
    if (planner->replay)
        return replay_loop(planner->replay, planner->replay->now, (struct relief){.fetch = share});
    return MAX(loader->loop_s - loader->wait_s, (1 - share) * loader->loop_s);
}

static double without_trap(const struct planner *planner, const struct trap_finding *trap)
{
    const struct loader_diagnosis *loader = planner->loader;
    const struct replay *replay = planner->replay;
    if (trap->trap == TRAP_work_in_loop)
        return replay ? replay_loop(replay, replay->now, (struct relief){.step = trap->share})
                      : loader->loop_s - trap->seconds;
    if (trap->trap == TRAP_view_storage) /* with the fetches that it queued behind, and the steps that free it */
        return loader->loop_s - loader->wait_s -
               MIN(MAPPED_BYTE_S * loader->load.batch.storage_bytes, loader->load.step_s / 2) * (double)loader->batches;
    if (trap->trap == TRAP_new_iterator)
        return loader->loop_s - trap->seconds;
    double loop_s = without_waiting(planner, trap->explains, trap->seconds);
    if (trap->trap != TRAP_row_by_row)
        return loop_s;
    double handing_over_s = seconds_of(loader, ONLY(handoff)); /* its fix also makes a batch a few arrays */
    return MIN(loop_s, without_waiting(planner, trap->explains | ONLY(handoff), trap->seconds + handing_over_s));
}

/* Nothing shows how much of the work a change of code leaves, so its range ends at the loop as it is. */
static struct fix at_best(const struct planner *planner, struct fix fix, double loop_s)
{
    const struct loader_diagnosis *loader = planner->loader;
    if (loop_s <= (1 - RERUN_ERROR) * loader->loop_s) {
        fix.low_s = rounded(MAX(loop_s, fix.trap == TRAP_work_in_loop ? 0 : loader->loop_s - loader->wait_s));
        fix.high_s = loader->loop_s;
    }
    return fix;
}

static int by_best_case(const void *one, const void *other)
{
    const struct fix *first = one;
    const struct fix *second = other;
    bool both_promise = first->high_s > 0 && second->high_s > 0;
    return both_promise ? ORDER(first->low_s, second->low_s) : ORDER(second->high_s, first->high_s);
}

/* The advice on computing is about its hottest line. */
static double seconds_at_stake(const struct finding *finding)
{
    bool computes = finding->cause == CAUSE_worker_cpu || finding->cause == CAUSE_no_workers;
    const struct place *hottest = &finding->hot.lines[0].place;
    return finding->seconds *
           (computes && finding->hot.count && hottest->own && hottest->share >= TELLING ? hottest->share : 1);
}

void plan_fixes(struct loader_diagnosis *loader, const GArray *traps, int id, const struct fix *options,
                const struct replay *replay)
{
    struct planner planner = {loader, replay};
    GArray *fixes = loader->prediction.fixes;
    if (options)
        g_array_append_val(fixes, *options);
    EACH(struct trap_finding, trap, traps) {
        struct fix fix = {FIX_TRAP, .trap = trap->trap};
        if (trap->loader != id)
            continue;
        fix = trap->seconds > 0 ? at_best(&planner, fix, without_trap(&planner, trap)) : fix;
        g_array_append_val(fixes, fix);
    }
    g_array_sort(fixes, by_best_case);
    EACH(struct finding, finding, loader->findings) {
        struct fix fix = {FIX_CAUSE, .cause = finding->cause};
        bool is_largest = finding == (void *)loader->findings->data;
        if (cause_kind(finding->cause) == KIND_WAIT && (is_largest || finding->seconds >= STALL_SHARE * loader->loop_s))
            fix =
                at_best(&planner, fix, without_waiting(&planner, CAUSE_BIT(finding->cause), seconds_at_stake(finding)));
        else if (cause_kind(finding->cause) != KIND_WARNING)
            continue;
        if (finding->cause == CAUSE_unknown)
            fix.low_s = fix.high_s = 0;
        g_array_append_val(fixes, fix);
    }
}
