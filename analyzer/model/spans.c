/* Joins a thread's samples to its spans. A sample always comes before the span that it was taken in. */
#include "model/builder.h"

#include <math.h>
#include <string.h>

#define PAUSE "between cells" /* the name of a section */
#define FIRST_BIN_NS 20000000ULL
#define MAX_PENDING 4096
#define KEPT_APART 256
#define SHORT_SPAN_SIGHTINGS 12
#define LONG_SPAN_SIGHTINGS 96
#define MAX_SAMPLE_MS 60000.0F

/* The share `queued` of the seconds is time in the run queue, spread evenly over them. */
static void add_to_timeline(struct thread *thread, enum st_state state, uint64_t end, double seconds, double queued)
{
    if (!thread->timeline) {
        thread->timeline = g_new0(struct timeline, 1);
        *thread->timeline = (struct timeline){.begin = start_of(end, (uint64_t)(seconds * 1e9)), .width = FIRST_BIN_NS};
    }
    struct timeline *timeline = thread->timeline;
    if (end <= timeline->begin)
        return;
    while ((end - timeline->begin) / timeline->width >= TIMELINE_BINS) {
        for (size_t bin = 0; bin < TIMELINE_BINS; bin++)
            for (int each = 0; each < STATE_COUNT; each++)
                timeline->seconds[bin][each] =
                    bin < TIMELINE_BINS / 2 ? timeline->seconds[2 * bin][each] + timeline->seconds[2 * bin + 1][each]
                                            : 0;
        timeline->width *= 2;
    }
    for (size_t bin = (end - timeline->begin) / timeline->width + 1; bin-- > 0 && seconds > 0;) {
        uint64_t bin_begin = timeline->begin + bin * timeline->width;
        double part = bin ? MIN(seconds, seconds_between(bin_begin, end)) : seconds;
        timeline->seconds[bin][state] += (float)(part * (1 - queued));
        timeline->seconds[bin][ST_RUNQUEUE] += (float)(part * queued);
        seconds -= part;
        end = bin_begin;
    }
}

/* A step that sleeps stands for one that waits for its device. */
static void place_in_step(struct model *model, struct thread *thread)
{
    struct profile_entry sample = thread->unplaced;
    if (!thread->unplaced_at)
        return;
    thread->unplaced_at = 0;
    thread->is_past_model =
        thread->is_past_model || sample.state == ST_SLEEP || stack_is_in_model(model->frames, sample.stack);
    if (thread->is_past_model)
        profile_add(&thread->after_model, sample.stack, sample.state, sample.seconds);
}

static void add_to_step(struct model *model, struct thread *thread, struct profile_entry sample, uint64_t time)
{
    profile_add(&thread->since_wait, sample.stack, sample.state, sample.seconds);
    place_in_step(model, thread);
    thread->unplaced = sample;
    thread->unplaced_at = time;
}

static void add_outside(struct model *model, struct thread *thread, const struct st_sample *sample, uint32_t stack)
{
    double seconds = sample->weight_ms / 1e3;
    double queued = sample->waits_in == ST_CPU ? MIN(sample->runqueue_ms / 1e3, seconds) : 0;
    enum st_state state = sample->state == ST_THREAD ? ST_LOCK : sample->state;
    if (sample->aside == ST_ASIDE_WRAPPER) {
        profile_add(&thread->in_wrapper, stack, state, seconds);
        return;
    }
    if (thread->last_loader && !thread->since_wait && custom_loader_is_ending(model, thread->last_loader, sample))
        return;
    if (is_main_thread(thread) && thread->process->python[0])
        keep_run(thread, sample, state);
    if (thread->has_spans) {
        if (!thread->updates_model && !is_main_thread(thread) && !sample->followed)
            thread->updates_model = stack_updates_model(model->frames, stack);
        if (!thread->section_depth)
            add_to_step(model, thread, (struct profile_entry){stack, state, seconds}, sample->time);
        step_samples_add(model, thread, (struct profile_entry){stack, state, seconds}, sample->aside);
        if (stack && thread->last_loader && profile_has(thread->training_steps, stack, state))
            thread->last_step = sample->time;
        return;
    }
    enum task_state task_state = thread->process->python[0] ? frames_task_state(model->frames, stack) : TASK_STATE_NONE;
    thread->runs_tasks |= task_state == TASK_STATE_WAITS_FOR_TASK || task_state == TASK_STATE_RUNS_TASK;
    if (task_state == TASK_STATE_WAITS_FOR_TASK)
        state = ST_IDLE;
    profile_add(&thread->outside, stack, state, seconds);
    add_to_timeline(thread, state, sample->time, seconds, queued > 0 ? queued / seconds : 0);
}

