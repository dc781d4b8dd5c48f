#include "compare/compare.h"
#include "advise/advise.h"
#include "base/units.h"
#include "diagnosis/thresholds.h"

#include <math.h>

#define MOST_MOVED 8

/* Loaders are paired by the most that they have in common, in this order. */
enum likeness { SAME_PLACE, SAME_DATASET, SAME_ROLE, SAME_RANK, ANY_LOADER, LIKENESS_COUNT };

/* `whole_s` is what the figure is a part of, if anything. */
static struct change change_of(struct spread before, struct spread after, double whole_s)
{
    struct change change = {.before = before, .after = after};
    if (!before.count || !after.count)
        return change;
    double difference = after.mean_s - before.mean_s;
    double smaller = MIN(before.mean_s, after.mean_s);
    double measured = MAX(STANDARD_ERRORS * hypot(before.error_s, after.error_s),
                          MAX(LEAST_CHANGE * MAX(smaller, whole_s), LEAST_CHANGE_S));
    change.noise_is_measured = before.has_error && after.has_error;
    double noise = change.noise_is_measured ? measured : MAX(SINGLE_CHANGE * smaller, SINGLE_CHANGE_S);
    change.change_s = rounded(difference);
    change.noise_s = rounded(noise);
    change.trend = difference > 0 ? TREND_SLOWER : TREND_FASTER;
    if (fabs(difference) <= noise)
        change.trend = TREND_WITHIN_NOISE;
    return change;
}

static bool is_real(const struct change *change)
{
    return change->trend == TREND_SLOWER || change->trend == TREND_FASTER;
}

/* The names of two tallies whose seconds differ by more than `least_s`. */
static GArray *moved_between(const GArray *before, const GArray *after, double least_s)
{
    GArray *rows = ARRAY_OF(struct moved);
    g_autoptr(GArray) changes = ARRAY_OF(struct amount);
    EACH(struct amount, amount, before)
        tally_add(changes, amount->name, -amount->value);
    EACH(struct amount, amount, after)
        tally_add(changes, amount->name, amount->value);
    EACH(struct amount, change, changes) {
        struct moved row = {change->name, rounded(tally_of(before, change->name)),
                            rounded(tally_of(after, change->name)), fabs(change->value)};
        if (row.size_s > least_s)
            g_array_append_val(rows, row);
    }
    SORT_LARGEST_FIRST(rows, struct moved, size_s);
    return g_array_set_size(rows, MIN(rows->len, MOST_MOVED));
}

static double half_noise_if_real(const struct change *change)
{
    return is_real(change) ? change->noise_s / 2 : INFINITY;
}

static void add_difference(struct comparison *comparison, enum period period, const struct change *change,
                           const struct loader_diagnosis *loader)
{
    if (is_real(change))
        g_array_append_val(comparison->differences,
                           ((struct difference){period, loader, *change, change->change_s * change->after.count}));
}

static void compare_loaders(struct comparison *comparison, const struct loader_diagnosis *before,
                            const struct loader_diagnosis *after)
{
    const struct periods *from = &g_array_index(comparison->before.periods, struct periods, before->id);
    const struct periods *to = &g_array_index(comparison->after.periods, struct periods, after->id);
    struct loader_pair pair = {.before = before,
                               .after = after,
                               .warm_up_before = from->warm_up_batches,
                               .warm_up_after = to->warm_up_batches};
    double steady_s = MIN(from->spreads[STEADY].mean_s, to->spreads[STEADY].mean_s);
    bool changed = false;
    for (enum period period = 0; period < PERIOD_COUNT; period++) {
        bool part_of_steady = period == STEADY_WAIT || period == STEADY_STEP;
        pair.changes[period] = change_of(from->spreads[period], to->spreads[period], part_of_steady ? steady_s : 0);
        changed |= is_real(&pair.changes[period]);
        if (!part_of_steady || !is_real(&pair.changes[STEADY]))
            add_difference(comparison, period, &pair.changes[period], after);
    }
    double least_s = MAX(pair.changes[STEADY].noise_s / 2, MAX(MOVED_SHARE * steady_s, LEAST_CHANGE_S));
    for (enum breakdown by = 0; by < BREAKDOWN_COUNT; by++) {
        double least = changed ? least_s : INFINITY;
        pair.moved[by] = moved_between(from->breakdowns[by], to->breakdowns[by],
                                       by == FIRST_BY_CAUSE ? half_noise_if_real(&pair.changes[FIRST_BATCH]) : least);
    }
    g_array_append_val(comparison->pairs, pair);
}

static bool are_alike(const struct loader_diagnosis *one, const struct loader_diagnosis *other, enum likeness asked)
{
    bool both_or_neither = one->described == other->described;
    const bool same[LIKENESS_COUNT] = {
        [SAME_PLACE] = g_str_equal(say_loader(one), say_loader(other)),
        [SAME_DATASET] = both_or_neither && g_str_equal(one->options.dataset, other->options.dataset),
        [SAME_ROLE] = both_or_neither && g_str_equal(one->options.role, other->options.role),
        [SAME_RANK] = one->rank == other->rank,
        [ANY_LOADER] = true,
    };
    for (enum likeness each = asked; each < LIKENESS_COUNT; each++)
        if (!same[each])
            return false;
    return true;
}

