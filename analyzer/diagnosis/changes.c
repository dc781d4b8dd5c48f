#include "diagnosis/changes.h"
#include "base/units.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/lines.h"
#include "diagnosis/thresholds.h"
#include "diagnosis/where.h"

#include <math.h>

#define SLICES_OF_PART 128
#define MOST_SLICES 256
#define SHORTEST_SAMPLED_SLICE_S 1 /* ten samples or more */

static double length_of_slice(const struct slice *slice)
{
    return slice->wait_s + slice->step_s;
}

static void slice_extend(struct slice *slice, const struct slice *later)
{
    slice->time = (struct interval){slice->time.end ? slice->time.begin : later->time.begin, later->time.end};
    slice->wait_s += later->wait_s;
    slice->step_s += later->step_s;
    slice->batches += later->batches;
    slice->pieces += later->pieces;
}

static void close_slice(GArray *history, struct slice *slice)
{
    slice->pieces = 1;
    g_array_append_val(history, *slice);
    *slice = (struct slice){0};
}

static GArray *interruptions_of(const struct loader *loader)
{
    GArray *time = g_array_copy(loader->pauses);
    g_array_append_vals(time, loader->stops->data, loader->stops->len);
    EACH(struct section, section, loader->thread->sections)
        intervals_add(time, section->time.begin, section->time.end);
    intervals_unite(time);
    return time;
}

/* Workers deliver in turn, so a slice has whole rounds. The batches that they had ready after a break say nothing. */
static void slice_batches(const struct loader *loader, GArray *history)
{
    g_autoptr(GArray) breaks = interruptions_of(loader);
    uint32_t round = MAX(loader->workers->len, 2);
    uint32_t ahead = loader->workers->len * MAX(loader->options.prefetch_factor, 1) + 1;
    uint32_t since_break = 0;
    uint32_t waits = 0;
    struct slice slice = {0};
    for (guint i = 0; i + 1 < loader->waits->len; i++) {
        const struct wait *wait = &g_array_index(loader->waits, struct wait, i);
        bool is_steady = wait->outcome == ST_BATCH && wait[1].outcome == ST_BATCH && wait[1].epoch == wait->epoch &&
                         intervals_within(breaks, wait->begin, wait[1].begin) <= 0;
        since_break = is_steady ? since_break + wait_batches(wait) : 0;
        if (since_break <= ahead)
            continue;
        double wait_s = loader_exposure(loader, wait->begin, wait->end);
        struct interval time = {wait->begin, wait[1].begin};
        slice_extend(&slice, &(struct slice){time, wait_s, MAX(seconds_between(time.begin, time.end) - wait_s, 0),
                                             wait_batches(wait), 0});
        bool is_full = SLICES_OF_PART * (uint64_t)slice.batches >= loader->batches ||
                       SLICES_OF_PART * length_of_slice(&slice) >= loader->loop_s;
        if (++waits % round == 0 && is_full)
            close_slice(history, &slice);
    }
}

static void slice_samples(const struct loader *loader, GArray *history)
{
    g_autoptr(GArray) waited = intervals_new();
    uint64_t width = (uint64_t)(1e9 * MAX(loader->loop_s / SLICES_OF_PART, SHORTEST_SAMPLED_SLICE_S));
    EACH(struct wait, wait, loader->waits)
        intervals_add(waited, wait->begin, wait->end);
    EACH(struct interval, loop, loader->loops)
        for (uint64_t begin = loop->begin; begin + width <= loop->end; begin += width) {
            struct slice slice = {{begin, begin + width}, .wait_s = intervals_within(waited, begin, begin + width)};
            slice.step_s = seconds_between(0, width) - slice.wait_s;
            close_slice(history, &slice);
        }
}

GArray *history_of(const struct loader *loader)
{
    GArray *history = ARRAY_OF(struct slice);
    (loader->estimated ? slice_samples : slice_batches)(loader, history);
    return history;
}

/* What a slice's wait is per: its batches, or where those are not known, the time in its steps. */
static double work_of(const struct slice *slice)
{
    return slice->batches ? slice->batches : MAX(slice->step_s, LEAST_CHANGE * length_of_slice(slice));
}

double slice_excess(const struct slice *later, const struct slice *earlier)
{
    return later->wait_s - earlier->wait_s * work_of(later) / work_of(earlier);
}

/* Slices in a row, as they are merged. A level is the logarithm of a wait. */
struct group {
    struct slice all;
    guint first, count;
    double mean, median; /* of its slices' levels */
};

