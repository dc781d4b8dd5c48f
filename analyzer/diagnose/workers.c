/* Workers as rows: those of a loader, those of a process pool, and the threads of a program without Python. */
#include "diagnose/summary.h"

#define TIMELINE_WIDTH 32
#define IDLE_THREAD_NS 20000000

static json_t *timeline_json(double (*bins)[STATE_COUNT])
{
    json_t *timeline = json_array();
    for (int bin = 0; bin < TIMELINE_WIDTH; bin++) {
        int most = 0;
        for (int state = 1; state < STATE_COUNT; state++)
            most = bins[bin][state] > bins[bin][most] ? state : most;
        json_array_append_new(timeline, json_string(bins[bin][most] > 0 ? state_names[most] : ""));
    }
    return timeline;
}

static double bytes_of(const struct thread *thread)
{
    return (double)thread->totals.storage_bytes + (double)thread->totals.network_bytes;
}

static double bytes_of_life(const struct thread *life)
{
    double bytes = 0;
    EACH_POINTER(struct thread, thread, life->process->threads)
        bytes += thread == life || is_main_thread(life) ? bytes_of(thread) : 0;
    return bytes;
}

json_t *workers_of(const struct model *model, const GArray *workers, struct interval range)
{
    json_t *rows = json_array();
    EACH(struct worker, worker, workers) {
        double states[STATE_COUNT] = {0};
        double bins[TIMELINE_WIDTH][STATE_COUNT] = {0};
        double wall = 0;
        double bytes = worker->thread ? bytes_of(worker->thread) : 0;
        json_t *named = json_object();
        worker_states(model, worker, states, range, bins, TIMELINE_WIDTH);
        for (int state = 1; state <= STATE_COUNT; state++) { /* `unknown` last */
            json_object_set_new(named, state_names[state % STATE_COUNT],
                                json_figure(MAX(states[state % STATE_COUNT], 0)));
            wall += states[state % STATE_COUNT];
        }
        for (guint i = 0; worker->lives && i < worker->lives->len; i++)
            bytes += bytes_of_life(worker->lives->pdata[i]);
        json_array_append_new(rows, json_pack("{si sI so so so so}", "id", worker->id, "batches",
                                              (json_int_t)worker->batches, "wall_s", json_figure(wall), "states", named,
                                              "bytes_read", json_figure(bytes), "timeline", timeline_json(bins)));
    }
    return rows;
}

static json_t *pool_json(const struct model *model, const char *kind, int32_t parent, const GArray *workers)
{
    struct interval range = {UINT64_MAX, 0};
    profile *stacks = NULL;
    EACH(struct worker, worker, workers) {
        g_autoptr(GArray) entries = profile_entries(worker->thread->outside);
        EACH(struct profile_entry, entry, entries)
            if (entry->state != ST_IDLE)
                profile_add(&stacks, entry->stack, entry->state, entry->seconds);
        range =
            (struct interval){MIN(range.begin, worker->thread->life.begin), MAX(range.end, worker->thread->life.end)};
    }
    json_t *pool = json_pack("{ss si so so so}", "kind", kind, "pid", parent, "wall_s",
                             json_figure(seconds_between(range.begin, range.end)), "workers",
                             workers_of(model, workers, range), "where", where_in(model, stacks));
    profile_clear(&stacks);
    return pool;
}

static void enlist(GArray *workers, struct thread *thread)
{
    g_array_append_val(workers, ((struct worker){.id = (int32_t)workers->len, .thread = thread}));
}

/* Children of one parent that run tasks and whose lives overlap are one pool. */
static void add_process_pools(const struct model *model, json_t *pools)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    EACH_POINTER(struct process, process, model->processes)
        if (!process->is_worker && ((struct thread *)process->threads->pdata[0])->runs_tasks &&
            !((struct thread *)process->threads->pdata[0])->has_spans)
            g_ptr_array_add(left, process);
    while (left->len) {
        const struct process *first = left->pdata[0];
        g_autoptr(GArray) workers = g_array_new(FALSE, FALSE, sizeof(struct worker));
        for (guint i = 0; i < left->len;) {
            const struct process *process = left->pdata[i];
            if (process == first || (process->ppid == first->ppid && process->life.begin < first->life.end))
                enlist(workers, ((struct process *)g_ptr_array_remove_index(left, i))->threads->pdata[0]);
            else
                i++;
        }
        json_array_append_new(pools, pool_json(model, "processes", first->ppid, workers));
    }
}

json_t *pools_of(const struct model *model)
{
    json_t *pools = json_array();
    add_process_pools(model, pools);
    EACH_POINTER(struct process, process, model->processes) {
        g_autoptr(GArray) workers = g_array_new(FALSE, FALSE, sizeof(struct worker));
        bool marked = false;
        EACH_POINTER(struct thread, thread, process->threads) {
            marked |= thread->has_spans;
            if (thread->timeline && (thread->totals.cpu_ns > IDLE_THREAD_NS || thread->totals.call_ns > IDLE_THREAD_NS))
                enlist(workers, thread);
        }
        if (!process->python[0] && !marked && workers->len > 1)
            json_array_append_new(pools, pool_json(model, "threads", process->pid, workers));
    }
    return pools;
}
