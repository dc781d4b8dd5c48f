/* Where a wait ends and the step begins: the code around a loader waits for data, and a wait for the device does not.
 */
#include "model/builder.h"

#define LEAST_LEFT 0.02 /* of the time between waits: a wrapper that leaves the loop less is the loop */

enum position { IN_WRAPPER, IN_FETCH };

/* A dataset that moves each sample may as well wait for kernels of its own, and so may one that reads a result back. */
static bool waits_for_step(const struct model *model, struct loader *loader, uint32_t stack, enum position where)
{
    enum device_call call = stack_device_call(model->frames, stack, loader->process->has_gpu);
    if (call == DEVICE_CALL_NONE || where == IN_WRAPPER)
        return call != DEVICE_CALL_NONE;
    bool by_step = call == DEVICE_CALL_UPLOAD && !frames_pass_through(model->frames, stack, "__getitem__", NULL);
    loader->uses_device |= !by_step;
    return by_step;
}

/* Moves those samples to the steps, and returns their seconds. */
static double take_device_waits(const struct model *model, struct loader *loader, profile **stacks, enum position where)
{
    double taken = 0;
    g_autoptr(GArray) entries = profile_entries(*stacks);
    profile_clear(stacks);
    EACH(struct profile_entry, entry, entries) {
        bool is_steps = waits_for_step(model, loader, entry->stack, where);
        profile_add(is_steps ? &loader->thread->training_steps : stacks, entry->stack, entry->state, entry->seconds);
        taken += is_steps ? entry->seconds : 0;
    }
    return taken;
}

static void shorten_own_fetches(const struct model *model, struct loader *loader)
{
    double sampled_s = profile_seconds(loader->phase_stacks[ST_PHASE_NEXT]) + profile_seconds(loader->producing) +
                       profile_seconds(loader->sampler_stacks);
    double device_s = take_device_waits(model, loader, &loader->phase_stacks[ST_PHASE_NEXT], IN_FETCH);
    if (device_s <= 0 || loader->estimated)
        return;
    double removed_s = 0;
    EACH(struct wait, wait, loader->waits) {
        double seconds =
            wait->phase == ST_PHASE_NEXT ? seconds_between(wait->begin, wait->end) * device_s / sampled_s : 0;
        wait->end -= MIN((uint64_t)(seconds * 1e9), wait->end - wait->begin);
        removed_s += seconds;
    }
    loader->own_parts[ST_CPU] = MAX(loader->own_parts[ST_CPU] - removed_s, 0);
}

/* The share of the wrapper's time that is waiting for data. */
static double waiting_in_wrapper(const struct model *model, struct loader *loader)
{
    double sampled_s = profile_seconds(loader->wrapper_stacks);
    double device_s = take_device_waits(model, loader, &loader->wrapper_stacks, IN_WRAPPER);
    double share = device_s > 0 ? MAX(1 - device_s / sampled_s, 0) : 1;
    double wrapper_s = 0;
    double between_s = 0;
    EACH(struct wait, wait, loader->waits) {
        wrapper_s += share * wait->wrapper_s;
        between_s += (double)gap_before(loader, wait) / 1e9;
    }
    bool is_whole_loop =
        wrapper_s > (1 - LEAST_LEFT) * between_s && between_s > (double)loader->waits->len * SHORTEST_STEP_NS / 1e9;
    bool is_named = model->data_names->len > 0;
    if (is_named || !(is_whole_loop || is_step(model->frames, loader->wrapper_stacks, loader->thread->training_steps)))
        return share;
    profile_merge(&loader->thread->training_steps, loader->wrapper_stacks, 1);
    profile_clear(&loader->wrapper_stacks);
    return 0;
}

void loader_find_step_edges(const struct model *model, struct loader *loader)
{
    double share = waiting_in_wrapper(model, loader);
    if (loader->options.feed || !loader->workers->len)
        shorten_own_fetches(model, loader);
    uint64_t earliest = model->window.begin;
    EACH(struct wait, wait, loader->waits) {
        uint64_t begin =
            MAX(start_of(wait->begin, (uint64_t)(share * wait->wrapper_s * 1e9)), MIN(earliest, wait->begin));
        wait->wrapper_s = (float)seconds_between(begin, wait->begin);
        wait->begin = begin;
        earliest = wait->end;
    }
}
