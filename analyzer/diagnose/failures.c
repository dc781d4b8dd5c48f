/* What ends a job or stops it: a dead worker, a hang, a full /dev/shm or descriptor table. And growing memory. */
#include "diagnose/rules.h"

#include <signal.h>

#define FEWEST_MEMORY_POINTS 4 /* the ends of three thirds */

static const struct wait *last_wait_with(const struct loader *loader, enum st_outcome outcome)
{
    for (guint i = loader->waits->len; i-- > 0;)
        if (g_array_index(loader->waits, struct wait, i).outcome == outcome)
            return &g_array_index(loader->waits, struct wait, i);
    return NULL;
}

static bool has_died(const struct process *process)
{
    return process->reaped && (process->status || (process->signal && process->signal != SIGTERM));
}

/* PyTorch ends a worker that outstays a shutdown with SIGTERM; any other SIGTERM came from outside. */
static bool was_terminated_early(const struct loader *loader, const struct process *process)
{
    if (!process->reaped || process->signal != SIGTERM)
        return false;
    EACH(struct wait, wait, loader->waits)
        if (wait->phase == ST_PHASE_SHUTDOWN && wait->begin >= process->life.begin && wait->begin <= process->reaped_at)
            return false;
    return last_wait_with(loader, ST_ERROR) != NULL;
}

static enum last_act last_act_of(const struct work *last)
{
    if (!last)
        return LAST_ACT_UNKNOWN;
    if (last->phase == ST_PHASE_FETCH)
        return last->outcome == ST_OPEN ? LAST_ACT_IN_BATCH : LAST_ACT_AFTER_BATCH;
    return last->phase == ST_PHASE_EXIT ? LAST_ACT_ENDING : LAST_ACT_STARTING;
}

static void add_death(const struct model *model, const struct worker *worker, const struct thread *life,
                      GArray *findings)
{
    const struct process *process = life->process;
    const struct work *last = life->works->len ? &g_array_index(life->works, struct work, life->works->len - 1) : NULL;
    struct finding death = {.cause = CAUSE_worker_died,
                            .where = where_of_stack(model, life->last_stack),
                            .death = {.worker = worker->id,
                                      .pid = process->pid,
                                      .signal = process->signal,
                                      .status = process->status,
                                      .last_act = last_act_of(last),
                                      .batch = last ? last->index : -1,
                                      .private_kb = process->counters.private_kb}};
    g_array_append_val(findings, death);
}

static bool ran_out_of_shm(const struct process *process)
{
    const struct resource *shm = &process->shm;
    return shm->seen && (shm->refused || (process->signal == SIGBUS && shm->used >= shm->limit / 10 * SHM_FULL_TENTHS));
}

static bool ran_out_of_descriptors(const struct process *process)
{
    const struct resource *table = &process->descriptors;
    return table->seen && (table->refused || table->used + SPARE_DESCRIPTORS >= table->limit);
}

static bool add_exhaustion(const struct attribution *attribution, const struct process *process, GArray *findings)
{
    bool of_shm = ran_out_of_shm(process);
    if (!of_shm && !ran_out_of_descriptors(process))
        return false;
    const struct resource *resource = of_shm ? &process->shm : &process->descriptors;
    struct finding exhaustion = {.cause = of_shm ? CAUSE_shm_full : CAUSE_fd_limit,
                                 .where = where_of_stack(attribution->model, main_thread(process)->last_stack),
                                 .subject = resource->holders,
                                 .exhaustion = {.pid = process->pid,
                                                .in_trainer = process == attribution->loader->process,
                                                .by_shared_tensors = resource->held_by_tensors,
                                                .limit = resource->limit,
                                                .used = resource->used}};
    g_array_append_val(findings, exhaustion);
    return true;
}

static bool is_stuck(const struct attribution *attribution, const struct wait *wait, const struct thread *life)
{
    const struct thread *thread = life ? life : attribution->loader->thread;
    const struct st_sample *last = &thread->last_sample;
    const struct load *load = &attribution->load;
    bool has_history = attribution->loader->batches >= USUAL_AFTER;
    double usual = HANG_FETCHES * MAX(load->median_fetch_s, load->mean_fetch_s);
    bool plain = last->state == ST_LOCK || last->phase == ST_PHASE_IDLE || (has_history && last->state != ST_CPU);
    double limit = MAX(plain ? HANG_S : DOUBTFUL_HANG_S, MAX(usual, HANG_LONGEST * load->longest_fetch_s));
    double still = last->state == ST_CPU && has_history ? limit : seconds_between(thread->still_since, last->time);
    return seconds_between(wait->begin, wait->end) >= limit && still >= limit && (last->state != ST_CPU || has_history);
}

