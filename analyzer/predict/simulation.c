/* A discrete-event model of PyTorch's DataLoader. Whoever computes shares the cores equally. */
#include "predict/simulation.h"

#include <math.h>

enum task { IDLE, STARTING, OPENING, FETCHING, AWAITING, RECEIVING, STEPPING, FINISHED };

struct actor {
    enum task task;
    bool computing;
    double until, off; /* `until` is on the work clock while it computes, else on the wall clock */
    double width;
    int batch, last_queued; /* a worker's next and last batch, or -1 */
    uint32_t outstanding;
};

struct stage {
    const struct workload *workload;
    const struct workload_batch *batches;
    struct setting setting;
    struct actor *actors; /* the trainer, then the workers that have data */
    uint32_t workers, turn;
    int count, sent, delivered;
    int *next_queued, *fetched_by; /* by batch; fetched_by is 0 until it is fetched */
    int *arrivals, arrived;
    double now, work, demand; /* the work clock runs as fast as a core that is shared among `demand` */
    double first_delivery, stepped;
};

static void begin(struct stage *stage, struct actor *actor, enum task task, struct effort effort)
{
    actor->task = task;
    actor->computing = effort.cpu > 0;
    actor->off = effort.off + effort.lock;
    actor->until = actor->computing ? stage->work + effort.cpu : stage->now + actor->off;
    stage->demand += actor->computing ? actor->width : 0;
}

static void rest(struct actor *actor, enum task task)
{
    actor->task = task;
    actor->until = INFINITY;
}

static struct effort without(struct effort effort, double share)
{
    return (struct effort){effort.cpu * (1 - share), effort.off * (1 - share), effort.lock * (1 - share)};
}

static struct effort moved_from_step(const struct stage *stage, int batch)
{
    struct effort step = stage->batches[batch].step;
    return (struct effort){.cpu = MIN(stage->workload->relief.step * (step.cpu + step.off), step.cpu)};
}

/* Workers that take turns at a lock deliver as much however many they are. */
static struct effort fetch_effort(const struct stage *stage, int batch)
{
    struct effort effort = without(stage->batches[batch].fetch, stage->workload->relief.fetch);
    effort.cpu += moved_from_step(stage, batch).cpu;
    double before = stage->workload->workers;
    if (stage->workload->lock_bound)
        effort.lock =
            MAX((effort.cpu + effort.off + effort.lock) * stage->workers / before - effort.cpu - effort.off, 0);
    return effort;
}

static void take_next(struct stage *stage, struct actor *worker)
{
    if (worker->batch < 0)
        rest(worker, IDLE);
    else
        begin(stage, worker, FETCHING, fetch_effort(stage, worker->batch));
}

/* In turn. Without in_order, a worker that has its share of the outstanding batches is passed over. */
static void send_indices(struct stage *stage)
{
    if (stage->sent == stage->count)
        return;
    struct actor *worker = NULL;
    uint32_t tried = 0;
    do
        worker = &stage->actors[1 + stage->turn++ % stage->workers];
    while (!stage->setting.in_order && worker->outstanding >= stage->setting.prefetch && ++tried < stage->workers);
    int batch = stage->sent++;
    stage->next_queued[batch] = -1;
    *(worker->batch < 0 ? &worker->batch : &stage->next_queued[worker->last_queued]) = batch;
    worker->last_queued = batch;
    worker->outstanding++;
    if (worker->task == IDLE)
        take_next(stage, worker);
}

/* A batch that turns from awaited to ready, or back, takes what such batches took. */
static struct effort receive_effort(const struct stage *stage, bool awaited)
{
    const struct workload_batch *batch = &stage->batches[stage->delivered];
    struct effort usual = stage->workload->usual_receive[awaited];
    bool as_it_was = batch->awaited == awaited || usual.cpu + usual.off <= 0;
    return without(as_it_was ? batch->receive : usual, stage->workload->relief.receive);
}

static void ask_for_batch(struct stage *stage)
{
    struct actor *trainer = stage->actors;
    bool ready = stage->delivered < stage->arrived && (!stage->setting.in_order || stage->fetched_by[stage->delivered]);
    if (ready)
        begin(stage, trainer, RECEIVING, receive_effort(stage, trainer->task == AWAITING));
    else
        rest(trainer, stage->delivered == stage->count ? FINISHED : AWAITING);
}