static GArray *groups_of(const GArray *history)
{
    GArray *groups = ARRAY_OF(struct group);
    struct slice whole = {0};
    EACH(struct slice, slice, history)
        slice_extend(&whole, slice);
    double felt = FELT_WAIT * MAX(whole.step_s / work_of(&whole), SHORTEST_STEP_S);
    EACH(struct slice, slice, history) {
        double level = log(slice->wait_s / work_of(slice) + felt);
        g_array_append_val(groups, ((struct group){*slice, groups->len, 1, level, level}));
    }
    return groups;
}

/* The position of the neighbours, among those that may be merged, that lose least by it (Ward's rule); or -1. */
static int most_alike(const GArray *groups, bool (*are_apart)(const struct group *))
{
    int found = -1;
    double least = INFINITY;
    for (guint i = 0; i + 1 < groups->len; i++) {
        const struct group *pair = &g_array_index(groups, struct group, i);
        double apart = ABS(pair[1].mean - pair[0].mean) + LEAST_CHANGE;
        double cost = apart * apart / (1.0 / pair[0].all.pieces + 1.0 / pair[1].all.pieces);
        if (cost < least && !(are_apart && are_apart(pair))) {
            least = cost;
            found = (int)i;
        }
    }
    return found;
}

static struct group *merge_with_next(GArray *groups, int at)
{
    struct group *pair = &g_array_index(groups, struct group, at);
    pair->mean += (pair[1].mean - pair->mean) * pair[1].all.pieces / (pair->all.pieces + pair[1].all.pieces);
    pair->count += pair[1].count;
    slice_extend(&pair->all, &pair[1].all);
    g_array_remove_index(groups, (guint)at + 1);
    return pair;
}

void history_extend(GArray *history, const GArray *later)
{
    g_array_append_vals(history, later->data, later->len);
    g_autoptr(GArray) groups = groups_of(history);
    for (int at = 0; groups->len > MOST_SLICES && (at = most_alike(groups, NULL)) >= 0;)
        merge_with_next(groups, at);
    g_array_set_size(history, 0);
    EACH(struct group, group, groups)
        g_array_append_val(history, group->all);
}

static double median_of(const struct group *group, const GArray *singles)
{
    g_autoptr(GArray) sorted = ARRAY_OF(struct group);
    g_array_append_vals(sorted, &g_array_index(singles, struct group, group->first), group->count);
    SORT_LARGEST_FIRST(sorted, struct group, mean);
    uint64_t above = 0;
    EACH(struct group, single, sorted) {
        above += single->all.pieces;
        if (2 * above > group->all.pieces)
            return single->mean;
    }
    return group->mean;
}

static bool differ(const struct group *pair)
{
    double shorter_s = MIN(length_of_slice(&pair[0].all), length_of_slice(&pair[1].all));
    return MIN(pair[0].all.pieces, pair[1].all.pieces) >= FEWEST_SLICES && shorter_s >= SHORTEST_STRETCH_S &&
           ABS(pair[1].median - pair[0].median) >= log(shorter_s >= LASTING_S ? LASTING_CHANGE : BRIEF_CHANGE);
}

/* Whether the slower of two stretches cost enough for anybody to ask why. */
static bool costs_more(const struct group *slower, const struct group *faster)
{
    return slice_excess(&slower->all, &faster->all) >= LEAST_SLOWDOWN_S && slice_share(&slower->all) >= STALL_SHARE;
}

static bool are_apart(const struct group *pair)
{
    return differ(pair) && (costs_more(pair + 1, pair) || costs_more(pair, pair + 1));
}

void stretches_find(const GArray *history, uint64_t began, GArray *stretches)
{
    g_autoptr(GArray) singles = groups_of(history);
    g_autoptr(GArray) groups = g_array_copy(singles);
    for (int at = 0; (at = most_alike(groups, are_apart)) >= 0;) {
        struct group *merged = merge_with_next(groups, at);
        merged->median = median_of(merged, singles);
    }
    int rises = 0;
    double longest_s = 0;
    for (guint i = 0; groups->len > 1 && i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        struct stretch stretch = {group->all, rounded(seconds_between(began, group->all.time.begin)),
                                  rounded(seconds_between(began, group->all.time.end)),
                                  .rose = i && costs_more(group, group - 1)};
        rises += stretch.rose;
        longest_s = MAX(longest_s, stretch.rose ? length_of_slice(&group->all) : 0);
        g_array_append_val(stretches, stretch);
    }
    if (rises > MOST_RISES && longest_s < INCIDENT_S)
        g_array_set_size(stretches, 0);
}
