#include "history/slowdowns.h"
#include "attribute/describe.h"
#include "history/join.h"

#define MOST_READS 4 /* of one recording. The loaders of its ranks mostly change together */

/* A stretch to explain, with the seconds by which it rose, or else that it waited. */
struct candidate {
    struct loader_diagnosis *loader;
    struct stretch *stretch;
    double seconds;
};

struct reading {
    struct interval time;
    struct diagnosis *diagnosis;
};

static bool is_mostly_in(struct interval time, struct interval other)
{
    return seconds_between(MAX(time.begin, other.begin), MIN(time.end, other.end)) >=
           (1 - NOTABLE_PART) * seconds_between(time.begin, time.end);
}

static const struct diagnosis *diagnosis_of(GArray *readings, struct interval time, stretch_reader *read, void *user)
{
    EACH(struct reading, reading, readings)
        if (is_mostly_in(reading->time, time))
            return reading->diagnosis;
    if (readings->len == MOST_READS)
        return NULL;
    struct reading added = {time, read(user, time)};
    g_array_append_val(readings, added);
    return added.diagnosis;
}

/* Its largest finding in that diagnosis, or NULL. */
static const struct finding *explanation_in(const struct diagnosis *diagnosis, const struct loader_diagnosis *wanted)
{
    for (guint i = 0; diagnosis && i < diagnosis->loaders->len; i++) {
        const struct loader_diagnosis *loader = &g_array_index(diagnosis->loaders, struct loader_diagnosis, i);
        EACH(struct finding, finding, loader->findings)
            if (loader_identity(loader) == loader_identity(wanted) && cause_kind(finding->cause) == KIND_WAIT)
                return finding;
    }
    return NULL;
}

static void add_trap(struct diagnosis *diagnosis, const struct candidate *rise, const struct finding *why)
{
    struct loader_diagnosis *loader = rise->loader;
    const struct stretch *stretch = rise->stretch;
    struct trap_finding trap = {intern("slowdown"),
                                (int)(loader - (struct loader_diagnosis *)(void *)diagnosis->loaders->data),
                                rounded(rise->seconds), .where = stretch->where};
    if (trap_of_loader(diagnosis, trap.loader, trap.name))
        return;
    if (why) {
        trap.hot = why->hot;
        trap.paths[0] = why->subject;
    }
    trap_set_figure(&trap, "stretch", (double)(stretch - (const struct stretch *)(void *)loader->stretches->data));
    g_array_append_val(diagnosis->traps, trap);
    bool promises = trap.seconds >= RERUN_ERROR * loader->loop_s && trap.seconds < loader->loop_s;
    struct fix fix = {FIX_TRAP, .trap = trap.name, .loop_s = promises ? rounded(loader->loop_s - trap.seconds) : 0};
    g_array_append_val(loader->prediction.fixes, fix);
}

static int rises_first(const void *one, const void *other)
{
    const struct candidate *first = one;
    const struct candidate *second = other;
    return first->stretch->rose != second->stretch->rose ? ORDER(second->stretch->rose, first->stretch->rose)
                                                         : ORDER(second->seconds, first->seconds);
}

void slowdowns_find(struct diagnosis *diagnosis, uint64_t began, stretch_reader *read, void *user)
{
    g_autoptr(GArray) candidates = ARRAY_OF(struct candidate);
    g_autoptr(GArray) readings = ARRAY_OF(struct reading);
    EACH(struct loader_diagnosis, loader, diagnosis->loaders) {
        stretches_find(loader->history, began, loader->stretches);
        EACH(struct stretch, stretch, loader->stretches) {
            double seconds = stretch->rose ? slice_excess(&stretch->all, &stretch[-1].all) : stretch->all.wait_s;
            if (slice_share(&stretch->all) >= STALL_SHARE)
                g_array_append_val(candidates, ((struct candidate){loader, stretch, seconds}));
            else
                stretch->cause = CAUSE_not_loader;
        }
    }
    g_array_sort(candidates, rises_first);
    EACH(struct candidate, candidate, candidates) {
        struct stretch *stretch = candidate->stretch;
        const struct finding *why =
            explanation_in(diagnosis_of(readings, stretch->all.time, read, user), candidate->loader);
        if (why) {
            stretch->cause = why->cause;
            stretch->where = why->where;
        }
        if (stretch->rose)
            add_trap(diagnosis, candidate, why);
    }
    EACH(struct reading, reading, readings)
        g_clear_pointer(&reading->diagnosis, diagnosis_free);
}