static void add_hang(const struct attribution *attribution, const struct wait *wait, bool timed_out, GArray *findings)
{
    const struct model *model = attribution->model;
    struct thread *life = model_worker_at(model, wait->peer, wait->end);
    if (!timed_out && !is_stuck(attribution, wait, life))
        return;
    const struct thread *thread = life ? life : attribution->loader->thread;
    enum st_state state = thread->last_sample.state;
    uint32_t stack = thread->last_stack;
    struct thread *maker = NULL;
    const struct work *fetch = wait_fetch(model, wait, &maker);
    if (timed_out && fetch && fetch->sightings) { /* the worker may have moved on since */
        const struct sighting *sighting =
            &g_array_index(model->sightings, struct sighting, fetch->first_sighting + fetch->sightings / 2);
        stack = sighting->stack;
        state = sighting->state;
    }
    bool without_task = !fetch && thread->last_sample.phase == ST_PHASE_IDLE;
    struct finding hang = {
        .cause = CAUSE_hang,
        .seconds = rounded(seconds_between(wait->begin, wait->end)),
        .where = where_of_stack(model, without_task ? 0 : stack),
        .hang = {.timed_out = timed_out,
                 .from_s = seconds_between(model->time.begin, wait->begin),
                 .phase = wait->phase,
                 .batch = wait->index,
                 .worker = loader_worker_id(attribution->loader, life),
                 .tid = life ? life->tid : 0,
                 .state = without_task ? ST_IDLE : state,
                 .without_task = without_task,
                 .forked = life && g_str_equal(attribution->loader->options.start_method, "fork")},
    };
    g_array_append_val(findings, hang);
}

/* Memory that grew, and was still growing in the last third of the worker's life. */
static double growth_of(const struct process *process)
{
    uint32_t count = process->memory_points;
    if (count < FEWEST_MEMORY_POINTS)
        return 0;
    uint32_t early = (count - 1) / 3;
    uint32_t later = (count - 1) * 2 / 3;
    double first = (double)process->memory[0].private_kb;
    double third = (double)process->memory[early].private_kb;
    double late = (double)process->memory[later].private_kb;
    double last = (double)process->counters.private_kb;
    double growth = last - first;
    return growth >= GROWTH_KB && last - late >= STEADY_GROWTH * growth && late - third >= STEADY_GROWTH * growth
               ? growth * 1024
               : 0;
}

static void add_growth(const struct attribution *attribution, GArray *findings)
{
    const struct process *worst = NULL;
    EACH(struct worker, worker, attribution->loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            if (is_main_thread(life) && growth_of(life->process) > (worst ? growth_of(worst) : 0))
                worst = life->process;
    if (!worst)
        return;
    struct finding growth = {.cause = CAUSE_memory_growth,
                             .growth = {.worker = loader_worker_id(attribution->loader, main_thread(worst)),
                                        .grown_bytes = growth_of(worst),
                                        .bytes = (double)worst->counters.private_kb * 1024,
                                        .over_s = seconds_between(worst->memory[0].time, worst->counters.time)}};
    g_array_append_val(findings, growth);
}

void failures_find(const struct attribution *attribution, GArray *findings)
{
    const struct loader *loader = attribution->loader;
    const struct wait *failed = last_wait_with(loader, ST_ERROR);
    const struct wait *open = last_wait_with(loader, ST_OPEN);
    bool hurt = failed || open || attribution->model->job_status;
    bool explained = hurt && add_exhaustion(attribution, loader->process, findings);
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            if (!explained && is_main_thread(life) && (hurt || has_died(life->process)))
                explained = add_exhaustion(attribution, life->process, findings);
    guint before = findings->len;
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            if (!explained && is_main_thread(life) &&
                (has_died(life->process) || was_terminated_early(loader, life->process)))
                add_death(attribution->model, worker, life, findings);
    explained |= findings->len > before;
    bool timed_out = failed && loader->process->timed_out;
    if (!explained && (timed_out || open || failed))
        add_hang(attribution, timed_out || !open ? failed : open, timed_out, findings);
    add_growth(attribution, findings);
}
