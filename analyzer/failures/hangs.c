/* Whether one trainer has come to a standstill: in a wait for data, or in its step. */
#include "failures/failures.h"
#include "failures/thread_activity.h"

struct inquiry {
    const struct model *model;
    const struct process *process;
    const GArray *loaders; /* the diagnoses of the model's */
    uint64_t end;          /* of what is known of the process, or of its training */
    struct rank_status *status;
};

/* A wait that has not brought its batch. */
struct vain_wait {
    struct st_wait span;
    const struct thread *thread;
    const struct loader *loader; /* NULL if nothing else is known of it */
    int position;                /* of the loader */
    bool timed_out;
};

static void blame(struct finding *hang, enum party party, const struct thread_activity *activity)
{
    hang->where = activity->where;
    hang->failing = activity->failing;
    hang->hang.party = party;
    hang->hang.state = activity->state == ST_THREAD ? ST_LOCK : activity->state;
    hang->hang.pid = activity->thread->process->pid;
    hang->hang.tid = party == PARTY_TRAINER ? 0 : activity->thread->tid;
}

static void blame_stopped(struct finding *hang, enum party party, const struct process *process)
{
    blame(hang, party, &(struct thread_activity){.thread = main_thread(process)});
    hang->hang.stopped = true;
}

static struct finding *begin_finding(const struct inquiry *inquiry, enum condition condition, struct interval lull,
                                     const struct thread_activity *trainer)
{
    struct rank_status *status = inquiry->status;
    const struct place *own = where_own_place(&trainer->where);
    status->condition = condition;
    status->since_unix_s = (double)((int64_t)lull.begin + inquiry->model->unix_offset_ns) / 1e9;
    status->finding = (struct finding){.cause = CAUSE_hang,
                                       .loader = NO_LOADER,
                                       .seconds = rounded(length_of(lull)),
                                       .waiter = own ? *own : (struct place){0},
                                       .hang = {.from_s = seconds_between(inquiry->model->time.begin, lull.begin),
                                                .trainer = inquiry->process->pid,
                                                .rank = status->rank,
                                                .batch = -1,
                                                .worker = -1,
                                                .batches = inquiry->process->progress.batches}};
    blame(&status->finding, PARTY_TRAINER, trainer);
    return &status->finding;
}

/* Where the waiter depends on a thread or a child that is stuck, that is the one to name. */
static void look_behind(const struct inquiry *inquiry, struct finding *hang, const struct thread_activity *waiter,
                        struct interval lull, bool for_custom_loader)
{
    EACH_POINTER(struct process, child, inquiry->model->processes)
        if (waiter->state != ST_CPU && process_descends_from(inquiry->model, child, waiter->thread->process) &&
            child->progress.seen_at + (uint64_t)(SILENT_S * 1e9) > lull.begin &&
            process_is_silent(inquiry->model, child, lull.end, SILENT_S)) {
            blame_stopped(hang, PARTY_CHILD, child);
            return;
        }
    struct thread_activity own = own_activity_of(inquiry->model, waiter->thread, lull);
    struct thread_activity behind = activity_behind(inquiry->model, waiter, lull, for_custom_loader, &hang->hang.alike);
    if (!behind.thread && waiter->followed)
        behind = activity_behind(inquiry->model, &own, lull, for_custom_loader, &hang->hang.alike);
    if (behind.thread) {
        blame(hang, behind.thread->process == waiter->thread->process ? PARTY_THREAD : PARTY_CHILD, &behind);
    } else if (waiter->followed && waiter->state == ST_SLEEP && own.where.count && own.where.places[0].own) {
        blame(hang, PARTY_TRAINER, &own); /* a lock of its own, beside a thread that only sleeps */
    } else if (waiter->followed) {
        hang->hang.party = PARTY_THREAD;
        hang->hang.tid = waiter->followed;
    }
}

static uint64_t latest_in_family(const struct inquiry *inquiry, size_t member)
{
    uint64_t latest = 0;
    EACH_POINTER(struct process, process, inquiry->model->processes)
        if (!main_thread(process)->works->len && process_descends_from(inquiry->model, process, inquiry->process))
            latest = MAX(latest, G_STRUCT_MEMBER(uint64_t, &process->progress, member));
    return latest;
}
#define LATEST_OF_CHILDREN(inquiry, member) latest_in_family(inquiry, offsetof(struct progress, member))

