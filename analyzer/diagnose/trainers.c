/* Each training thread's own time: its waits, counted once over all its loaders, and where the rest went. */
#include "diagnose/summary.h"

static const struct thread *training_thread(const struct loader *loader)
{
    return loader->in_background ? loader->process->threads->pdata[0] : loader->thread;
}

/* Blocked in torch.distributed, or in the backward pass, where DistributedDataParallel reduces gradients. */
static double collective_seconds(const struct model *model, profile *steps)
{
    double seconds = 0;
    g_autoptr(GArray) entries = profile_entries(steps);
    EACH(struct profile_entry, entry, entries) {
        struct frame frames[MAX_FRAMES];
        bool collective = false;
        for (int i = MIN(frames_expand(model->frames, entry->stack, frames), 4); i-- > 0;)
            collective |= frame_is(&frames[i], NULL, "torch/distributed/") ||
                          (entry->state != ST_CPU && (frame_is(&frames[i], NULL, "torch/autograd/") ||
                                                      frame_is(&frames[i], NULL, "nn/parallel/distributed.py")));
        seconds += collective ? entry->seconds : 0;
    }
    return seconds;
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
    double collective = collective_seconds(model, thread->outside);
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
