/* How each trainer stands at the end of the trace, and what that makes of the job: a hang, a death, or neither. */
#include "ranks/rank_status.h"

#include <signal.h>

static bool asks_for_batches(const struct model *model, const struct process *process)
{
    bool asks = process->progress.loaders->len || process->progress.batches || main_thread(process)->likely_loader;
    EACH_POINTER(struct loader, loader, model->loaders)
        asks |= loader->process == process;
    return asks;
}

/* A launcher may have a rank from its own scheduler. */
static bool starts_rank(const struct model *model, const struct process *process)
{
    EACH_POINTER(struct process, child, model->processes)
        if (child->ppid == process->pid && !child->is_worker && child->rank >= 0 &&
            (child->rank != process->rank || child->world_size != process->world_size ||
             asks_for_batches(model, child)))
            return true;
    return false;
}

/* A child that reads a dataset for its parent is no trainer. Nor is a mere loop beside a loader. */
static bool is_trainer(const struct model *model, const struct process *process, bool any_asks)
{
    const struct process *parent = model_process_at(model, process->ppid, process->life.begin);
    bool is_own_rank = process->rank >= 0 && (!parent || parent->rank != process->rank || !parent->python[0]);
    if (process->is_worker || main_thread(process)->runs_tasks ||
        (parent && parent->progress.asked_at > process->life.begin && !is_own_rank) ||
        (parent && main_thread(parent)->is_fed))
        return false;
    if (asks_for_batches(model, process))
        return true;
    if (process->rank >= 0 && process->world_size > 1) /* it may be the one that the others wait for */
        return process->python[0] && is_own_rank && !starts_rank(model, process);
    return !any_asks && process->python[0] && (!parent || !parent->python[0] || is_own_rank);
}

/* A process's end as its parent saw it. The recorder is the parent of the first. */
static bool find_end(const struct model *model, const struct process *process, struct death_evidence *end)
{
    bool is_command = !model_process_at(model, process->ppid, process->life.begin);
    bool is_over = process->progress.seen_at >= process->life.end; /* else it lived on after the window */
    if (process->reaped) {
        end->status = process->status;
        end->signal = process->signal;
    } else if (is_command) {
        end->status = MAX(model->job_status, 0);
        end->signal = process->exited ? 0 : MAX(-model->job_status, 0);
    }
    return is_over && (process->reaped || process->exited || end->signal);
}

/* A worker's exception is raised again in the trainer, where its own line is lost. */
static const struct thrown *origin_of_exception(const struct model *model, const struct process *trainer,
                                                struct death_evidence *death)
{
    const struct thrown *origin = &trainer->progress.fatal;
    EACH_POINTER(struct loader, loader, model->loaders)
        EACH(struct worker, worker, loader->workers) {
            const struct thread *life = worker_life_at(worker, trainer->progress.failed.time);
            const struct thrown *thrown = life ? &life->process->progress.in_fetch : NULL;
            if (loader->process == trainer && loader->number == trainer->progress.failed.loader && thrown &&
                thrown->name && (death->worker < 0 || thrown->time < origin->time)) {
                origin = thrown;
                death->worker = worker->id;
            }
        }
    return origin;
}

static void add_memory(const struct process *process, struct death_evidence *death)
{
    const struct st_counters *last = &process->progress.counters;
    death->private_kb = last->private_kb + last->tensors_kb;
    for (uint32_t i = 0; i < process->memory_points && !death->earlier_kb; i++)
        if (process->memory[i].batches)
            death->earlier_kb = process->memory[i].private_kb + process->memory[i].tensors_kb;
}

/* Returns whether it was a death, and no ordinary end or interruption. */
static bool describe_death(const struct model *model, const struct process *process, bool trains,
                           struct finding *finding)
{
    const struct progress *progress = &process->progress;
    struct death_evidence *death = &finding->death;
    bool from_loader = process->raised && progress->failed.time > progress->asked_at;
    const char *exception = progress->fatal.name           ? progress->fatal.name
                            : from_loader && death->status ? process->raised
                                                           : NULL;
    death->batches = progress->batches;
    death->at_s = seconds_between(model->time.begin, progress->fatal.name ? progress->fatal.time : progress->seen_at);
    add_memory(process, death);
    if (!exception) {
        finding->where = where_of_stack(model, main_thread(process)->last_stack);
        return death->signal == SIGKILL || signal_is_crash(death->signal);
    }
    const struct thrown *origin = from_loader ? origin_of_exception(model, process, death) : &progress->fatal;
    finding->subject = origin->name ? origin->name : exception;
    death->from_loader = from_loader;
    if (origin->name && origin->function[0])
        where_append(&finding->where, &(struct place){origin->function, origin->file, origin->line, 1, false, true});
    return trains && !g_str_equal(exception, "KeyboardInterrupt");
}