static bool grew_lately(const struct thread_activity *activity, struct interval lull)
{
    return seconds_between(activity->thread->process->progress.grew_at, lull.end) < LATELY_S;
}

/* A first batch may compute for long, and shows that it does by its many lines or by the memory that it fills. */
static bool is_starved(const struct thread_activity *maker, struct interval lull, bool has_history,
                       double usual_limit_s)
{
    bool computes = maker->state == ST_CPU;
    if (computes && !has_history && !maker->retries && (!maker->is_narrow || grew_lately(maker, lull)))
        return false;
    if (!maker->retries) {
        uint64_t answered_at = maker->state == ST_IDLE ? 0 : maker->thread->progress.reported.answered_at;
        lull.begin = MAX(lull.begin, MAX(maker->thread->process->progress.fetched_at, answered_at));
    }
    bool is_plain = maker->state == ST_LOCK || maker->state == ST_IDLE || (has_history && !computes);
    return length_of(lull) >= MAX(is_plain ? HANG_S : DOUBTFUL_HANG_S, usual_limit_s);
}

static double limit_by(const struct rhythm *rhythm)
{
    return MAX(HANG_USUAL * rhythm_mean(rhythm), HANG_LONGEST * rhythm->longest_s);
}

static double usual_limit_of_wait(const struct inquiry *inquiry, const struct vain_wait *wait)
{
    const struct loader_progress *progress = progress_of_loader(&inquiry->process->progress, wait->span.loader);
    double limit = progress && progress->batches ? limit_by(&progress->waits) : 0;
    if (!wait->loader || wait->loader->options.feed)
        return limit;
    const struct load *load = &g_array_index(inquiry->loaders, struct loader_diagnosis, wait->position).load;
    if (!wait->loader->workers->len)
        return limit;
    return MAX(limit,
               limit_by(&(struct rhythm){1, MAX(load->median_fetch_s, load->mean_fetch_s), load->longest_fetch_s}));
}

static bool has_history(const struct inquiry *inquiry, const struct vain_wait *wait)
{
    const struct loader_progress *progress = progress_of_loader(&inquiry->process->progress, wait->span.loader);
    return wait->span.index >= USUAL_AFTER || (progress && progress->batches >= USUAL_AFTER);
}

/* A stopped worker may hold the queue that all of them share, so it need not be the one that is waited for. */
static const struct thread *stopped_worker(const struct inquiry *inquiry, const struct vain_wait *wait)
{
    for (guint i = 0; wait->loader && i < wait->loader->workers->len; i++) {
        const struct thread *life =
            worker_life_at(&g_array_index(wait->loader->workers, struct worker, i), wait->span.time);
        if (life && is_main_thread(life) && process_is_silent(inquiry->model, life->process, wait->span.time, SILENT_S))
            return life;
    }
    return NULL;
}

/* The worker may have moved on since the wait timed out, so its fetch's own samples count. */
static void look_at_fetch(const struct model *model, const struct st_wait *span, struct thread_activity *activity)
{
    struct thread *maker = NULL;
    const struct work *fetch =
        wait_fetch(model, &(struct wait){.end = span->time, .index = span->index, .peer = span->peer}, &maker);
    if (!fetch || !fetch->sightings)
        return;
    const struct sighting *sighting =
        &g_array_index(model->sightings, struct sighting, fetch->first_sighting + fetch->sightings / 2);
    activity->state = sighting->state;
    activity->where = where_of_stack(model, sighting->stack);
}

