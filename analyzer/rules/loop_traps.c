/* The traps around a fetch: what is sent with a batch, how the loop asks for it, and what the loop then does to it. */
#include "rules/rules.h"

#include <string.h>

static void find_view_storage(const struct attribution *attribution, int id, GArray *traps)
{
    const struct loader *loader = attribution->loader;
    const struct batch_size *batch = &attribution->load.batch;
    const struct charge *handoff = &attribution->charges[CAUSE_handoff];
    if (batch->storage_bytes < MAX(LARGE_STORAGE * batch->bytes, batch->bytes + LEAST_EXCESS) ||
        handoff->seconds <
            MAX(STALL_SHARE * loader->loop_s, FASTEST_BYTE_S * batch->storage_bytes * (double)loader->batches))
        return;
    struct trap_finding trap = {TRAP_view_storage, id, .explains = ONLY(handoff),
                                .share = 1 - batch->bytes / batch->storage_bytes};
    trap.seconds = rounded(trap.share * handoff->seconds);
    if (loader->options.file[0])
        where_append(&trap.where, &(struct place){loader->options.dataset, loader->options.file, loader->options.line,
                                                  1, false, true});
    g_array_append_val(traps, trap);
}

/* A framework's few batches of validation are meant so. */
static bool drops_iterators(const struct loader *loader)
{
    uint64_t ran_out = 0;
    EACH(struct wait, wait, loader->waits)
        ran_out += wait->outcome == ST_EXHAUSTED;
    return loader->epochs >= FEWEST_ITERATORS && loader->batches <= BRIEF_ITERATOR * loader->epochs &&
           2 * ran_out < loader->epochs && !g_str_equal(loader->options.role, "validation");
}

/* The user's line that makes the iterators, though a DataLoader's frames lie below it. */
static profile *lines_that_ask(const struct model *model, const struct loader *loader)
{
    profile *lines = NULL;
    for (enum st_phase phase = ST_PHASE_ITER; phase <= ST_PHASE_NEXT && !lines; phase++) {
        g_autoptr(GArray) entries = profile_entries(loader->phase_stacks[phase]);
        EACH(struct profile_entry, entry, entries) {
            struct frame frames[MAX_FRAMES];
            uint32_t asking = 0;
            for (int i = frames_expand(model->frames, entry->stack, frames);
                 i-- > 0 && !frame_is(&frames[i], NULL, "/torch/utils/data/");)
                asking = frames[i].origin == ORIGIN_USER ? frames[i].stack : asking;
            if (asking)
                profile_add(&lines, asking, entry->state, entry->seconds);
        }
    }
    return lines;
}

/* The line that drops an iterator also frees what that holds, outside any wait. */
static double seconds_in_freeing(const struct attribution *attribution, profile *lines)
{
    const struct loader *loader = attribution->loader;
    struct hot_lines hot = hot_lines_in(attribution->model, lines);
    profile *steps = loader->thread->training_steps;
    profile *freeing = hot.count ? profile_at_line(attribution->model, steps, &hot.lines[0].place) : NULL;
    double share = freeing ? profile_seconds(freeing) / profile_seconds(steps) : 0;
    profile_clear(&freeing);
    return share * (loader->loop_s - loader->wait_s);
}

static void find_new_iterators(const struct attribution *attribution, int id, GArray *traps)
{
    const struct loader *loader = attribution->loader;
    if (!drops_iterators(loader) || loader->wait_s < STALL_SHARE * loader->loop_s)
        return;
    struct trap_finding trap = {TRAP_new_iterator, id, loader->wait_s, .explains = ~(cause_set)0, .share = 1};
    if (!loader->workers->len) { /* the fetches would cost the same */
        trap.seconds = 0;
        EACH(struct wait, wait, loader->waits)
            trap.seconds += wait->phase == ST_PHASE_NEXT && !loader->options.iterable
                                ? wait->sampler_s
                                : seconds_between(wait->begin, wait->end);
        trap.share = trap.seconds / loader->wait_s;
    }
    profile *lines = lines_that_ask(attribution->model, loader);
    trap.seconds = rounded(trap.seconds + seconds_in_freeing(attribution, lines));
    if (trap.share >= TELLING)
        trap_add(traps, trap, attribution->model, lines);
    profile_clear(&lines);
}

