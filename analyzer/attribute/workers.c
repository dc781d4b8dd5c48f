/* Workers as rows: those of a loader, those of a process pool, and the threads of a program without Python. */
#include "attribute/describe.h"

static int8_t largest_state(const double seconds[STATE_COUNT])
{
    int most = 0;
    for (int state = 1; state < STATE_COUNT; state++)
        most = seconds[state] > seconds[most] ? state : most;
    return (int8_t)(seconds[most] > 0 ? most : NO_STATE);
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

static struct worker_row row_of(const struct model *model, const struct worker *worker, struct interval range)
{
    struct worker_row row = {.id = worker->id, .batches = worker->batches};
    double bins[TIMELINE_WIDTH][STATE_COUNT] = {0};
    worker_states(model, worker, row.states, range, bins, TIMELINE_WIDTH);
    for (int bin = 0; bin < TIMELINE_WIDTH; bin++)
        row.timeline[bin] = largest_state(bins[bin]);
    for (int state = 0; state < STATE_COUNT; state++) {
        row.wall_s += row.states[state];
        row.states[state] = rounded(MAX(row.states[state], 0));
    }
    row.wall_s = rounded(row.wall_s);
    row.bytes_read = worker->thread ? bytes_of(worker->thread) : 0;
    for (guint i = 0; worker->lives && i < worker->lives->len; i++)
        row.bytes_read += bytes_of_life(worker->lives->pdata[i]);
    return row;
}

GArray *workers_of(const struct model *model, const GArray *workers, struct interval range)
{
    GArray *rows = ARRAY_OF(struct worker_row);
    EACH(struct worker, worker, workers) {
        struct worker_row row = row_of(model, worker, range);
        g_array_append_val(rows, row);
    }
    return rows;
}

static void add_pool(GArray *pools, const struct model *model, bool of_threads, int32_t parent, const GArray *workers)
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
    struct pool pool = {of_threads, parent, rounded(seconds_between(range.begin, range.end)),
                        workers_of(model, workers, range), where_in(model, stacks)};
    g_array_append_val(pools, pool);
    profile_clear(&stacks);
}

static void enlist(GArray *workers, struct thread *thread)
{
    g_array_append_val(workers, ((struct worker){.id = (int32_t)workers->len, .thread = thread}));
}

/* Children of one parent that run tasks and whose lives overlap are one pool. */
static void add_process_pools(const struct model *model, GArray *pools)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    EACH_POINTER(struct process, process, model->processes)
        if (!process->is_worker && main_thread(process)->runs_tasks && !main_thread(process)->has_spans)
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
        add_pool(pools, model, false, first->ppid, workers);
    }
}

void pools_find(const struct model *model, GArray *pools)
{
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
            add_pool(pools, model, true, process->pid, workers);
    }
}
