/* Time for which a whole process was stopped. Samples leave it out, but the clock of a span or a call ran on. */
#include "model/builder.h"

#define SAME_STOP_S 0.3 /* a process knows of its stop only to within a sampling period */

void add_stop(struct process *process, const struct st_stopped *event)
{
    const GArray *stops = process->stops;
    uint64_t earliest = stops->len ? g_array_index(stops, struct interval, stops->len - 1).end : process->life.begin;
    intervals_add(process->stops, MAX(start_of(event->time, event->duration_ns), earliest), event->time);
    process->steps_hold_stop = true;
}

/* A stop that began inside a call is in that call's time, which then exceeds what is left of the span. */
struct st_work span_without_stops(const struct process *process, struct st_work span)
{
    double stopped_ms = 1e3 * intervals_within(process->stops, start_of(span.time, span.duration_ns), span.time);
    if (stopped_ms <= 0)
        return span;
    span.duration_ns = start_of(span.duration_ns, (uint64_t)(stopped_ms * 1e6));
    float *calls[] = {&span.storage_ms, &span.network_ms,    &span.lock_ms,
                      &span.sleep_ms,   &span.subprocess_ms, &span.thread_ms};
    float *longest = calls[0];
    double excess_ms = span.cpu_ms - (double)span.duration_ns / 1e6;
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        excess_ms += *calls[i];
        longest = *calls[i] > *longest ? calls[i] : longest;
    }
    *longest -= (float)CLAMP(excess_ms, 0, MIN(stopped_ms, *longest));
    span.gc_ms -= span.gc_ms >= stopped_ms ? (float)stopped_ms : 0;
    return span;
}

/* Also drops those outside the window. */
static void cut_sections(const struct model *model, struct thread *thread)
{
    g_autoptr(GArray) whole = g_array_copy(thread->sections);
    g_array_set_size(thread->sections, 0);
    EACH(struct section, section, whole) {
        g_autoptr(GArray) pieces = intervals_new();
        if (section->time.end > model->window.begin && section->time.begin <= model->window.end)
            intervals_add(pieces, section->time.begin, section->time.end);
        intervals_remove(pieces, thread->process->stops);
        EACH(struct interval, piece, pieces)
            g_array_append_val(thread->sections, ((struct section){*piece, section->name, section->is_pause}));
    }
}

void take_out_stops(const struct model *model)
{
    EACH_POINTER(struct process, process, model->processes)
        EACH_POINTER(struct thread, thread, process->threads) {
            if (thread->sections->len)
                cut_sections(model, thread);
            EACH(struct work, work, thread->works)
                work->stopped_s = (float)intervals_within(process->stops, work->begin, work->end);
        }
}

void loader_find_stops(struct loader *loader)
{
    const GArray *own = loader->process->stops;
    g_array_append_vals(loader->stops, own->data, own->len);
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            EACH(struct interval, stop, life->process->stops)
                if (intervals_within(own, stop->begin, stop->end) > 0 &&
                    seconds_outside(own, stop->begin, stop->end) < SAME_STOP_S)
                    g_array_append_val(loader->stops, *stop);
    intervals_unite(loader->stops);
}
