/* The steps of one rank, numbered as on every other rank. A long run keeps a bounded sample of them. */
#include "ranks/rank_status.h"

#define KEPT_STEPS 4096 /* 64 kB a rank */
#define BLOCK_STEPS 128 /* that are kept or dropped together, so that whole rounds remain */

int rank_step_order(const void *one, const void *other)
{
    const struct rank_step *first = one;
    const struct rank_step *second = other;
    return first->epoch != second->epoch ? ORDER(first->epoch, second->epoch) : ORDER(first->number, second->number);
}

/* SplitMix64's mixer: every rank draws the same lot for a block, and no period of the job's shows in the lots. */
static uint64_t lot_of(const struct rank_step *step)
{
    uint64_t lot = ((uint64_t)step->epoch << 32 | step->number / BLOCK_STEPS) + 0x9e3779b97f4a7c15;
    lot = (lot ^ lot >> 30) * 0xbf58476d1ce4e5b9;
    lot = (lot ^ lot >> 27) * 0x94d049bb133111eb;
    return lot ^ lot >> 31;
}

static int by_lot(const void *one, const void *other)
{
    uint64_t first = lot_of(one);
    uint64_t second = lot_of(other);
    return first != second ? ORDER(first, second) : rank_step_order(one, other);
}

struct collector {
    struct rank_pace pace;
    const GArray *waited; /* of struct interval */
    uint64_t highest_lot; /* that can still be kept */
};

static void thin(struct collector *collector)
{
    GArray *steps = collector->pace.steps;
    g_array_sort(steps, by_lot);
    g_array_set_size(steps, KEPT_STEPS);
    collector->highest_lot = lot_of(&g_array_index(steps, struct rank_step, KEPT_STEPS - 1));
    collector->pace.sampled = true;
}

/* The batches of one wait share its time evenly. Without an `end` it is the last. */
static void add_steps(struct collector *collector, const struct wait *wait, uint32_t number, uint64_t begin,
                      uint64_t end)
{
    uint32_t batches = wait_batches(wait);
    struct rank_step step = {wait->epoch, number,
                             (float)(intervals_within(collector->waited, begin, end ? end : wait->end) / batches),
                             end ? (float)(seconds_between(begin, end) / batches) : UNKNOWN_LENGTH};
    for (uint32_t i = 0; i < MIN(batches, KEPT_STEPS); i++, step.number++) {
        if (lot_of(&step) <= collector->highest_lot)
            g_array_append_val(collector->pace.steps, step);
        if (collector->pace.steps->len == 2 * KEPT_STEPS)
            thin(collector);
    }
}

/* Batches are counted, since an index skips where a worker runs out, and is out of order with in_order=False. Where the
 * count cannot be known, as after a window's edge or lost events, the index stands in. */
static void collect(struct collector *collector, const struct loader *loader, bool has_gaps)
{
    const struct wait *previous = NULL;
    uint64_t asked = 0;
    uint32_t number = 0;
    EACH(struct wait, wait, loader->waits) {
        bool same_epoch = previous && previous->epoch == wait->epoch;
        if (!same_epoch)
            number = 0;
        if (!asked || (previous && previous->outcome == ST_REPLAY))
            asked = wait->begin;
        uint32_t batches = wait_batches(wait);
        if (batches && (!same_epoch || has_gaps) && wait->index >= 0)
            number = (uint32_t)wait->index + 1 - MIN(batches, (uint32_t)wait->index + 1);
        if (batches) {
            bool is_last = wait == &g_array_index(loader->waits, struct wait, loader->waits->len - 1);
            add_steps(collector, wait, number, asked, is_last ? 0 : wait[1].begin);
            asked = 0;
        }
        number += batches;
        previous = wait;
    }
}

static const struct loader *main_loader(const struct model *model, const GArray *ids)
{
    const struct loader *found = NULL;
    EACH(int, id, ids) {
        const struct loader *loader = model->loaders->pdata[*id];
        if (!found || (loader->options.no_grad != found->options.no_grad ? !loader->options.no_grad
                                                                         : loader->batches > found->batches))
            found = loader;
    }
    return found;
}

struct rank_pace rank_pace_of(const struct model *model, const GArray *loader_ids)
{
    const struct loader *leading = main_loader(model, loader_ids);
    g_autoptr(GArray) waited = intervals_new();
    struct collector collector = {{.steps = ARRAY_OF(struct rank_step)}, waited, UINT64_MAX};
    if (!leading || leading->process->rank < 0)
        return collector.pace;
    collector.pace.batches = leading->batches;
    EACH(int, id, loader_ids) {
        const struct loader *loader = model->loaders->pdata[*id];
        if (loader->in_background) /* its batches are not taken when the steps are */
            return collector.pace;
        collector.pace.queued_s += loader->own_parts[ST_RUNQUEUE];
        EACH(struct wait, wait, loader->waits)
            if (wait->outcome != ST_REPLAY)
                intervals_add(waited, wait->begin, wait->end);
    }
    intervals_unite(waited);
    collect(&collector, leading, model->lost_events || model->unread_share > 0);
    if (collector.pace.steps->len > KEPT_STEPS)
        thin(&collector);
    g_autoptr(GArray) roomy = collector.pace.steps;
    g_array_sort(roomy, rank_step_order);
    collector.pace.steps = g_array_append_vals(ARRAY_OF(struct rank_step), roomy->data, roomy->len);
    return collector.pace;
}

/* Both were thinned by the same lots, so what is left of them together is a sample of the whole. */
void rank_pace_extend(struct rank_pace *pace, const struct rank_pace *later)
{
    struct collector collector = {.pace = *pace};
    GArray *steps = pace->steps;
    const struct rank_step *added = (const void *)later->steps->data;
    guint repeated = steps->len && later->steps->len &&
                     !rank_step_order(&g_array_index(steps, struct rank_step, steps->len - 1), added);
    if (repeated) { /* its wait crossed the edge */
        struct rank_step *cut = &g_array_index(steps, struct rank_step, steps->len - 1);
        cut->wait_s += added->wait_s;
        cut->length_s = UNKNOWN_LENGTH;
    }
    if (later->steps->len)
        g_array_append_vals(steps, added + repeated, later->steps->len - repeated);
    if (steps->len > KEPT_STEPS)
        thin(&collector);
    g_array_sort(steps, rank_step_order);
    pace->sampled = collector.pace.sampled || later->sampled;
    pace->batches += later->batches;
    pace->queued_s += later->queued_s;
}