static bool prepares_data(const struct descent *descent)
{
    static const char *const libraries[] = {"/PIL/",
                                            "/albumentations/",
                                            "/skimage/",
                                            "/librosa/",
                                            "/scipy/signal/",
                                            "/scipy/ndimage/",
                                            "/numpy/fft/",
                                            "/soundfile.py",
                                            "/tokenizers/",
                                            "/transformers/tokenization_",
                                            "/transformers/image_",
                                            "/transformers/feature_extraction_",
                                            "/transformers/audio_utils",
                                            "/pandas/core/",
                                            NULL};
    static const char *const on_any_device[] = {"/torchvision/transforms/", "/torchaudio/", NULL};
    static const char *const showing[] = {"/matplotlib/",   "tensorboard",       "/wandb/",
                                          "/torchmetrics/", "/sklearn/metrics/", NULL};
    bool has_gpu = false;
    EACH_POINTER(struct process, process, descent->model->processes)
        has_gpu |= process->has_gpu;
    for (int i = 0; i < descent->below; i++)
        if (frame_is_import(&descent->frames[i]) || frame_is(&descent->frames[i], "save", NULL))
            return false;
    if (descent->state != ST_CPU || descent_enters(descent, showing))
        return false;
    return descent_enters(descent, libraries) || (!has_gpu && descent_enters(descent, on_any_device)) ||
           descent_runs_natively(descent, " imread imdecode resize cvtColor warpAffine GaussianBlur encode_batch ",
                                 " stack array asarray append len range ");
}

/* The outermost function of the user's that a comprehension belongs to. */
static const char *function_of(const struct frame *own)
{
    return intern_printf("%s:%.*s", own->file, (int)strcspn(own->function, "<"), own->function);
}

/* Adds what the preparing functions compute between those calls, as NumPy's operators have no frames. A function that
 * is also seen in any other library may be the step itself. */
static void add_rest_of_functions(const struct model *model, profile *steps, profile **preparing)
{
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) entries = profile_entries(steps);
    struct descent descent;
    EACH(struct profile_entry, entry, entries) {
        descend(&descent, model, entry);
        if (descent.own && descent.own->function[0] != '<' && profile_has(*preparing, entry->stack, entry->state))
            g_hash_table_add(functions, (void *)function_of(descent.own));
    }
    EACH(struct profile_entry, entry, entries) {
        descend(&descent, model, entry);
        if (descent.own && (stack_runs_model(model->frames, entry->stack) || entry->state == ST_SLEEP))
            g_hash_table_remove(functions, function_of(descent.own));
    }
    EACH(struct profile_entry, entry, entries) {
        descend(&descent, model, entry);
        bool computes = entry->state == ST_CPU && (!descent.call || frame_is(descent.call, NULL, "/numpy/"));
        if (descent.own && computes && g_hash_table_contains(functions, function_of(descent.own)) &&
            !profile_has(*preparing, entry->stack, entry->state))
            profile_add(preparing, entry->stack, entry->state, entry->seconds);
    }
}

static bool workers_idle(const struct loader_diagnosis *described)
{
    double idle_s = 0;
    double wall_s = 0;
    EACH(struct worker_row, worker, described->workers) {
        idle_s += worker->states[ST_IDLE];
        wall_s += worker->wall_s;
    }
    return wall_s > 0 && idle_s >= MOSTLY_IDLE * wall_s;
}

/* A thread's steps are not told apart by loader, so they go to the one whose steps take longest. */
static bool has_longest_steps(const struct model *model, const struct loader *loader)
{
    EACH_POINTER(struct loader, other, model->loaders)
        if (other->thread == loader->thread && other->loop_s - other->wait_s > loader->loop_s - loader->wait_s)
            return false;
    return true;
}

static void find_work_in_loop(const struct attribution *attribution, int id, GArray *traps)
{
    const struct loader *loader = attribution->loader;
    profile *steps = loader->thread->training_steps;
    profile *preparing = profile_select(attribution->model, steps, prepares_data);
    if (!preparing)
        return;
    bool is_telling = profile_seconds(preparing) >= TELLING * PREPARING * profile_seconds(steps);
    add_rest_of_functions(attribution->model, steps, &preparing);
    struct trap_finding trap = {TRAP_work_in_loop, id,
                                .share = rounded(profile_seconds(preparing) / profile_seconds(steps))};
    trap.seconds = rounded(trap.share * attribution->load.step_s * (double)loader->timed_steps);
    if (is_telling && trap.seconds >= MAX(PREPARING * loader->loop_s, SHORTEST_PREPARING_S))
        trap_add(traps, trap, attribution->model, preparing);
    profile_clear(&preparing);
}

void loop_traps_find(const struct attribution *attribution, const struct loader_diagnosis *described, int id,
                     GArray *traps)
{
    find_view_storage(attribution, id, traps);
    find_new_iterators(attribution, id, traps);
    if (!described->in_background && workers_idle(described) &&
        has_longest_steps(attribution->model, attribution->loader))
        find_work_in_loop(attribution, id, traps);
}