static bool judge_wait(const struct inquiry *inquiry, const struct vain_wait *wait)
{
    const struct model *model = inquiry->model;
    const struct progress *progress = &inquiry->process->progress;
    struct interval lull = {start_of(wait->span.time, wait->span.duration_ns), wait->span.time};
    if (!wait->timed_out)
        lull.begin = MIN(MAX(lull.begin, MAX(progress->asked_at, progress->resumed_at)), lull.end);
    const struct thread *stopped = stopped_worker(inquiry, wait);
    const struct thread *life = stopped ? stopped : model_worker_at(model, wait->span.peer, wait->span.time);
    struct thread_activity waiter = activity_of(model, wait->thread, lull);
    struct thread_activity maker = life ? activity_of(model, life, lull) : waiter;
    bool for_custom_loader = !wait->loader || wait->loader->options.feed;
    if (life && wait->timed_out)
        look_at_fetch(model, &wait->span, &maker);
    struct interval unfed = lull;
    if (!life && for_custom_loader)
        unfed.begin = MAX(lull.begin, LATEST_OF_CHILDREN(inquiry, fetched_at));
    if (!wait->timed_out &&
        !is_starved(&maker, unfed, stopped || has_history(inquiry, wait), usual_limit_of_wait(inquiry, wait)))
        return false;

    struct finding *hang = begin_finding(inquiry, CONDITION_STARVED, lull, &waiter);
    hang->loader = wait->loader ? wait->position : NO_LOADER;
    hang->hang.timed_out = wait->timed_out;
    hang->hang.phase = wait->span.phase;
    hang->hang.batch = wait->span.index;
    if (!life) {
        look_behind(inquiry, hang, &waiter, lull, for_custom_loader);
        return true;
    }
    if (stopped) {
        blame_stopped(hang, PARTY_WORKER, life->process);
    } else {
        struct thread_activity behind = activity_behind(model, &maker, lull, false, &(uint32_t){0});
        blame(hang, PARTY_WORKER, behind.thread ? &behind : &maker);
        hang->hang.pid = life->process->pid;
        hang->hang.tid = life->tid;
    }
    hang->hang.worker = wait->loader ? loader_worker_id(wait->loader, life) : -1;
    hang->hang.without_task = maker.state == ST_IDLE && !stopped && !maker.retries;
    hang->hang.forked = wait->loader && g_str_equal(wait->loader->options.start_method, "fork");
    return true;
}

static struct vain_wait vain_wait_of(const struct inquiry *inquiry, const struct st_wait *span)
{
    struct vain_wait wait = {.span = *span, .thread = main_thread(inquiry->process)};
    EACH_POINTER(struct thread, thread, inquiry->process->threads)
        wait.thread = thread->tid == span->tid ? thread : wait.thread;
    for (guint i = 0; i < inquiry->model->loaders->len; i++) {
        const struct loader *loader = inquiry->model->loaders->pdata[i];
        if (loader->process == inquiry->process && loader->number == span->loader) {
            wait.loader = loader;
            wait.position = (int)i;
        }
    }
    return wait;
}

/* Without probes, only the loader that was inferred knows of its waits. */
static GArray *open_waits(const struct inquiry *inquiry)
{
    GArray *spans = ARRAY_OF(struct st_wait);
    EACH_POINTER(struct thread, thread, inquiry->process->threads)
        if (thread->progress.open.phase != ST_PHASE_NONE && thread->progress.open.phase < ST_PHASE_SETUP)
            g_array_prepend_val(spans, thread->progress.open); /* a loader's own thread knows more than the main one */
    EACH_POINTER(struct loader, loader, inquiry->model->loaders) {
        const struct wait *last = &g_array_index(loader->waits, struct wait, loader->waits->len - 1);
        if (loader->process == inquiry->process && loader->inferred && last->outcome == ST_OPEN)
            g_array_append_val(spans, ((struct st_wait){.time = last->end,
                                                        .duration_ns = last->end - last->begin,
                                                        .phase = last->phase,
                                                        .loader = loader->number,
                                                        .index = last->index}));
    }
    return spans;
}

/* A wait that an interrupt ended was a hang until then. One that raised an error of its own is explained by that. */
static bool judge_waits(const struct inquiry *inquiry, bool *is_waiting)
{
    const struct process *process = inquiry->process;
    const struct st_wait *failed = &process->progress.failed;
    g_autoptr(GArray) spans = open_waits(inquiry);
    struct vain_wait wait = vain_wait_of(inquiry, failed);
    wait.timed_out = process->timed_out;
    bool was_last = failed->time > process->progress.asked_at;
    if (failed->time && (wait.timed_out || (was_last && !process->raised)) && judge_wait(inquiry, &wait))
        return true;
    *is_waiting = was_last && seconds_between(failed->time, inquiry->end) < DOUBTFUL_HANG_S;
    EACH(struct st_wait, span, spans) {
        wait = vain_wait_of(inquiry, span);
        *is_waiting |= is_main_thread(wait.thread) || (wait.loader && wait.loader->in_background);
        if (judge_wait(inquiry, &wait))
            return true;
    }
    return false;
}

