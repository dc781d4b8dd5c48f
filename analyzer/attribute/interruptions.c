#include "attribute/interruptions.h"
#include "diagnosis/thresholds.h"

static void add_stops(GArray *stops, const struct thread *worker)
{
    g_array_append_vals(stops, worker->process->stops->data, worker->process->stops->len);
}

void interruptions_init(struct interruptions *into, const struct model *model, const struct loader *loader)
{
    *into =
        (struct interruptions){.model = model, .loader = loader, .stops = intervals_new(), .holding = intervals_new()};
    EACH(struct worker, worker, loader->workers) {
        EACH_POINTER(struct thread, life, worker->lives)
            add_stops(into->stops, life);
        for (const struct thread *thread = worker->thread; thread; thread = thread->successor)
            add_stops(into->stops, thread);
    }
    intervals_unite(into->stops);
    intervals_remove(into->stops, loader->stops);
}

void interruptions_clear(struct interruptions *interruptions)
{
    g_array_unref(interruptions->stops);
    g_array_unref(interruptions->holding);
}

/* The awaited worker's stop holds up its fetch. After the fetch, any worker's can: they share a pipe and its lock.
 * But a wait that ended while a worker was still stopped was not for that worker. */
static void find_holding(struct interruptions *interruptions, const struct wait *wait)
{
    struct thread *maker = NULL;
    const struct work *fetch = wait_fetch(interruptions->model, wait, &maker);
    uint64_t ready = fetch ? MAX(fetch->end, wait->begin) : wait->begin;
    if (maker)
        add_stops(interruptions->holding, maker);
    EACH(struct interval, stop, interruptions->stops)
        if (seconds_between(wait->end, stop->end) < RESUMING_S && seconds_between(ready, stop->end) > RESUMING_S)
            intervals_add(interruptions->holding, MAX(stop->begin, ready), stop->end);
    intervals_unite(interruptions->holding);
}

void interruptions_turn_to(struct interruptions *interruptions, const struct wait *wait)
{
    g_array_set_size(interruptions->holding, 0);
    if (intervals_within(interruptions->stops, wait->begin, wait->end) > 0)
        find_holding(interruptions, wait);
    const struct theft *theft = process_theft_at(interruptions->loader->process, wait->end);
    if (theft == interruptions->theft)
        return;
    interruptions->theft = theft;
    interruptions->steal_share = interruptions->steal_left_s = 0;
    if (theft && theft->share >= NOTABLE_STEAL) {
        interruptions->steal_share = theft->share;
        interruptions->steal_left_s =
            MIN(theft->seconds, theft->share * seconds_between(theft->time.begin, theft->time.end));
    }
}

double interruptions_exposure(const struct interruptions *interruptions, uint64_t begin, uint64_t end)
{
    double seconds = loader_exposure(interruptions->loader, begin, end);
    EACH(struct interval, stop, interruptions->holding)
        seconds -= loader_exposure(interruptions->loader, MAX(begin, stop->begin), MIN(end, stop->end));
    return MAX(seconds, 0);
}

double interruptions_take_steal(struct interruptions *interruptions, double seconds)
{
    double stolen = CLAMP(seconds, 0, interruptions->steal_left_s);
    interruptions->steal_left_s -= stolen;
    return stolen;
}
