#include "predict/plan.h"
#include "base/units.h"
#include "diagnosis/rule.h"
#include "diagnosis/thresholds.h"

static double seconds_of(const struct loader_diagnosis *loader, cause_set causes)
{
    double seconds = 0;
    EACH(struct finding, finding, loader->findings)
        seconds +=
            cause_kind(finding->cause) == KIND_WAIT && (causes & CAUSE_BIT(finding->cause)) ? finding->seconds : 0;
    return seconds;
}

static double loop_with_relief(const struct planner *planner, struct relief relief)
{
    const struct loader_diagnosis *loader = planner->loader;
    if (!loader->options.num_workers)
        return loader->loop_s - relief.fetch * seconds_of(loader, FETCH_CAUSES);
    if (planner->replay)
        return replay_loop(planner->replay, planner->replay->now, relief);
    return MAX(loader->loop_s - seconds_of(loader, FETCH_CAUSES), (1 - relief.fetch) * loader->loop_s);
}

double loop_with_cheaper_fetch(const struct planner *planner, double share)
{
    return loop_with_relief(planner, (struct relief){.fetch = share});
}

static double loop_without(const struct planner *planner, cause_set causes, double seconds, double opening_share)
{
    const struct loader_diagnosis *loader = planner->loader;
    if (!causes || (causes & ~WORK_CAUSES))
        return loader->loop_s - seconds;
    double share = MIN(seconds / MAX(seconds_of(loader, FETCH_CAUSES), 1e-9), 1);
    return loop_with_relief(planner, (struct relief){.opening = opening_share, .fetch = share});
}

/* A change of code removes no more than was measured, so a range can only add to that time. */
static struct fix promise(const struct loader_diagnosis *loader, struct fix fix, double loop_s, bool has_range)
{
    if (loop_s <= 0 || loop_s > (1 - RERUN_ERROR) * loader->loop_s)
        return fix;
    fix.loop_s = rounded(loop_s);
    double high_s = (1 + RERUN_ERROR) * loop_s + GAIN_ERROR * (loader->loop_s - loop_s);
    if (has_range && high_s <= (1 - LEAST_GAIN) * loader->loop_s) {
        fix.low_s = fix.loop_s;
        fix.high_s = rounded(high_s);
    }
    return fix;
}

static struct fix fix_of_trap(const struct planner *planner, const struct trap_finding *trap)
{
    const struct loader_diagnosis *loader = planner->loader;
    const struct rule *rule = rule_named(trap->name);
    double loop_s = rule->loop_after ? rule->loop_after(planner, trap)
                                     : loop_without(planner, trap->explains, trap->seconds, trap->opening_share);
    if (loop_s > 0 && trap->explains)
        loop_s = MAX(loop_s, loader->loop_s - MAX(loader->wait_s, trap->seconds));
    return promise(loader, (struct fix){FIX_TRAP, .trap = trap->name}, loop_s, !rule->leaves_work);
}

/* The advice for a custom loader that computes is more workers, which cannot do better than fill the cores. */
static double loop_on_all_cores(const struct loader_diagnosis *loader, const struct finding *finding)
{
    const struct load *load = &loader->load;
    bool computes = finding->cause == CAUSE_worker_cpu || (finding->cause == CAUSE_no_workers && load_computes(load));
    if (!loader->options.feed || !computes || !load->knows_use || load->cores <= 0)
        return 0;
    return loader->loop_s * MAX(load->cores - load->free_cores - load->spinning_cores, 1) / load->cores;
}

/* The collector is charged first for a wait, so its seconds overstate its share of the work. */
static struct fix fix_of_cause(const struct planner *planner, const struct finding *finding)
{
    const struct loader_diagnosis *loader = planner->loader;
    struct fix fix = {FIX_CAUSE, .cause = finding->cause};
    if (cause_kind(finding->cause) != KIND_WAIT || finding->cause == CAUSE_unknown)
        return fix;
    double loop_s = finding->cause == CAUSE_gc
                        ? loop_with_cheaper_fetch(planner, load_fetch_share(&loader->load, PART_GC))
                        : loop_without(planner, CAUSE_BIT(finding->cause), finding->seconds, 0);
    return promise(loader, fix, MAX(MAX(loop_s, loop_on_all_cores(loader, finding)), loader->loop_s - loader->wait_s),
                   false);
}

void plan_fixes(struct loader_diagnosis *loader, const GArray *traps, int id, const struct fix *options,
                const struct replay *replay)
{
    struct planner planner = {loader, replay};
    GArray *fixes = loader->prediction.fixes;
    const struct finding *largest = loader->findings->len ? (void *)loader->findings->data : NULL;
    if (largest && largest->cause == CAUSE_stopped) { /* a replay counts the stop as work that other fixes shorten */
        g_array_append_vals(fixes, (struct fix[]){fix_of_cause(&planner, largest)}, 1);
        return;
    }
    if (options)
        g_array_append_val(fixes, *options);
    EACH(struct trap_finding, trap, traps)
        if (trap->loader == id)
            g_array_append_vals(fixes, (struct fix[]){fix_of_trap(&planner, trap)}, 1);
    EACH(struct finding, finding, loader->findings) {
        bool is_large = finding == largest || finding->seconds >= STALL_SHARE * loader->loop_s;
        if (cause_kind(finding->cause) == KIND_WARNING || (cause_kind(finding->cause) == KIND_WAIT && is_large))
            g_array_append_vals(fixes, (struct fix[]){fix_of_cause(&planner, finding)}, 1);
    }
}

/* A setting is tried in a moment, so it goes before a change of code that saves more only within the replay's error.
 * A cause's advice names no one change, and may leave anything from all of its time to none. */
static double rank_of(const struct fix *fix, double loop_s)
{
    double saving_s = fix->loop_s > 0 ? loop_s - fix->loop_s : 0;
    if (fix->kind == FIX_OPTIONS)
        return saving_s * (1 + GAIN_ERROR);
    return fix->kind == FIX_TRAP ? saving_s * (1 - GAIN_ERROR / 2) : saving_s / 2;
}

static int by_rank(const void *one, const void *other, void *loader)
{
    double loop_s = ((struct loader_diagnosis *)loader)->loop_s;
    return ORDER(rank_of(other, loop_s), rank_of(one, loop_s));
}

void plan_rank(struct loader_diagnosis *loader)
{
    g_array_sort_with_data(loader->prediction.fixes, by_rank, loader);
}
