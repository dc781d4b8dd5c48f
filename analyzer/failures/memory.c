/* Memory that a loader costs: pages that its workers copy, what they leak, and batches that the trainer keeps. */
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
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    EACH(struct work, work, life->works)
        for (guint i = 0; i < work->sightings; i++) {
            uint32_t stack = g_array_index(model->sightings, struct sighting, work->first_sighting + i).stack;
            if (g_hash_table_add(seen, GUINT_TO_POINTER(stack)) &&
                (frames_pass_through(model->frames, stack, "_shuffle", "/webdataset/filters.py") ||
                 frames_pass_through(model->frames, stack, "__iter__", "/datapipes/iter/combinatorics.py")))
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

static struct where where_in_fetches(const struct model *model, const struct loader *loader)
{
    profile *stacks = NULL;
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            EACH(struct work, work, life->works)
                for (guint i = 0; work->phase == ST_PHASE_FETCH && i < work->sightings; i++) {
                    const struct sighting *seen =
                        &g_array_index(model->sightings, struct sighting, work->first_sighting + i);
                    profile_add(&stacks, seen->stack, seen->state, seen->seconds);
                }
    struct where where = where_in(model, stacks);
    profile_clear(&stacks);
    return where;
}

static void find_copies(const struct model *model, const struct loader *loader, int id, GArray *traps)
{
    struct trap_finding trap = {.trap = TRAP_copy_on_write, .loader = id};
    EACH(struct worker, worker, loader->workers) {
        uint64_t most_kb = 0;
        EACH_POINTER(struct thread, life, worker->lives)
            most_kb = MAX(most_kb, is_main_thread(life) ? life->process->progress.counters.copied_kb : 0);
        trap.copies.most_bytes = MAX(trap.copies.most_bytes, (double)most_kb * 1024);
        trap.copies.total_bytes += (double)most_kb * 1024;
    }
    if (trap.copies.most_bytes < COPIED_KB * 1024.0)
        return;
    trap.where = where_in_fetches(model, loader);
    g_array_append_val(traps, trap);
}

typedef double measure_fn(const struct memory_point *point);

static double tensors_of(const struct memory_point *point)
{
    return (double)point->tensors_kb * 1024;
}

static double private_of(const struct memory_point *point)
{
    return (double)point->private_kb * 1024;
}

/* Of the batches between two points, the share that the growth of the memory would hold. */
static double share_held(measure_fn *measure, const struct memory_point *from, const struct memory_point *to,
                         double batch_bytes)
{
    return to->batches > from->batches
               ? (measure(to) - measure(from)) / batch_bytes / (double)(to->batches - from->batches)
               : 0;
}

/* The tracer counts tensors only as often as it can afford, and repeats the figure in between. */
static const struct memory_point *when_measured(measure_fn *measure, const struct memory_point *from,
                                                const struct memory_point *point)
{
    while (measure == tensors_of && point > from && measure(point - 1) == measure(point))
        point--;
    return point;
}

static bool keeps_batches(measure_fn *measure, const struct memory_point *from, const struct memory_point *to,
                          double batch_bytes)
{
    const struct memory_point *middle = when_measured(measure, from, from + (to - from) / 2);
    double least = measure == tensors_of ? KEPT_OF_TENSORS : KEPT_LEAST;
    double growth = measure(to) - measure(from);
    return growth >= MAX(GROWTH_KB * 1024.0, FEWEST_KEPT * batch_bytes) &&
           share_held(measure, from, middle, batch_bytes) >= least &&
           share_held(measure, middle, to, batch_bytes) >= least &&
           (measure == tensors_of || share_held(measure, from, to, batch_bytes) <= KEPT_MOST);
}

/* No reference to a batch is taken, so the count comes from the memory that stays with each. A loop may keep only its
 * first pass. Without workers, that is also what a dataset's cache does on purpose. */
static void find_kept(const struct loader *loader, int id, GArray *traps)
{
    static measure_fn *const measures[] = {tensors_of, private_of};
    const struct process *trainer = loader->process;
    const struct loader_progress *progress = progress_of_loader(&trainer->progress, loader->number);
    if (!progress || progress->batch.bytes <= 0 || 2 * progress->batches <= trainer->progress.batches ||
        !trainer->memory_points)
        return;
    double batch_bytes = progress->batch.bytes;
    const struct memory_point *from = trainer->memory;
    const struct memory_point *last = trainer->memory + trainer->memory_points - 1;
    while (from < last && !from->batches)
        from++;
    while (last > from &&
           (last[-1].batches == last->batches || (trainer->exited && last->time >= trainer->progress.exited_at)))
        last--;
    for (const struct memory_point *to = last; to > from && (to == last || loader->workers->len); to--)
        for (size_t i = 0; i < G_N_ELEMENTS(measures); i++) {
            double growth = measures[i](to) - measures[i](from);
            if (!keeps_batches(measures[i], from, to, batch_bytes) || measures[i](last) < measures[i](to) - growth / 2)
                continue;
            uint64_t batches = to->batches - from->batches;
            struct trap_finding trap = {
                .trap = TRAP_kept_batches,
                .loader = id,
                .kept = {batches, MIN((uint64_t)(growth / batch_bytes + 0.5), batches), batch_bytes, growth}};
            if (loader->options.file[0])
                where_append(&trap.where, &(struct place){loader->options.dataset, loader->options.file,
                                                          loader->options.line, 1, false, true});
            g_array_append_val(traps, trap);
            return;
        }
}

void memory_find_traps(const struct model *model, const struct loader *loader, int id, GArray *traps)
{
    find_copies(model, loader, id, traps);
    find_kept(loader, id, traps);
}
