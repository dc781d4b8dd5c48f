/* Completes each loader once all events are in: its workers, its loops, and what its waits cost the training thread. */
#include "model/builder.h"

#define MAX_WORKERS 4096

static int by_start(const void *one, const void *other)
{
    return ORDER((*(struct thread *const *)one)->life.begin, (*(struct thread *const *)other)->life.begin);
}

static struct worker *worker_of(struct loader *loader, int32_t id)
{
    while (loader->workers->len <= (guint)id) {
        struct worker worker = {.id = (int32_t)loader->workers->len, .lives = g_ptr_array_new()};
        g_array_append_val(loader->workers, worker);
    }
    return &g_array_index(loader->workers, struct worker, id);
}

static void find_workers(struct model *model, struct loader *loader)
{
    g_autoptr(GHashTable) started = g_hash_table_new(NULL, NULL);
    loader->options.num_workers = MIN(loader->options.num_workers, MAX_WORKERS);
    if (loader->options.num_workers)
        worker_of(loader, (int32_t)loader->options.num_workers - 1);
    EACH(struct st_worker, identity, loader->identities) {
        if (identity->worker < 0 || identity->worker >= MAX_WORKERS)
            continue;
        struct thread *life = model_worker_at(model, identity->worker_pid, identity->time);
        if (!life) /* it left no event, but the trainer's still tell which batches were its own */
            life = process_new(model, identity->worker_pid, identity->time)->threads->pdata[0];
        if (is_main_thread(life))
            life->life = life->process->life;
        if (g_hash_table_add(started, life))
            g_ptr_array_add(worker_of(loader, identity->worker)->lives, life);
    }
    EACH(struct worker, worker, loader->workers)
        g_ptr_array_sort(worker->lives, by_start);
    /* A program that marks its waits through the C API has threads for workers. */
    if (g_str_equal(loader->options.framework, "c-api"))
        EACH_POINTER(struct thread, thread, loader->process->threads)
            if (thread != loader->thread && thread->timeline && thread->totals.cpu_ns &&
                loader->workers->len < MAX_WORKERS)
                worker_of(loader, (int32_t)loader->workers->len)->thread = thread;
    loader->options.num_workers = loader->workers->len;
}

static int by_time(const void *one, const void *other)
{
    return ORDER(((const struct wait *)one)->begin, ((const struct wait *)other)->begin);
}

static void count_waits(struct model *model, struct loader *loader)
{
    EACH(struct wait, wait, loader->waits) {
        if (wait->outcome == ST_REPLAY) {
            loader->replay_s += seconds_outside(loader->stops, wait->begin, wait->end);
            loader->replayed_batches += wait->phase == ST_PHASE_NEXT;
            continue;
        }
        loader->thread_wait_s += seconds_outside(loader->stops, wait->begin, wait->end) / MAX(loader->concurrency, 1);
        loader->wait_s += loader_exposure(loader, wait->begin, wait->end);
        if (wait->outcome != ST_BATCH || !model_counts_span(model, wait->end))
            continue;
        int32_t id = loader_worker_id(loader, model_worker_at(model, wait->peer, wait->end));
        loader->batches += wait_batches(wait);
        if (id >= 0)
            worker_of(loader, id)->batches++;
    }
}

static int by_first_use(const void *one, const void *other)
{
    return by_time((*(struct loader *const *)one)->waits->data, (*(struct loader *const *)other)->waits->data);
}

/* Where accelerate has rank 0 fetch for all, the other ranks start their loaders and never ask them for a batch.
 * Nor does Python ask an iterator of tf.data that a compiled function reads. */
static bool is_unused(const struct loader *loader)
{
    bool follows = loader->options.feed || (loader->options.dispatches && loader->process->rank > 0);
    EACH(struct wait, wait, loader->waits)
        if (!follows || wait->phase == ST_PHASE_NEXT)
            return false;
    return true;
}

/* Where no framework says so, a loader that only ever ran with gradients off evaluates, and one beside it trains. */
static void find_role(const struct model *model, struct loader *loader)
{
    bool beside_other_kind = false;
    EACH_POINTER(struct loader, other, model->loaders)
        beside_other_kind |=
            other->process == loader->process && other->described && other->options.no_grad != loader->options.no_grad;
    if (!loader->options.role[0] && beside_other_kind)
        loader->options.role = intern(loader->options.no_grad ? "validation" : "train");
}

/* A loop's first few datasets are loaders of their own, until more show that all are one. */
static void join_to_first(const struct model *model, struct loader *loader)
{
    struct loader *first = NULL;
    EACH_POINTER(struct loader, other, model->loaders)
        if (loader->options.joins && other->process == loader->process && other->number == loader->options.joins - 1)
            first = other;
    if (!first || first == loader || !loader->waits->len)
        return;
    EACH(struct wait, wait, loader->waits)
        wait->epoch += loader->options.first_epoch;
    g_array_append_vals(first->waits, loader->waits->data, loader->waits->len);
    g_array_append_vals(first->identities, loader->identities->data, loader->identities->len);
    g_array_set_size(loader->waits, 0);
    first->thread = first->thread ? first->thread : loader->thread;
    for (int phase = 0; phase < ST_PHASE_COUNT; phase++)
        profile_merge(&first->phase_stacks[phase], loader->phase_stacks[phase], 1);
    for (int part = 0; part < PART_COUNT; part++)
        first->own_parts[part] += loader->own_parts[part];
    profile_merge(&first->sampler_stacks, loader->sampler_stacks, 1);
    profile_merge(&first->wrapper_stacks, loader->wrapper_stacks, 1);
}

void assemble_loaders(struct model *model)
{
    EACH_POINTER(struct loader, loader, model->loaders) {
        join_to_first(model, loader);
        find_role(model, loader);
    }
    custom_loaders_unnest(model);
    for (guint i = model->loaders->len; i-- > 0;)
        if (is_unused(model->loaders->pdata[i]))
            g_ptr_array_remove_index(model->loaders, i);
    EACH_POINTER(struct loader, loader, model->loaders) {
        for (guint i = 1; i < loader->waits->len; i++) /* only if several threads used it; a sort copies the array */
            if (by_time(&g_array_index(loader->waits, struct wait, i - 1),
                        &g_array_index(loader->waits, struct wait, i)) > 0)
                g_array_sort(loader->waits, by_time);
        find_workers(model, loader);
        loader_find_stops(loader);
        loader_find_step_edges(model, loader);
        loader_find_exposure(model, loader);
        loader_find_loops(model, loader);
        count_waits(model, loader);
        if (loader->options.feed)
            custom_loader_find_workers(model, loader);
    }
    g_ptr_array_sort(model->loaders, by_first_use);
}
