/* What one recording shows. */
#include "diagnose/summary.h"

static char *name_of(const struct loader *loader)
{
    const struct st_loader *options = &loader->options;
    g_autofree char *place =
        options->file[0] ? g_strdup_printf(", %s:%u", base_name(options->file), options->line) : g_strdup("");
    if (!loader->described)
        return g_strdup(loader->inferred ? "loader (inferred from libc calls)" : "loader (its description was lost)");
    return g_strdup_printf("%s%sloader (%s%s)", options->role, options->role[0] ? " " : "", options->dataset, place);
}

static json_t *options_json(const struct loader *loader)
{
    const struct st_loader *options = &loader->options;
    if (!loader->described)
        return json_object();
    return json_pack("{ss ss sI ss ss sI sI sb sb sb sb ss sb}", "dataset", options->dataset, "file", options->file,
                     "line", (json_int_t)options->line, "role", options->role, "framework", options->framework,
                     "batch_size", (json_int_t)options->batch_size, "prefetch_factor",
                     (json_int_t)options->prefetch_factor, "persistent_workers", options->persistent_workers,
                     "in_order", options->in_order, "pin_memory", options->pin_memory, "iterable", options->iterable,
                     "start_method", options->start_method, "dispatches", options->dispatches);
}

static json_t *loader_json(const struct model *model, const struct loader *loader, const struct recording *recording)
{
    struct attribution attribution;
    attribute(&attribution, model, loader, NULL, NULL);
    struct interval range = {
        g_array_index(loader->waits, struct wait, 0).begin,
        loader->loops->len ? g_array_index(loader->loops, struct interval, loader->loops->len - 1).end : 0};
    json_t *steps = steps_of(loader);
    json_t *workers = workers_of(model, loader->workers, range);
    json_t *findings = json_array();
    json_t *what_if = whatif_of(&attribution);
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        if (attribution.charges[cause].seconds > 0)
            json_array_append_new(findings, causes_describe(&attribution, cause, steps, what_if));
    failures_find(&attribution, recording, findings);
    sort_by_number(findings, "seconds");

    g_autofree char *name = name_of(loader);
    json_t *json =
        json_pack("{ss si ss si sI sI sI so so}", "name", name, "pid", loader->process->pid, "host", model->host,
                  "rank", loader->process->rank, "num_workers", (json_int_t)loader->options.num_workers, "epochs",
                  (json_int_t)loader->epochs, "batches", (json_int_t)loader->batches, "wait_s",
                  json_figure(loader->wait_s), "loop_s", json_figure(loader->loop_s));
    json_object_update_new(json, options_json(loader));
    json_object_update_new(json, json_pack("{so so sI so sb so}", "fetch_s", json_figure(attribution.load.mean_fetch_s),
                                           "step_s", json_figure(attribution.load.step_s), "replayed_batches",
                                           (json_int_t)loader->replayed_batches, "replay_s",
                                           json_figure(loader->replay_s), "in_background", loader->in_background,
                                           "thread_wait_s", json_figure(loader->thread_wait_s)));
    json_object_update_new(json, json_pack("{so so so so so}", "findings", findings, "limits",
                                           limits_of(&attribution, workers), "workers", workers, "steps", steps,
                                           "slowest", steps_slowest(loader)));
    json_object_set_new(json, "step_samples", json_integer((json_int_t)steps_sightings(loader)));
    json_object_update_new(json, what_if);
    attribution_clear(&attribution);
    return json;
}

/* Without a loader, the start-up that matters is that of the process which worked most. */
static const struct thread *first_trainer(const struct model *model)
{
    const struct process *busiest = NULL;
    if (model->loaders->len) {
        const struct loader *loader = model->loaders->pdata[0];
        struct thread *main_thread = loader->process->threads->pdata[0];
        if (!main_thread->first_wait)
            main_thread->first_wait = g_array_index(loader->waits, struct wait, 0).begin;
        return main_thread;
    }
    EACH_POINTER(struct process, process, model->processes)
        if (!process->is_worker && !((struct thread *)process->threads->pdata[0])->runs_tasks &&
            (!busiest || process->counters.cpu_ns > busiest->counters.cpu_ns))
            busiest = process;
    return busiest ? busiest->threads->pdata[0] : NULL;
}

json_t *summarize_machine(const struct model *model, const struct recording *recording)
{
    json_t *loaders = json_array();
    json_t *notes = json_array();
    bool gpu = false;
    EACH_POINTER(struct loader, loader, model->loaders) {
        json_array_append_new(loaders, loader_json(model, loader, recording));
        gpu |= loader->process->has_gpu;
        if (loader->process->raised)
            json_array_append_new(notes,
                                  json_sprintf("A loader raised %s in the training loop.", loader->process->raised));
    }
    EACH_POINTER(const char, note, model->notes)
        json_array_append_new(notes, json_string(note));
    if (model->format > ST_FORMAT)
        json_array_append_new(
            notes, json_string("A later release recorded this trace; what this one does not know is left out."));
    if (recording && recording->has_journal && !recording->ended)
        json_array_append_new(
            notes,
            json_string(
                "The recording is still running, or its recorder was killed: the last few seconds are missing."));
    else if (recording && recording->status < 0)
        json_array_append_new(notes, json_sprintf("The job was ended by signal %d (%s).", -recording->status,
                                                  g_strsignal(-recording->status)));
    return json_pack("{so so sI sI sb s{sb sb sb sb} so so so so so so}", "unread_share",
                     json_figure(recording ? MIN(recording->unread, 1) : 0), "wall_s",
                     json_figure(seconds_between(model->window.begin, model->window.end)), "events",
                     (json_int_t)model->events, "lost_events", (json_int_t)model->lost_events, "gpu", gpu, "layers",
                     "calls", model->events > 0, "marks", model->has_marks, "samples", model->samples > 0,
                     "python_frames", model->has_python_frames, "notes", notes, "startup",
                     startup_of(model, first_trainer(model)), "trainers", trainers_of(model), "loaders", loaders,
                     "pools", pools_of(model), "threads", threads_of(model));
}
