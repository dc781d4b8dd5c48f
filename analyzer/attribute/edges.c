/* How a loader's loop meets the ends of a part. The step that crosses an end is in neither part. */
#include "attribute/describe.h"

/* The thread's training time, or the time that is none. */
static GArray *time_of_thread(const struct model *model, const struct loader *loader, bool idle)
{
    GArray *time = intervals_new();
    EACH(struct section, section, loader->thread->sections)
        if (section->is_pause == idle)
            intervals_add(time, section->time.begin, section->time.end);
    EACH_POINTER(struct loader, other, model->loaders) {
        const GArray *own = idle ? other->stops : other->loops;
        if (other->thread == loader->thread)
            g_array_append_vals(time, own->data, own->len);
    }
    intervals_unite(time);
    return time;
}

static struct edge edge_at(const struct model *model, const struct loader *loader, const struct wait *wait,
                           uint64_t time, struct interval beyond)
{
    g_autoptr(GArray) idle = time_of_thread(model, loader, true);
    g_autoptr(GArray) training = time_of_thread(model, loader, false);
    uint32_t epoch = loader->inferred ? 0 : wait->epoch; /* which each part counts anew */
    return (struct edge){true, epoch, time, intervals_within(idle, beyond.begin, beyond.end),
                         intervals_within(training, beyond.begin, beyond.end)};
}

void edges_describe(const struct model *model, const struct loader *loader, struct loader_diagnosis *into)
{
    const struct wait *first = (const void *)loader->waits->data;
    const struct wait *last = first + loader->waits->len - 1;
    if (!model->part.end || loader->estimated || !loader->loops->len)
        return;
    if (first->phase == ST_PHASE_NEXT)
        into->first = edge_at(model, loader, first, first->begin, (struct interval){model->window.begin, first->begin});
    if (last->phase == ST_PHASE_NEXT && (last->outcome != ST_EXHAUSTED || !model_counts_span(model, last->end)))
        into->last = edge_at(model, loader, last, into->time.end, (struct interval){into->time.end, model->window.end});
}
