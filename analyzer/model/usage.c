/* Turns counters, which run from a process's start, into what was used within the window. Between two readings, use is
 * taken to be even. */
#include "model/builder.h"

/* The share of [begin, end] that lies in the window, and in the trace. */
static double share_in_window(const struct model *model, uint64_t begin, uint64_t end)
{
    uint64_t from = MAX(model->window.begin, model->time.begin);
    if (begin >= end)
        return end >= from && end <= model->window.end;
    return seconds_between(MAX(begin, from), MIN(end, model->window.end)) / seconds_between(begin, end);
}

static uint64_t growth(uint64_t before, uint64_t after, double share)
{
    uint64_t grown = start_of(after, before);
    return share < 1 ? (uint64_t)((double)grown * share) : grown;
}

/* These count from the machine's start, and go on while the process is stopped. */
static void add_machine_usage(struct process *process, const struct st_counters *event, double share)
{
    const struct st_counters *last = &process->counters;
    double elapsed = seconds_between(last->time, event->time);
    double running = seconds_outside(process->stops, last->time, event->time);
    if (running <= 0 || share <= 0)
        return;
    double idle = MIN(seconds_between(last->idle_ns, event->idle_ns), elapsed * event->allowed_cpus);
    double wanted = elapsed * event->allowed_cpus - idle;
    process->used.throttled_ns += growth(last->throttled_ns, event->throttled_ns, share);
    process->used.idle_ns += (uint64_t)(idle * share * running / elapsed * 1e9);
    if (running < elapsed || last->allowed_cpus != event->allowed_cpus) /* it may be of other times or cores */
        return;
    double stolen = MIN(seconds_between(last->steal_ns, event->steal_ns), wanted);
    if (stolen <= 0)
        return;
    process->used.steal_ns += (uint64_t)(stolen * share * 1e9);
    g_array_append_val(process->thefts,
                       ((struct theft){{last->time, event->time}, (float)stolen, (float)(stolen / wanted)}));
}

void add_usage(const struct model *model, struct process *process, const struct st_counters *event)
{
    const struct st_counters *last = &process->counters;
    struct st_counters *used = &process->used;
    double share = share_in_window(model, last->time ? last->time : process->life.begin, event->time);
    used->time = CLAMP(event->time, model->window.begin, model->window.end);
    used->cpu_ns += growth(last->cpu_ns, event->cpu_ns, share);
    used->disk_bytes += growth(last->disk_bytes, event->disk_bytes, share);
    if (last->time)
        add_machine_usage(process, event, share);
    if (last->time <= model->window.end) {
        used->allowed_cpus = event->allowed_cpus;
        used->quota_millicpus = event->quota_millicpus;
    }
    /* OpenMP runtimes pin a thread to each CPU in turn while they start, so the first look does not count. */
    if (last->time && share > 0)
        process->most_cpus = MAX(process->most_cpus, event->allowed_cpus);
    if (!last->time || (!process->in_loops && !process->after_loops.time))
        process->before_loops = *used;
    if (process->in_loops)
        process->after_loops = *used;
    process->in_loops = false;
}

static void add_growth(uint64_t *total, uint64_t *last, uint64_t now, double share)
{
    *total += growth(*last, now, share);
    *last = MAX(*last, now);
}

void add_thread_usage(const struct model *model, struct thread *thread, const struct st_thread_totals *event)
{
    struct st_thread_totals *last = &thread->last_totals;
    double share = share_in_window(model, last->time ? last->time : thread->process->life.begin, event->time);
    thread->name = intern(event->name);
    thread->is_counted |= share > 0;
    add_growth(&thread->totals.cpu_ns, &last->cpu_ns, event->cpu_ns, share);
    add_growth(&thread->totals.runqueue_ns, &last->runqueue_ns, event->runqueue_ns, share);
    add_growth(&thread->totals.calls, &last->calls, event->calls, share);
    add_growth(&thread->totals.call_ns, &last->call_ns, event->call_ns, share);
    add_growth(&thread->totals.storage_bytes, &last->storage_bytes, event->storage_bytes, share);
    add_growth(&thread->totals.network_bytes, &last->network_bytes, event->network_bytes, share);
    last->time = event->time;
}

bool thread_is_in_window(const struct model *model, const struct thread *thread)
{
    const struct interval *life = &thread->process->life;
    if (is_main_thread(thread))
        return life->begin <= model->window.end && life->end >= model->window.begin;
    return thread->is_counted || thread->life.end || thread->first_wait;
}

const struct theft *process_theft_at(const struct process *process, uint64_t time)
{
    const struct theft *thefts = (const void *)process->thefts->data;
    guint low = 0;
    for (guint high = process->thefts->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (thefts[middle].time.end >= time)
            high = middle;
        else
            low = middle + 1;
    }
    return low < process->thefts->len && thefts[low].time.begin < time ? &thefts[low] : NULL;
}
