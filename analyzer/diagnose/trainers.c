/* Each training thread's own time: its waits, counted once over all its loaders, and where the rest went. */
#include "diagnose/summary.h"

static const struct thread *training_thread(const struct loader *loader)
{
    return loader->in_background ? loader->process->threads->pdata[0] : loader->thread;
}

/* In torch.distributed's operations, or blocked where DistributedDataParallel reduces gradients. */
static bool is_collective(const struct frame *frame, enum st_state state)
{
    static const char *const operations[] = {"torch/distributed/distributed_c10d.py", "_functional_collectives.py"};
    static const char *const reducers[] = {"torch/autograd/", "nn/parallel/distributed.py", "torch/distributed/fsdp/"};
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        found |= frame_is(frame, NULL, operations[i]) && !frame_is(frame, "<module>", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(reducers) && state != ST_CPU; i++)
        found |= frame_is(frame, NULL, reducers[i]) && !frame_is(frame, "<module>", NULL);
    return found;
}

/* PyTorch's own imports and its launcher pass through the same files, and wait for no rank. */
static bool is_before_training(const struct frame *frame)
{
    return frame_is(frame, "<module>", "-packages/torch/") || frame_is(frame, NULL, "torch/distributed/launcher/");
}

static double collective_seconds(const struct model *model, profile *steps)
{
    double seconds = 0;
    g_autoptr(GArray) entries = profile_entries(steps);
    EACH(struct profile_entry, entry, entries) {
        struct frame frames[MAX_FRAMES];
        bool collective = false;
        int depth = frames_expand(model->frames, entry->stack, frames);
        for (int i = 0; i < MIN(depth, 4); i++)
            collective |= is_collective(&frames[i], entry->state);
        for (int i = 0; i < depth && collective; i++)
            collective = !is_before_training(&frames[i]);
        seconds += collective ? entry->seconds : 0;
    }
    return seconds;
}

void trainers_explain_pinning(const struct attribution *attribution, GString *evidence, GString *advice)
{
    const struct loader *loader = attribution->loader;
    profile *waiting = loader->phase_stacks[ST_PHASE_NEXT]; /* with the frames of the thread that was waited for */
    double seconds = profile_seconds(waiting) *
                     share_with_frame(attribution->model, waiting, "pin_memory", "/pin_memory.py", ST_STATE_COUNT);
    if (!loader->options.pin_memory || seconds < attribution->charges[CAUSE_handoff].seconds / 2)
        return;
    g_string_append_printf(
        evidence, ", %s of it in the pin_memory thread",
        say_time(MIN(seconds, attribution->charges[CAUSE_handoff].seconds) / (double)MAX(loader->batches, 1)));
    g_string_printf(
        advice,
        "One thread pins every batch: make batches smaller in bytes (uint8, converted on the device), or try %s=False.",
        option_name(loader, "pin_memory"));
}

static json_t *sections_json(const struct thread *thread, const GArray *loops, const struct model *model)
{
    json_t *sums = json_object();
    uint64_t first = loops->len ? g_array_index(loops, struct interval, 0).begin : UINT64_MAX;
    EACH(struct section, section, thread->sections)
        if (!g_str_equal(section->name, "between cells") && section->time.end > first)
            json_object_set_new(sums, section->name,
                                json_figure(number_in(sums, section->name) +
                                            seconds_between(MAX(section->time.begin, model->window.begin),
                                                            MIN(section->time.end, model->window.end))));
    return sums;
}

static json_t *trainer_json(const struct model *model, const struct thread *thread)
{
    g_autoptr(GArray) loops = intervals_new();
    g_autoptr(GArray) waits = intervals_new();
    g_autoptr(GArray) apart = intervals_new();
    json_t *numbers = json_array();
    double wait = 0;
    double exposed = 0;
    bool background = false;
    for (guint i = 0; i < model->loaders->len; i++) {
        const struct loader *loader = model->loaders->pdata[i];
        if (training_thread(loader) != thread)
            continue;
        json_array_append_new(numbers, json_integer(i));
        g_array_append_vals(loops, loader->loops->data, loader->loops->len);
        wait += loader->in_background ? 0 : loader->wait_s;
        background |= loader->in_background;
        EACH(struct wait, each, loader->waits)
            if (loader->in_background)
                intervals_add(waits, each->begin, each->end);
    }
    /* An evaluation or a checkpoint between two epochs is training time as much as one inside an epoch. */
    intervals_unite(loops);
    json_t *sections = sections_json(thread, loops, model);
    uint64_t first = loops->len ? g_array_index(loops, struct interval, 0).begin : UINT64_MAX;
    EACH(struct section, section, thread->sections)
        if (!g_str_equal(section->name, "between cells") && section->time.end > first)
            intervals_add(apart, MAX(section->time.begin, model->window.begin),
                          MIN(section->time.end, model->window.end));
    g_array_append_vals(loops, apart->data, apart->len);
    intervals_unite(loops);
    intervals_unite(waits);
    EACH(struct wait, blocked, thread->blocked)
        exposed += background ? intervals_within(waits, blocked->begin, blocked->end) : 0;

    profile *steps = thread->has_spans ? thread->steps : thread->outside;
    return json_pack("{si ss si so so so so so so}", "pid", thread->process->pid, "host", model->host, "rank",
                     thread->process->rank, "loaders", numbers, "wait_s", json_figure(wait + exposed), "wall_s",
                     json_figure(intervals_within(loops, 0, UINT64_MAX)), "sections", sections, "collective_s",
                     json_figure(collective_seconds(model, steps)), "where",
                     where_in(model, thread->has_spans ? steps : NULL));
}

/* A rank that another fetches for has no loader, and is known by its collectives. */
static json_t *follower_json(const struct model *model, const struct thread *thread)
{
    double collective = collective_seconds(model, thread->has_spans ? thread->steps : thread->outside) +
                        collective_seconds(model, thread->since_wait);
    return collective <= 0 ? NULL
                           : json_pack("{si ss si s[] sf sf s{} so s[]}", "pid", thread->process->pid, "host",
                                       model->host, "rank", thread->process->rank, "loaders", "wait_s", 0.0, "wall_s",
                                       0.0, "sections", "collective_s", json_figure(collective), "where");
}

json_t *trainers_of(const struct model *model)
{
    json_t *trainers = json_array();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    EACH_POINTER(struct loader, loader, model->loaders) {
        if (g_hash_table_add(listed, (void *)training_thread(loader)))
            json_array_append_new(trainers, trainer_json(model, training_thread(loader)));
        g_hash_table_add(listed, loader->process);
    }
    EACH_POINTER(struct process, process, model->processes) {
        bool follows = process->rank >= 0 && process->world_size > 1 && !process->is_worker &&
                       !g_hash_table_contains(listed, process);
        json_t *follower = follows ? follower_json(model, process->threads->pdata[0]) : NULL;
        if (follower)
            json_array_append_new(trainers, follower);
    }
    return trainers;
}