static int by_subject(const void *one, const void *other)
{
    const struct st_sample *first = one;
    const struct st_sample *second = other;
    const int orders[] = {ORDER(first->stack, second->stack),       ORDER(first->state, second->state),
                          ORDER(first->waits_in, second->waits_in), ORDER(first->phase, second->phase),
                          ORDER(first->aside, second->aside),       ORDER(first->followed, second->followed)};
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

/* Bounds what a very long span keeps. The latest samples stay apart, as they may belong to the next span. */
static void compact(GArray *pending)
{
    struct st_sample *samples = (void *)pending->data;
    guint old = pending->len - KEPT_APART;
    guint kept = 0;
    qsort(samples, old, sizeof *samples, by_subject);
    for (guint i = 1; i < old; i++) {
        if (by_subject(&samples[kept], &samples[i]) == 0 || kept >= MAX_PENDING / 2) {
            samples[kept].weight_ms += samples[i].weight_ms;
            samples[kept].runqueue_ms += samples[i].runqueue_ms;
        } else {
            samples[++kept] = samples[i];
        }
    }
    g_array_remove_range(pending, kept + 1, old - kept - 1);
}

/* A sample stands for the time up to it. Returns false if none of that is in the window. */
static bool cut_to_window(struct st_sample *sample, struct interval window)
{
    uint64_t begin = start_of(sample->time, (uint64_t)(sample->weight_ms * 1e6));
    if (begin >= window.begin && sample->time <= window.end)
        return true;
    sample->time = MIN(sample->time, window.end);
    float kept_ms = (float)(1e3 * seconds_between(MAX(begin, window.begin), sample->time));
    if (kept_ms <= 0)
        return false;
    sample->runqueue_ms *= kept_ms / sample->weight_ms;
    sample->weight_ms = kept_ms;
    return true;
}

/* Another worker may be the one that downloads. The same code also waits for local files to be copied or unpacked. */
static void recognize_download(struct model *model, const struct thread *thread, struct st_sample *sample)
{
    if (sample->state == ST_CPU || !(frames_tags(model->frames, (uint32_t)sample->stack) & TAG(download_wait)))
        return;
    model->has_downloads |= sample->state == ST_NETWORK || thread->process->targets[ST_NETWORK];
    if (model->has_downloads && (sample->state == ST_SLEEP || sample->state == ST_LOCK))
        sample->state = ST_NETWORK;
}

void add_sample(struct model *model, struct thread *thread, const struct st_sample *event)
{
    struct st_sample sample = *event;
    sample.weight_ms = MIN(sample.weight_ms, MAX_SAMPLE_MS);
    if (!cut_to_window(&sample, model->window))
        return;
    sample.stack = frames_stack(model->frames, event->stack);
    recognize_download(model, thread, &sample);
    uint64_t begin = start_of(sample.time, (uint64_t)(sample.weight_ms * 1e6));
    model->samples++;
    thread->life = (struct interval){thread->life.begin ? thread->life.begin : begin, sample.time};
    if (sample.stack)
        thread->last_stack = (uint32_t)sample.stack;
    thread->last_state = sample.phase == ST_PHASE_IDLE ? ST_IDLE : sample.state == ST_THREAD ? ST_LOCK : sample.state;

    bool may_produce = !is_main_thread(thread) && !thread->works->len &&
                       (sample.phase == ST_PHASE_NEXT || (thread->has_spans && sample.phase == ST_PHASE_NONE));
    if (may_produce) /* it is busy while it is in its loader */
        add_to_timeline(thread, sample.phase == ST_PHASE_NONE ? ST_IDLE : thread->last_state, sample.time,
                        sample.weight_ms / 1e3, 0);
    if (sample.phase == ST_PHASE_NONE) {
        add_outside(model, thread, &sample, (uint32_t)sample.stack);
    } else if (sample.phase == ST_PHASE_IDLE) {
        thread->handing_over_s += sample.state == ST_HANDOFF ? sample.weight_ms / 1e3 : 0;
    } else {
        g_array_append_val(thread->pending, sample);
        if (thread->pending->len > MAX_PENDING)
            compact(thread->pending);
    }
}

void add_section(struct thread *thread, const struct st_section *event)
{
    if (event->begins && !thread->section_depth++) {
        struct section section = {{event->time, UINT64_MAX}, intern(event->name), g_str_equal(event->name, PAUSE)};
        g_array_append_val(thread->sections, section);
    } else if (!event->begins && thread->section_depth && !--thread->section_depth) {
        g_array_index(thread->sections, struct section, thread->sections->len - 1).time.end = event->time;
    }
}

void work_set_parts(struct work *work, const double parts[PART_COUNT])
{
    double largest = 0;
    for (int part = 0; part < PART_COUNT; part++)
        largest = MAX(largest, parts[part]);
    for (int part = 0; part < PART_COUNT; part++)
        work->parts[part] = largest > 0 ? (uint16_t)lround(parts[part] / largest * LARGEST_PART) : 0;
}

/* Too many sightings are thinned to evenly spaced draws, which keeps each stack's expected weight. */
void work_set_sightings(struct model *model, struct work *work, GArray *sightings)
{
    guint limit = seconds_between(work->begin, work->end) < 1 ? SHORT_SPAN_SIGHTINGS : LONG_SPAN_SIGHTINGS;
    work->first_sighting = model->sightings->len;
    if (sightings->len <= limit) {
        g_array_append_vals(model->sightings, sightings->data, sightings->len);
    } else {
        double total = 0;
        EACH(struct sighting, sighting, sightings)
            total += sighting->seconds;
        double due = total / limit / 2;
        EACH(struct sighting, sighting, sightings) {
            struct sighting drawn = *sighting;
            drawn.seconds = 0;
            due -= sighting->seconds;
            while (due < 0) {
                drawn.seconds += (float)(total / limit);
                due += total / limit;
            }
            if (drawn.seconds > 0)
                g_array_append_val(model->sightings, drawn);
        }
    }
    work->sightings = (uint8_t)(model->sightings->len - work->first_sighting);
}

/* StatefulDataLoader's snapshot follows the fetch, and the batch waits for it. */
static void reopen_fetch(struct model *model, GArray *works, struct work *work, double parts[PART_COUNT],
                         GArray *sightings)
{
    const struct work *last = works->len ? &g_array_index(works, struct work, works->len - 1) : NULL;
    if (!last || work->phase != ST_PHASE_FETCH || work->outcome != ST_DONE || last->index != work->index)
        return;
    double earlier[PART_COUNT];
    work_parts(last, earlier);
    for (int part = 0; part < PART_COUNT; part++)
        parts[part] += earlier[part];
    if (last->sightings)
        g_array_append_vals(sightings, &g_array_index(model->sightings, struct sighting, last->first_sighting),
                            last->sightings);
    *work = (struct work){
        .begin = last->begin, .end = work->end, .index = last->index, .phase = last->phase, .outcome = last->outcome};
    g_array_set_size(works, works->len - 1);
}

static void add_work(struct model *model, struct thread *thread, const struct st_work *span, bool exact, guint count)
{
    GArray *works = thread->works;
    const struct st_sample *samples = (void *)thread->pending->data;
    uint64_t earliest = works->len ? g_array_index(works, struct work, works->len - 1).end : 0;
    struct work work = {.begin = MAX(start_of(span->time, span->duration_ns), earliest),
                        .end = span->time,
                        .index = span->index,
                        .phase = span->phase,
                        .outcome = span->outcome};
    double parts[PART_COUNT];
    split_span(thread, span, exact, samples, count, parts);
    thread->process->is_worker |= is_main_thread(thread);
    if (work.end < work.begin)
        return;
    if (works->len && g_array_index(works, struct work, works->len - 1).phase == ST_PHASE_FETCH &&
        model_counts_span(model, work.end))
        add_fetch_io(&thread->fetch_io, span);
    thread->life = (struct interval){works->len ? thread->life.begin : work.begin, MAX(thread->life.end, work.end)};
    g_autoptr(GArray) sightings = g_array_new(FALSE, FALSE, sizeof(struct sighting));
    reopen_fetch(model, works, &work, parts, sightings);
    g_autoptr(GArray) before_probes = profile_entries(span->phase == ST_PHASE_SETUP ? thread->outside : NULL);
    EACH(struct profile_entry, entry, before_probes)
        g_array_append_val(sightings, ((struct sighting){entry->stack, entry->state, 0, (float)entry->seconds}));
    for (guint i = 0; i < count; i++)
        g_array_append_val(sightings, ((struct sighting){(uint32_t)samples[i].stack, MIN(samples[i].state, ST_IDLE),
                                                         samples[i].aside, samples[i].weight_ms / 1e3F}));
    profile_clear(&thread->outside);
    g_clear_pointer(&thread->timeline, g_free);
    work_set_parts(&work, parts);
    work_set_sightings(model, &work, sightings);
    g_array_append_val(works, work);
}

/* As `next(iter(loader))` does, for each step. */
static bool took_one_batch(const struct loader *loader)
{
    for (guint i = loader->waits->len; i-- > 0;) {
        const struct wait *wait = &g_array_index(loader->waits, struct wait, i);
        if (wait->phase != ST_PHASE_SHUTDOWN)
            return wait->outcome == ST_BATCH && i && wait[-1].phase == ST_PHASE_ITER;
    }
    return false;
}

static void add_helper(struct loader *loader, const struct thread *helper)
{
    loader->has_helpers = true;
    loader->has_older_helper |= helper->created < g_array_index(loader->waits, struct wait, 0).begin;
}

static void add_wait(struct model *model, struct thread *thread, const struct st_work *span, bool exact, guint count)
{
    struct loader *loader = loader_of(model, thread->process, span->loader);
    const struct st_sample *samples = (void *)thread->pending->data;
    uint64_t earliest = loader->waits->len && loader->thread == thread
                            ? g_array_index(loader->waits, struct wait, loader->waits->len - 1).end
                            : 0;
    struct wait wait = {MAX(start_of(span->time, span->duration_ns), MAX(earliest, model->window.begin)),
                        MIN(span->time, model->window.end),
                        span->epoch,
                        span->phase,
                        span->outcome,
                        span->index,
                        span->peer,
                        span->cpu_ms / 1e3F,
                        span->sampler_ms / 1e3F,
                        span->snapshot_ms / 1e3F,
                        span->wrapper_ms / 1e3F,
                        span->grouped};
    if (wait.end < wait.begin)
        return;
    if (!loader->waits->len && !loader->options.feed && custom_loaders_may_be_startup(model, thread))
        custom_loaders_become_startup(model, thread);
    bool took_one = took_one_batch(loader);
    bool begins_pass = wait.phase == ST_PHASE_ITER || (loader->options.feed && wait.outcome == ST_BATCH && !wait.index);
    g_array_append_val(loader->waits, wait);
    if ((wait.phase == ST_PHASE_NEXT && wait.outcome != ST_EXHAUSTED) ||
        !loader->thread) /* another thread may make and end its iterators */
        loader->thread = thread;
    thread->last_loader = loader;
    if (is_main_thread(thread) && wait.phase != ST_PHASE_NEXT) /* also where another thread takes the batches */
        intervals_add(loader->exposed, wait.begin, wait.end);
    if (!thread->first_wait) /* the peers of its start-up are not those of its loops */
        g_clear_pointer(&thread->process->targets[ST_NETWORK], g_hash_table_unref);
    thread->process->in_loops = true;
    thread->first_wait = thread->first_wait ? thread->first_wait : wait.begin;
    if (!begins_pass || took_one) { /* what precedes a pass is between loops */
        profile_merge(&thread->training_steps, thread->since_wait, 1);
        profile_merge(&thread->step_samples.of_evaluation_loops, loader_evaluates(loader) ? thread->since_wait : NULL,
                      1);
    }
    thread->step_samples.seen = 0;
    profile_merge(&loader->wrapper_stacks, thread->in_wrapper, 1);
    profile_clear(&thread->since_wait);
    profile_clear(&thread->in_wrapper);
    if (thread->unplaced_at <= wait.end)
        place_in_step(model, thread);
    thread->is_past_model = false;
    if (span->outcome == ST_REPLAY)
        return;
    for (guint i = 0; i < count && loader->options.feed; i++)
        custom_loader_add_sample(
            model->frames, loader, span->phase,
            (struct profile_entry){(uint32_t)samples[i].stack, samples[i].state, samples[i].weight_ms / 1e3},
            samples[i].followed);
    for (guint i = 0; i < count && !loader->options.feed; i++) {
        profile **into = samples[i].aside == ST_ASIDE_SAMPLER    ? &loader->sampler_stacks
                         : samples[i].aside == ST_ASIDE_SNAPSHOT ? &loader->snapshot_stacks
                                                                 : &loader->phase_stacks[span->phase];
        profile_add(into, (uint32_t)samples[i].stack, MIN(samples[i].state, ST_IDLE), samples[i].weight_ms / 1e3);
        if (exact && samples[i].followed)
            add_helper(loader, thread_of(model, thread->process, samples[i].followed));
    }
    exact &= model_counts_span(model, span->time);
    if (exact && span->index > 0)
        add_fetch_io(&loader->own_fetch_io, span);
    if (exact) {
        double parts[PART_COUNT];
        split_span(thread, span, exact, samples, count, parts);
        for (int part = 0; part < PART_COUNT; part++)
            loader->own_parts[part] += parts[part];
    }
}

static void close_span(struct model *model, struct thread *thread, const struct st_work *span, bool exact)
{
    guint count = 0;
    while (count < thread->pending->len && g_array_index(thread->pending, struct st_sample, count).time <= span->time)
        count++;
    bool in_window = span->time >= model->window.begin && start_of(span->time, span->duration_ns) <= model->window.end;
    thread->waited_before_window |= span->time < model->window.begin;
    thread->process->steps_hold_stop |=
        intervals_within(thread->process->stops, start_of(span->time, span->duration_ns), span->time) > 0;
    if ((in_window || model->part.end) && span->phase >= ST_PHASE_SETUP) /* a batch is fetched well before its wait */
        add_work(model, thread, span, exact, count);
    else if (in_window)
        add_wait(model, thread, span, exact, count);
    if (count)
        g_array_remove_range(thread->pending, 0, count);
    thread->has_spans = true;
    if (thread->runs)
        g_array_set_size(thread->runs, 0);
}

void add_span(struct model *model, struct thread *thread, const struct st_work *event, bool exact)
{
    struct st_work span = *event;
    span.duration_ns =
        MIN(span.duration_ns, start_of(span.time, thread->process->announced ? thread->process->life.begin : 0));
    if (span.phase == ST_PHASE_NONE || span.phase == ST_PHASE_IDLE)
        return;
    model->has_probes = true;
    g_clear_pointer(&thread->process->channel_calls, g_array_unref);
    if (span.phase == ST_PHASE_BLOCKED) {
        struct wait blocked = {.begin = start_of(span.time, span.duration_ns), .end = span.time, .peer = span.peer};
        g_array_append_val(thread->blocked, blocked);
    } else if (span.outcome == ST_OPEN) {
        memcpy(&thread->open, &span, sizeof thread->open);
    } else {
        /* The sampler may have seen this span open just after it ended. */
        if (start_of(thread->open.time, thread->open.duration_ns) < span.time)
            thread->open.phase = ST_PHASE_NONE;
        close_span(model, thread, &span, exact);
    }
}

void close_open_spans(struct model *model)
{
    EACH_POINTER(struct process, process, model->processes)
        EACH_POINTER(struct thread, thread, process->threads) {
            struct st_work span = {0};
            memcpy(&span, &thread->open, sizeof thread->open);
            if (span.phase != ST_PHASE_NONE)
                close_span(model, thread, &span, false);
        }
}
