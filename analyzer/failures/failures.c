/* What goes wrong in a loader: a dead worker, a full /dev/shm or descriptor table, calls that keep failing. */
#include "failures/failures.h"
#include "failures/thread_activity.h"

#include <signal.h>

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
                            .where = where_of_stack(model, life->last_state == ST_IDLE ? 0 : life->last_stack),
                            .death = {.worker = worker->id,
                                      .pid = process->pid,
                                      .signal = process->signal,
                                      .status = process->status,
                                      .last_act = last_act_of(last),
                                      .batch = last ? last->index : -1,
                                      .private_kb = process->counters.private_kb,
                                      .at_s = seconds_between(model->time.begin, process->life.end)}};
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
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            if (!explained && is_main_thread(life) &&
                (has_died(life->process) || was_terminated_early(loader, life->process)))
                add_death(attribution->model, worker, life, findings);
}