static void count_batches(const struct progress *progress, struct rank_status *status)
{
    uint64_t known = 0;
    EACH(struct loader_progress, loader, progress->loaders) {
        known += loader->batches;
        status->ran_out = loader->batches > status->batches ? loader->ran_out : status->ran_out;
        status->batches = MAX(status->batches, loader->batches);
    }
    if (known < progress->batches) /* the earlier ones are not in what was read, so all loaders count as one */
        status->batches = progress->batches;
}

static struct rank_status status_of(const struct model *model, const struct process *process, const GArray *loaders)
{
    struct rank_status status = {
        .rank = process->world_size == 1 ? -1 : process->rank, .pid = process->pid, .world_size = process->world_size};
    struct finding death = {.cause = CAUSE_trainer_died,
                            .loader = NO_LOADER,
                            .death = {.pid = process->pid, .worker = -1, .rank = status.rank}};
    status.has_ended = find_end(model, process, &death.death) || process->progress.fatal.name;
    bool ended_well = status.has_ended && !death.death.signal && !death.death.status && !process->progress.fatal.name;
    count_batches(&process->progress, &status);
    hang_find(model, process, loaders, ended_well, &status);
    if (!status.has_ended || status.condition >= CONDITION_STUCK)
        return status;
    if (describe_death(model, process, asks_for_batches(model, process), &death)) {
        status.condition = CONDITION_DIED;
        status.since_unix_s = (double)((int64_t)model->time.begin + model->unix_offset_ns) / 1e9 + death.death.at_s;
        status.finding = death;
    } else if (status.condition == CONDITION_MOVING) {
        status.condition = CONDITION_ENDED;
        if (death.subject && !g_str_equal(death.subject, "KeyboardInterrupt")) /* of a process that had no loader */
            status.finding = death;
    }
    return status;
}

void rank_statuses_find(const struct model *model, const GArray *loaders, GArray *statuses)
{
    bool any_asks = false;
    EACH_POINTER(struct process, process, model->processes)
        any_asks |= asks_for_batches(model, process);
    EACH_POINTER(struct process, process, model->processes)
        if (process->progress.seen_at >= model->window.begin || (!process->exited && !process->reaped))
            if (is_trainer(model, process, any_asks)) {
                struct rank_status status = status_of(model, process, loaders);
                g_array_append_val(statuses, status);
            }
}

static bool is_at_same_line(const struct rank_status *one, const struct rank_status *other)
{
    const struct place *first = where_telling_place(&one->finding.where);
    const struct place *second = where_telling_place(&other->finding.where);
    return first && second ? first->file == second->file && first->line == second->line : first == second;
}

static bool are_alike(const struct rank_status *one, const struct rank_status *other)
{
    bool both_blocked = (one->condition == CONDITION_QUIET || one->condition == CONDITION_STUCK) &&
                        (other->condition == CONDITION_QUIET || other->condition == CONDITION_STUCK);
    return (both_blocked || one->condition == other->condition) && one->batches == other->batches &&
           one->ran_out == other->ran_out && is_at_same_line(one, other);
}

static int count_alike(const GArray *statuses, const struct rank_status *one)
{
    int count = 0;
    EACH(struct rank_status, other, statuses)
        count += are_alike(one, other);
    return count;
}

static void clear_group(void *group)
{
    g_array_unref(((struct rank_group *)group)->ranks);
}

static int by_size(const void *one, const void *other)
{
    const GArray *first = ((const struct rank_group *)one)->ranks;
    const GArray *second = ((const struct rank_group *)other)->ranks;
    return first->len != second->len ? ORDER(first->len, second->len) : by_int32(first->data, second->data);
}

GArray *rank_groups_of(const struct diagnosis *diagnosis)
{
    GArray *groups = ARRAY_OF(struct rank_group);
    g_array_set_clear_func(groups, clear_group);
    EACH(struct rank_status, status, diagnosis->statuses) {
        guint at = 0;
        if (status->rank < 0)
            continue;
        while (at < groups->len && !are_alike(g_array_index(groups, struct rank_group, at).status, status))
            at++;
        if (at == groups->len)
            g_array_append_val(groups, ((struct rank_group){status, ARRAY_OF(int32_t)}));
        g_array_append_val(g_array_index(groups, struct rank_group, at).ranks, status->rank);
    }
    EACH(struct rank_group, group, groups)
        g_array_sort(group->ranks, by_int32);
    g_array_sort(groups, by_size);
    return groups;
}

