/* Applies every rule to one recording's model. */
#include "ranks/rank_status.h"
#include "rules/context.h"
#include "step/step.h"

static struct loader_diagnosis describe_loader(const struct attribution *attribution)
{
    const struct model *model = attribution->model;
    const struct loader *loader = attribution->loader;
    struct interval range = {
        g_array_index(loader->waits, struct wait, 0).begin,
        loader->loops->len ? g_array_index(loader->loops, struct interval, loader->loops->len - 1).end : 0};
    struct loader_diagnosis described = {
        .number = loader->number,
        .time = range,
        .history = history_of(loader),
        .stretches = ARRAY_OF(struct stretch),
        .pid = loader->process->pid,
        .rank = loader->process->rank,
        .host = model->host,
        .options = loader->options,
        .described = loader->described,
        .inferred = loader->inferred,
        .estimated = loader->estimated,
        .share_error = rounded(loader->share_error),
        .without_training = loader->without_training,
        .uses_device = loader->uses_device,
        .missing_s = rounded(loader->missing_s),
        .in_background = loader->in_background,
        .has_thread_workers = loader_has_thread_workers(loader),
        .is_free_threaded = g_str_has_suffix(loader->process->python, "t"),
        .has_gpu = loader->process->has_gpu,
        .epochs = loader->epochs,
        .batches = loader->batches,
        .replayed_batches = loader->replayed_batches,
        .wait_s = rounded(loader->wait_s),
        .loop_s = rounded(loader->loop_s),
        .replay_s = rounded(loader->replay_s),
        .thread_wait_s = rounded(loader->thread_wait_s),
        .load = attribution->load,
        .conditions = conditions_of(attribution),
        .useful_workers = load_useful_workers(&attribution->load, loader),
        .queueing = attribution->queueing,
        .most_exhausted = attribution->most_exhausted,
        .longest_burst = attribution->longest_burst,
        .queued_by_library = threads_queued_by_library(model, loader),
        .findings = ARRAY_OF(struct finding),
        .workers = workers_of(model, loader->workers, range),
        .prediction.loops = ARRAY_OF(struct predicted_loop),
        .prediction.fixes = ARRAY_OF(struct fix),
    };
    described.limits = limits_of(attribution, described.workers);
    edges_describe(model, loader, &described);
    fetch_steps_describe(attribution, &described);
    waits_find(attribution, described.findings);
    failures_find(attribution, described.findings);
    memory_find_growth(model, loader, described.findings);
    SORT_LARGEST_FIRST(described.findings, struct finding, seconds);
    return described;
}

static void add_note(struct diagnosis *diagnosis, struct note note)
{
    g_array_append_val(diagnosis->notes, note);
}

static void note_unused_names(struct diagnosis *diagnosis, const struct model *model)
{
    EACH_POINTER(const char, name, model->data_names) {
        struct note note = {.kind = NOTE_NEVER_RAN, .text = name};
        if (g_ptr_array_find(model->data_ran, name, NULL) || name_was_seen(model->frames, name))
            continue;
        names_nearest(model->frames, name, note.nearest);
        add_note(diagnosis, note);
    }
}

static struct plain_loop longest_plain_loop(const struct model *model)
{
    struct plain_loop longest = {0};
    EACH_POINTER(struct process, process, model->processes) {
        const struct thread *thread = main_thread(process);
        double seconds = rounded(seconds_between(thread->sampled_loop.begin, thread->sampled_loop.end));
        bool says_more = !thread->likely_loader != !longest.likely_loader ? thread->likely_loader != NULL
                                                                          : seconds > longest.seconds;
        if (!thread->is_fed && says_more)
            longest = (struct plain_loop){seconds, where_in(model, thread->training_steps), thread->likely_loader};
    }
    return longest;
}

static void note_stops(struct diagnosis *diagnosis, const struct model *model)
{
    double longest = 0;
    EACH_POINTER(struct loader, loader, model->loaders)
        longest = MAX(longest, intervals_within(loader->stops, model->window.begin, model->window.end));
    if (longest > 0)
        add_note(diagnosis, (struct note){.kind = NOTE_STOPPED, .seconds = rounded(longest)});
}

static void add_notes(struct diagnosis *diagnosis, const struct model *model)
{
    EACH_POINTER(struct loader, loader, model->loaders)
        if (loader->process->raised)
            add_note(diagnosis, (struct note){.kind = NOTE_RAISED, .text = loader->process->raised});
    EACH_POINTER(const char, text, model->notes)
        add_note(diagnosis, (struct note){.kind = NOTE_GIVEN, .text = text});
    note_unused_names(diagnosis, model);
    note_stops(diagnosis, model);
    if (model->format > ST_FORMAT)
        add_note(diagnosis, (struct note){.kind = NOTE_LATER_FORMAT});
    if (model->unfinished)
        add_note(diagnosis, (struct note){.kind = NOTE_UNFINISHED});
    else if (model->job_status < 0)
        add_note(diagnosis, (struct note){.kind = NOTE_SIGNAL, .signal = -model->job_status});
}

struct diagnosis *diagnose(const struct model *model, GArray *attributions)
{
    struct diagnosis *diagnosis = diagnosis_new();
    diagnosis->events = model->events;
    diagnosis->lost_events = model->lost_events;
    diagnosis->wall_s = rounded(seconds_between(model->window.begin, model->window.end));
    diagnosis->end = model->window.end;
    diagnosis->unread_share = rounded(MIN(model->unread_share, 1));
    diagnosis->layers =
        (struct layers){model->events > 0, model->has_probes, model->samples > 0, model->has_python_frames};
    EACH_POINTER(struct loader, loader, model->loaders) {
        struct attribution attribution;
        attribute(&attribution, model, loader, attributions != NULL);
        struct loader_diagnosis described = describe_loader(&attribution);
        rules_apply(&attribution, &described, (int)diagnosis->loaders->len, diagnosis->traps);
        g_array_append_val(diagnosis->loaders, described);
        diagnosis->gpu |= described.has_gpu;
        if (attributions)
            g_array_append_val(attributions, attribution);
        else
            attribution_clear(&attribution);
    }
    diagnosis->job_status = model->job_status;
    diagnosis->plain_loop = longest_plain_loop(model);
    add_notes(diagnosis, model);
    startup_describe(model, &diagnosis->startup);
    trainers_find(model, diagnosis->trainers);
    gpus_find(model, diagnosis);
    rank_statuses_find(model, diagnosis->loaders, diagnosis->statuses);
    pools_find(model, diagnosis->pools);
    threads_list(model, diagnosis->threads);
    return diagnosis;
}