static void pair_loaders(struct comparison *comparison)
{
    const GArray *before = comparison->before.diagnosis->loaders;
    const GArray *after = comparison->after.diagnosis->loaders;
    g_autofree const struct loader_diagnosis **partners = g_new0(const struct loader_diagnosis *, after->len + 1);
    g_autofree bool *paired = g_new0(bool, before->len + 1);
    for (enum likeness asked = 0; asked < LIKENESS_COUNT; asked++)
        EACH(struct loader_diagnosis, loader, after)
            EACH(struct loader_diagnosis, earlier, before)
                if (!partners[loader->id] && !paired[earlier->id] && are_alike(earlier, loader, asked)) {
                    partners[loader->id] = earlier;
                    paired[earlier->id] = true;
                }
    EACH(struct loader_diagnosis, loader, after) {
        const struct loader_diagnosis *partner = partners[loader->id];
        if (partner)
            compare_loaders(comparison, partner, loader);
        if (!partner || partner->options.batch_size != loader->options.batch_size)
            g_array_append_val(comparison->mismatches, ((struct mismatch){partner, loader}));
    }
    EACH(struct loader_diagnosis, earlier, before)
        if (!paired[earlier->id])
            g_array_append_val(comparison->mismatches, ((struct mismatch){earlier, NULL}));
}

static GArray *startup_parts(const struct diagnosis *diagnosis)
{
    GArray *parts = ARRAY_OF(struct amount);
    EACH(struct startup_part, part, diagnosis->startup.parts)
        tally_add(parts, say_activity(part), part->seconds);
    return parts;
}

static struct spread startup_spread(const struct diagnosis *diagnosis)
{
    return (struct spread){.count = diagnosis->startup.seconds > 0, .mean_s = diagnosis->startup.seconds};
}

static double batches_in(const struct diagnosis *diagnosis)
{
    double batches = 0;
    EACH(struct loader_diagnosis, loader, diagnosis->loaders)
        batches += (double)loader->batches;
    return batches;
}

/* One run of each has no spread, so a change counts where a part of the loop has changed the same way. */
static void compare_training(struct comparison *comparison)
{
    double before = batches_in(comparison->before.diagnosis);
    double after = batches_in(comparison->after.diagnosis);
    if (!comparison->pairs->len || before <= 0 || after <= 0)
        return;
    comparison->per_batch = before != after;
    struct change *change = &comparison->training;
    change->before = (struct spread){
        .count = 1, .mean_s = comparison->before.diagnosis->training_s / (comparison->per_batch ? before : 1)};
    change->after = (struct spread){
        .count = 1, .mean_s = comparison->after.diagnosis->training_s / (comparison->per_batch ? after : 1)};
    change->change_s = rounded(change->after.mean_s - change->before.mean_s);
    change->noise_s = rounded(LEAST_CHANGE * change->before.mean_s);
    enum trend trend = change->change_s > 0 ? TREND_SLOWER : TREND_FASTER;
    bool has_reason = fabs(change->change_s) > SINGLE_CHANGE * change->before.mean_s;
    EACH(struct difference, difference, comparison->differences)
        has_reason |= difference->loader && difference->change.trend == trend;
    change->trend = has_reason && fabs(change->change_s) > change->noise_s ? trend : TREND_WITHIN_NOISE;
}

struct comparison compare(struct side before, struct side after)
{
    g_autoptr(GArray) parts_before = startup_parts(before.diagnosis);
    g_autoptr(GArray) parts_after = startup_parts(after.diagnosis);
    struct comparison comparison = {
        .before = before,
        .after = after,
        .startup = change_of(startup_spread(before.diagnosis), startup_spread(after.diagnosis), 0),
        .pairs = ARRAY_OF(struct loader_pair),
        .differences = ARRAY_OF(struct difference),
        .mismatches = ARRAY_OF(struct mismatch),
    };
    comparison.startup_moved = moved_between(parts_before, parts_after, half_noise_if_real(&comparison.startup));
    add_difference(&comparison, STARTUP, &comparison.startup, NULL);
    pair_loaders(&comparison);
    compare_training(&comparison);
    return comparison;
}

void comparison_clear(struct comparison *comparison)
{
    EACH(struct loader_pair, pair, comparison->pairs)
        for (enum breakdown by = 0; by < BREAKDOWN_COUNT; by++)
            g_array_unref(pair->moved[by]);
    g_array_unref(comparison->startup_moved);
    g_array_unref(comparison->pairs);
    g_array_unref(comparison->differences);
    g_array_unref(comparison->mismatches);
}