static bool sees_all_ranks(const GArray *statuses, const struct rank_status *status)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    EACH(struct rank_status, other, statuses)
        if (other->rank >= 0)
            g_hash_table_add(ranks, GINT_TO_POINTER(other->rank));
    return (int32_t)g_hash_table_size(ranks) >= status->world_size;
}

/* Ranks wait for each other for as long as one of them is at work, as in an evaluation that it does alone. Ranks that
 * all spin at one line may as well be waiting for their devices. */
static bool is_hung(const GArray *statuses, const struct rank_status *status)
{
    if (status->condition != CONDITION_STUCK)
        return status->condition == CONDITION_STARVED || status->condition == CONDITION_STOPPED;
    EACH(struct rank_status, other, statuses)
        if (status->rank >= 0 && other->rank >= 0 && other->condition == CONDITION_MOVING)
            return false;
    bool spins = status->finding.hang.for_ranks && status->finding.hang.state == ST_CPU;
    return !status->waits_for_unseen_rank && !(spins && count_alike(statuses, status) == (int)statuses->len);
}

/* One of several trainers that a job runs, as in a sweep, where the job did not fail with it. */
static bool is_failed_trial(const struct diagnosis *diagnosis, const struct rank_status *status)
{
    bool others_went_well = false;
    EACH(struct rank_status, other, diagnosis->statuses)
        others_went_well |= other->batches && other->condition <= CONDITION_ENDED;
    return status->condition == CONDITION_DIED && status->rank < 0 && !diagnosis->job_status && others_went_well;
}

/* Of ranks that are all stuck in their steps, the one that is elsewhere than the rest is what they wait for. */
static bool explains_more(const GArray *statuses, const struct rank_status *one, const struct rank_status *other)
{
    if (one->condition != other->condition)
        return one->condition > other->condition;
    if (one->condition != CONDITION_STUCK || one->rank < 0)
        return one->since_unix_s < other->since_unix_s;
    if (one->ran_out != other->ran_out && one->batches != other->batches)
        return other->ran_out;
    if (!are_alike(one, other) && count_alike(statuses, one) != count_alike(statuses, other))
        return count_alike(statuses, one) < count_alike(statuses, other);
    if (one->finding.hang.in_collective != other->finding.hang.in_collective)
        return other->finding.hang.in_collective;
    return one->batches != other->batches ? one->batches < other->batches : one->rank < other->rank;
}

static bool has_failure(const GArray *findings)
{
    EACH(struct finding, finding, findings)
        if (cause_kind(finding->cause) == KIND_FAILURE)
            return true;
    return false;
}

static void add_hang(struct diagnosis *diagnosis, struct finding hang)
{
    struct loader_diagnosis *loader = (struct loader_diagnosis *)diagnosis_loader(diagnosis, hang.loader);
    if ((hang.loader != NO_LOADER && !loader) || (loader && has_failure(loader->findings)))
        return;
    EACH(struct rank_status, other, diagnosis->statuses) {
        hang.hang.ranks += hang.hang.rank >= 0 && other->rank >= 0;
        hang.hang.waiting_ranks += hang.hang.rank >= 0 && other->rank >= 0 && other->rank != hang.hang.rank &&
                                   (other->condition == CONDITION_QUIET || other->condition == CONDITION_STUCK);
    }
    g_array_prepend_val(loader ? loader->findings : diagnosis->findings, hang);
}

void rank_statuses_judge(struct diagnosis *diagnosis)
{
    const GArray *statuses = diagnosis->statuses;
    const struct rank_status *hung = NULL;
    const struct rank_status *dead = NULL;
    EACH(struct rank_status, status, statuses) {
        status->is_failed_trial = is_failed_trial(diagnosis, status);
        status->waits_for_unseen_rank =
            status->condition == CONDITION_STUCK && status->finding.hang.for_ranks && !sees_all_ranks(statuses, status);
        if (status->condition == CONDITION_DIED && !status->is_failed_trial &&
            (!dead || status->since_unix_s < dead->since_unix_s))
            dead = status;
        if (is_hung(statuses, status) && (!hung || explains_more(statuses, status, hung)))
            hung = status;
    }
    if (hung && (!dead || hung->since_unix_s + HANG_S <= dead->since_unix_s))
        add_hang(diagnosis, hung->finding);
    else if (dead)
        g_array_append_val(diagnosis->findings, dead->finding);
}