static void finish_task(struct stage *stage, struct actor *actor)
{
    if (actor->task == STARTING) {
        for (uint32_t i = 0; i < stage->workers * stage->setting.prefetch; i++)
            send_indices(stage);
        ask_for_batch(stage);
    } else if (actor->task == RECEIVING) {
        int batch = stage->setting.in_order ? stage->delivered : stage->arrivals[stage->delivered];
        stage->actors[stage->fetched_by[batch]].outstanding--;
        stage->first_delivery = stage->delivered ? stage->first_delivery : stage->now;
        send_indices(stage);
        struct effort step = stage->batches[stage->delivered].step;
        step.cpu -= moved_from_step(stage, stage->delivered++).cpu;
        step.cpu *= 1 + stage->workload->more_step_cpu;
        begin(stage, actor, STEPPING, step);
    } else if (actor->task == STEPPING) {
        ask_for_batch(stage);
    } else if (actor->task == OPENING) {
        take_next(stage, actor);
    } else {
        stage->fetched_by[actor->batch] = (int)(actor - stage->actors);
        stage->arrivals[stage->arrived++] = actor->batch;
        actor->batch = stage->next_queued[actor->batch];
        take_next(stage, actor);
        if (stage->actors->task == AWAITING)
            ask_for_batch(stage);
    }
}

static void advance(struct stage *stage)
{
    double slowdown = MAX((stage->demand + stage->workload->others) / stage->workload->cores, 1);
    double soonest = INFINITY;
    struct actor *next = stage->actors;
    for (struct actor *actor = stage->actors; actor <= stage->actors + stage->workers; actor++) {
        double left = actor->computing ? (actor->until - stage->work) * slowdown : actor->until - stage->now;
        next = left < soonest ? actor : next;
        soonest = left < soonest ? left : soonest;
    }
    stage->now += soonest;
    stage->stepped += stage->actors->task == STEPPING ? soonest : 0;
    stage->work += soonest / slowdown;
    if (next->computing) {
        next->computing = false;
        next->until = stage->now + next->off;
        stage->demand -= next->width;
        if (next->off > 0)
            return;
    }
    finish_task(stage, next);
}

struct epoch_time {
    double whole_s, steps_s;
};

static struct epoch_time simulate_epoch(const struct workload *workload, const struct workload_epoch *epoch,
                                        struct setting setting, bool starts_workers)
{
    uint32_t workers = workload->shards ? MIN(workload->shards, setting.workers) : setting.workers;
    g_autofree struct actor *actors = g_new0(struct actor, workers + 1);
    g_autofree int *numbers = g_new0(int, 3 * epoch->count + 1);
    struct stage stage = {.workload = workload,
                          .batches = &g_array_index(workload->batches, struct workload_batch, epoch->first),
                          .setting = setting,
                          .actors = actors,
                          .workers = workers,
                          .count = (int)epoch->count,
                          .next_queued = numbers,
                          .fetched_by = numbers + epoch->count,
                          .arrivals = numbers + 2 * epoch->count};
    double forks = !starts_workers ? 0 : workload->workers ? (double)setting.workers / workload->workers : 1;
    double setups = starts_workers ? (double)setting.workers / workers : 0; /* those without data compute too */
    struct effort opening = without(epoch->opening, workload->relief.opening);
    actors->width = workload->trainer_width;
    begin(
        &stage, actors, STARTING,
        (struct effort){(epoch->start.cpu + workload->fork_s * setting.workers) * forks, epoch->start.off * forks, 0});
    for (struct actor *worker = actors + 1; worker <= actors + workers; worker++) {
        *worker = (struct actor){.width = workload->worker_width, .batch = -1};
        begin(&stage, worker, OPENING,
              (struct effort){opening.cpu + epoch->setup.cpu * MIN(setups, MAX(setups / workload->cores, 1)),
                              opening.off + (starts_workers ? epoch->setup.off : 0), opening.lock});
    }
    while (actors->task != FINISHED)
        advance(&stage);
    double scale = MAX(epoch->scale, 1);
    return (struct epoch_time){stage.first_delivery + (stage.now - stage.first_delivery) * scale,
                               stage.stepped * scale};
}

double simulate_loop(const struct workload *workload, struct setting setting)
{
    double seconds = 0;
    for (guint i = 0; i < workload->epochs->len; i++) {
        const struct workload_epoch *epoch = &g_array_index(workload->epochs, struct workload_epoch, i);
        double end_s = !setting.persistent              ? epoch->end_s
                       : i + 1 == workload->epochs->len ? epoch->end_s / workload->scale
                                                        : 0;
        double running = simulate_epoch(workload, epoch, setting, !setting.persistent).whole_s;
        double starting =
            setting.persistent && !i ? simulate_epoch(workload, epoch, setting, true).whole_s - running : 0;
        seconds += workload->scale * (running + end_s + epoch->after_s) + starting;
    }
    return seconds;
}

double simulate_steps(const struct workload *workload, struct setting setting)
{
    double seconds = 0;
    EACH(struct workload_epoch, epoch, workload->epochs)
        seconds += simulate_epoch(workload, epoch, setting, !setting.persistent).steps_s + epoch->after_s;
    return workload->scale * seconds;
}
