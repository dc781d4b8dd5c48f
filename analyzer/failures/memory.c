/* Memory that a loader's workers leak. */
#include "failures/failures.h"

#define FEWEST_POINTS 4 /* the ends of three thirds */

static double allocated_kb(const struct memory_point *point)
{
    return (double)point->private_kb - (double)point->copied_kb;
}

/* The first point after the batches that a worker fetches ahead, which it holds without leaking them. */
static uint32_t first_settled_point(const struct thread *life, uint32_t ahead)
{
    const struct process *process = life->process;
    uint64_t settled = 0;
    if (life->waited_before_window && life->works->len &&
        ((struct work *)(void *)life->works->data)->phase != ST_PHASE_SETUP)
        return MIN(process->memory_points, 1); /* those were long ago */
    EACH(struct work, work, life->works)
        if (work->phase == ST_PHASE_FETCH && ahead && ahead--)
            settled = work->end;
    uint32_t first = 0;
    while (first < process->memory_points && process->memory[first].time < settled)
        first++;
    return first;
}

/* Memory that rose through each third of a worker's life. Batches in flight come and go. */
static struct growth_evidence growth_of(const struct thread *life, uint32_t ahead)
{
    const struct memory_point *points = life->process->memory + first_settled_point(life, ahead);
    uint32_t count = (uint32_t)(life->process->memory + life->process->memory_points - points);
    if (count > FEWEST_POINTS && life->process->exited && points[count - 1].time >= life->process->progress.exited_at)
        count--; /* it had freed its dataset by then */
    if (count < FEWEST_POINTS)
        return (struct growth_evidence){0};
    const struct memory_point *last = &points[count - 1];
    double growth = allocated_kb(last) - allocated_kb(points);
    double third = allocated_kb(&points[(count - 1) / 3]);
    double late = allocated_kb(&points[(count - 1) * 2 / 3]);
    bool is_steady = allocated_kb(last) - late >= STEADY_GROWTH * growth && late - third >= STEADY_GROWTH * growth;
    for (uint32_t i = 1; i < count; i++)
        is_steady &= allocated_kb(&points[i - 1]) - allocated_kb(&points[i]) < LARGEST_FALL * growth;
    if (growth < GROWTH_KB || !is_steady)
        return (struct growth_evidence){0};
    return (struct growth_evidence){.grown_bytes = growth * 1024,
                                    .bytes = (double)last->private_kb * 1024,
                                    .over_s = seconds_between(points->time, last->time)};
}

/* A library's shuffle buffer has a limit, and may take longer than a short run to reach it. */
static bool fills_shuffle_buffer(const struct model *model, const struct thread *life)
{
    EACH(struct work, work, life->works)
        for (guint i = 0; i < work->sightings; i++) {
            uint32_t stack = g_array_index(model->sightings, struct sighting, work->first_sighting + i).stack;
            if (frames_tags(model->frames, stack) & TAG(shuffle))
                return true;
        }
    return false;
}

static bool may_be_buffer(const struct model *model, const struct loader *loader, const struct thread *life,
                          struct growth_evidence growth)
{
    return growth.over_s < LONGEST_FILLING_S && (loader->options.shuffle_buffer || fills_shuffle_buffer(model, life));
}

void memory_find_growth(const struct model *model, const struct loader *loader, GArray *findings)
{
    struct finding worst = {.cause = CAUSE_memory_growth};
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives) {
            struct growth_evidence growth = growth_of(life, loader->options.prefetch_factor);
            growth.worker = worker->id;
            if (is_main_thread(life) && growth.grown_bytes > worst.growth.grown_bytes &&
                !may_be_buffer(model, loader, life, growth))
                worst.growth = growth;
        }
    if (worst.growth.grown_bytes > 0)
        g_array_append_val(findings, worst);
}