static const struct section *open_section(const struct thread *thread, uint64_t time)
{
    EACH(struct section, section, thread->sections)
        if (section->time.begin <= time && section->time.end >= time)
            return section;
    return NULL;
}

/* A prompt, a notebook between cells and a server before it trains all wait for somebody to ask something of them. */
static bool awaits_person(const struct inquiry *inquiry, const struct thread_activity *own, uint64_t time)
{
    const struct section *section = open_section(own->thread, time);
    struct frame frames[MAX_FRAMES];
    bool awaits = section && section->is_pause;
    for (int i = frames_expand(inquiry->model->frames, own->stack, frames); i-- > 0;) {
        bool serves = frame_is(&frames[i], "run_forever", NULL) || frame_is(&frames[i], "serve_forever", NULL) ||
                      frame_is(&frames[i], "accept", "socket");
        awaits |= frame_is(&frames[i], NULL, "bdb") || frame_is(&frames[i], NULL, "pdb") ||
                  g_str_equal(frames[i].calls, "input") || (serves && !inquiry->process->progress.batches);
    }
    return awaits || !own->stack;
}

static bool is_in_collective(const struct model *model, uint32_t stack)
{
    struct frame frames[MAX_FRAMES];
    return frames_expand(model->frames, stack, frames) && (frames->tags & (TAG(distributed) | TAG(backward)));
}

/* Under NCCL a rank waits for the others at its next synchronization, and spins. */
static bool spins_for_ranks(const struct inquiry *inquiry, const struct thread_activity *own)
{
    return inquiry->status->rank >= 0 && inquiry->process->has_gpu && own->state == ST_CPU && own->is_one_call &&
           !grew_lately(own, (struct interval){0, inquiry->end}) &&
           (is_in_collective(inquiry->model, own->stack) ||
            stack_device_call(inquiry->model->frames, own->stack, true));
}

/* 0 if it began before all that was read. */
static uint64_t start_of_last_call(const struct thread *thread)
{
    const GArray *glimpses = thread->progress.glimpses;
    return glimpses->len > 1 ? g_array_index(glimpses, struct glimpse, glimpses->len - 1).time.begin : 0;
}

static void judge_step(const struct inquiry *inquiry, const struct thread *thread, uint64_t since,
                       const struct rhythm *steps)
{
    const struct model *model = inquiry->model;
    struct interval unfed = {MIN(MAX(since, inquiry->process->progress.resumed_at), inquiry->end), inquiry->end};
    struct interval lull = time_without_progress(model, thread, unfed, inquiry->status->has_ended);
    struct thread_activity own = own_activity_of(model, thread, length_of(lull) >= HANG_S ? lull : unfed);
    bool spins = spins_for_ranks(inquiry, &own);
    if (spins)
        lull = (struct interval){MAX(start_of_last_call(thread), unfed.begin), unfed.end};
    double limit_s = MAX(DOUBTFUL_HANG_S, limit_by(steps));
    if (awaits_person(inquiry, &own, lull.end))
        return;
    if (length_of(lull) < HANG_S) {
        if (length_of(unfed) >= limit_s)
            begin_finding(inquiry, CONDITION_MOVING, unfed, &own);
        return;
    }
    struct finding *hang =
        begin_finding(inquiry, length_of(lull) >= limit_s ? CONDITION_STUCK : CONDITION_QUIET, lull, &own);
    const struct section *section = open_section(thread, lull.end);
    hang->subject = section ? section->name : NULL;
    hang->hang.in_collective = inquiry->status->rank >= 0 && is_in_collective(model, own.stack);
    hang->hang.for_ranks =
        inquiry->status->rank >= 0 && (hang->hang.in_collective || spins || own.in_native_wait ||
                                       own.state == ST_LOCK || (own.failing.function && !own.retries));
    if (own.state != ST_CPU) {
        struct where waiters = hang->where;
        look_behind(inquiry, hang, &own, lull, false);
        where_append(&hang->where, where_own_place(&waiters));
    }
}

/* The outermost loop of the user's that has not left its line lately. */
static const struct stay *halted_loop(const GArray *stays, uint64_t end)
{
    EACH(struct stay, stay, stays)
        if (stay->frame.origin == ORIGIN_USER && (stay->turns.count >= USUAL_AFTER || stay->frame.asks) &&
            seconds_between(stay->since, end) >= HANG_S)
            return stay;
    return NULL;
}

static int estimated_loader_at(const struct inquiry *inquiry, uint64_t time)
{
    for (guint i = 0; i < inquiry->model->loaders->len; i++) {
        const struct loader *loader = inquiry->model->loaders->pdata[i];
        if (loader->process == inquiry->process &&
            g_array_index(loader->waits, struct wait, loader->waits->len - 1).end > time)
            return (int)i;
    }
    return NO_LOADER;
}

static void judge_plain_loop(const struct inquiry *inquiry)
{
    const struct thread *thread = main_thread(inquiry->process);
    const struct stay *stay = halted_loop(thread->progress.stays, inquiry->end);
    if (!stay) {
        if (!thread->is_fed)
            judge_step(inquiry, thread, inquiry->process->life.begin, &(struct rhythm){0});
        return;
    }
    struct interval lull = {MIN(MAX(stay->since, inquiry->process->progress.resumed_at), inquiry->end), inquiry->end};
    struct thread_activity activity = activity_of(inquiry->model, thread, lull);
    bool has_turned = stay->turns.count >= USUAL_AFTER;
    bool in_loop = has_turned && stay->frame.line >= stay->first_line && stay->frame.line <= stay->last_line;
    bool is_innermost = stay + 1 == (struct stay *)(void *)thread->progress.stays->data + thread->progress.stays->len;
    bool asks = stay->frame.asks || (!is_innermost && frame_is_iterator(&stay[1].frame));
    if (!asks) {
        judge_step(inquiry, thread, stay->since, in_loop ? &stay->turns : &(struct rhythm){0});
        return;
    }
    struct interval unfed = {MAX(lull.begin, LATEST_OF_CHILDREN(inquiry, fetched_at)), lull.end};
    bool launches =
        !in_loop && activity.state == ST_SUBPROCESS && !frames_wait_on_queue(inquiry->model->frames, activity.stack);
    if (launches || activity.runs_model) {
        judge_step(inquiry, thread, stay->since, &(struct rhythm){0}); /* it iterates over no data */
        return;
    }
    if (!is_starved(&activity, unfed, in_loop, in_loop ? limit_by(&stay->turns) : DOUBTFUL_HANG_S))
        return;
    struct finding *hang = begin_finding(inquiry, CONDITION_STARVED, lull, &activity);
    hang->loader = estimated_loader_at(inquiry, stay->since);
    hang->hang.phase = ST_PHASE_NEXT;
    hang->waiter = (struct place){stay->frame.function, stay->frame.file, stay->frame.line, 1, false, true};
    look_behind(inquiry, hang, &activity, lull, true);
}

static const struct thread *training_thread_of(const struct inquiry *inquiry)
{
    const struct thread *thread = main_thread(inquiry->process);
    EACH_POINTER(struct loader, loader, inquiry->model->loaders)
        if (loader->process == inquiry->process && !loader->in_background && !thread->progress.settled_at)
            return loader->thread;
    return thread;
}

void hang_find(const struct model *model, const struct process *process, const GArray *loaders, bool ended_well,
               struct rank_status *into)
{
    const struct progress *progress = &process->progress;
    struct inquiry inquiry = {model, process, loaders, progress->fatal.name ? progress->fatal.time : progress->seen_at,
                              into};
    bool is_waiting = false;
    if (!into->has_ended && process_is_silent(model, process, model->window.end, DOUBTFUL_HANG_S)) {
        struct interval lull = {progress->seen_at, model->window.end};
        begin_finding(&inquiry, CONDITION_STOPPED, lull, &(struct thread_activity){.thread = main_thread(process)})
            ->hang.stopped = true;
    } else if (judge_waits(&inquiry, &is_waiting) || is_waiting || ended_well) {
        return;
    } else if (progress->asked_at) {
        judge_step(&inquiry, training_thread_of(&inquiry), progress->asked_at, &progress->steps);
    } else if (main_thread(process)->progress.stays) {
        judge_plain_loop(&inquiry);
    }
}
