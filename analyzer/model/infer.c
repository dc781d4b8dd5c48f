/* Finds loaders, batches and waits from libc calls alone.
 *
 * A DataLoader's workers write their results to one pipe, each from a feeder thread, and the trainer polls that pipe,
 * reads a 4-byte length and then the message, and takes each tensor's descriptor by recvmsg. The pipe is written under
 * a lock, so the nth message written is the nth read. Each worker answers every task on its own pipe with one message.
 */
#include "model/builder.h"

#define HEADER_BYTES 4

struct message {
    uint64_t time;
    struct process *writer;
    bool control;
};

struct pipe {
    uint64_t inode;
    GArray *messages;
};

static bool is_header(const struct channel_call *call)
{
    return call->type == ST_EVENT_read && call->result == HEADER_BYTES;
}

static void free_pipe(void *pointer)
{
    g_array_unref(((struct pipe *)pointer)->messages);
    g_free(pointer);
}

static int by_time(const void *one, const void *other)
{
    return ORDER(((const struct message *)one)->time, ((const struct message *)other)->time);
}

static GHashTable *find_fed_pipes(const struct model *model)
{
    GHashTable *pipes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_pipe);
    EACH_POINTER(struct process, process, model->processes) {
        if (!process->channel_calls)
            continue;
        EACH(struct channel_call, call, process->channel_calls) {
            if (call->type != ST_EVENT_write || call->tid == process->pid || call->result <= HEADER_BYTES)
                continue;
            struct pipe *pipe = g_hash_table_lookup(pipes, &call->inode);
            if (!pipe) {
                pipe = g_new(struct pipe, 1);
                *pipe = (struct pipe){call->inode, g_array_new(FALSE, FALSE, sizeof(struct message))};
                g_hash_table_insert(pipes, &pipe->inode, pipe);
            }
            g_array_append_val(pipe->messages, ((struct message){call->begin, process, call->control}));
        }
    }
    return pipes;
}

static bool is_fed_by(GHashTable *pipes, uint64_t inode, const struct process *writer)
{
    const struct pipe *pipe = g_hash_table_lookup(pipes, &inode);
    return pipe && g_array_index(pipe->messages, struct message, 0).writer == writer;
}

/* Without probes there are no counters for one fetch, so each gets the states and stacks of the worker's whole life. */
static void infer_works(struct model *model, struct process *worker, const struct process *trainer, GHashTable *pipes,
                        const GArray *messages)
{
    struct thread *thread = worker->threads->pdata[0];
    g_autoptr(GArray) entries = profile_entries(thread->outside);
    g_autoptr(GArray) sightings = g_array_new(FALSE, FALSE, sizeof(struct sighting));
    double parts[PART_COUNT] = {0};
    EACH(struct profile_entry, entry, entries)
        if (entry->state != ST_IDLE)
            g_array_append_val(sightings, ((struct sighting){entry->stack, entry->state, 0, (float)entry->seconds}));
    for (int bin = 0; thread->timeline && bin < TIMELINE_BINS; bin++)
        for (int state = 0; state < ST_IDLE; state++)
            parts[state] += thread->timeline->seconds[bin][state];
    struct work work = {.end = worker->life.end, .index = -1, .phase = ST_PHASE_SETUP};
    work_set_parts(&work, parts);
    work_set_sightings(model, &work, sightings);
    work.begin = worker->life.begin;

    guint next = 0;
    bool working = true;
    EACH(struct channel_call, call, worker->channel_calls) {
        if (call->tid != worker->pid || !is_fed_by(pipes, call->inode, trainer))
            continue;
        if (working && call->type == ST_EVENT_poll && call->begin >= work.begin) {
            work.end = call->begin;
            g_array_append_val(thread->works, work);
            working = false;
        } else if (!working && is_header(call)) {
            while (next < messages->len && g_array_index(messages, struct message, next).writer != worker)
                next++;
            bool answered = next < messages->len;
            work.begin = MAX(call->end, work.end);
            work.phase = answered ? ST_PHASE_FETCH : ST_PHASE_EXIT;
            work.outcome = !answered                                               ? ST_DONE
                           : g_array_index(messages, struct message, next).control ? ST_EXHAUSTED
                                                                                   : ST_BATCH;
            work.index = (int32_t)next++;
            working = true;
        }
    }
    work.end = MAX(work.begin, worker->life.end);
    if (working)
        g_array_append_val(thread->works, work);
    worker->is_worker = true;
}

static void add_wait(struct loader *loader, struct wait wait)
{
    if (wait.begin && wait.end >= wait.begin)
        g_array_append_val(loader->waits, wait);
}

static bool is_among(const GPtrArray *workers, int64_t pid)
{
    EACH_POINTER(struct process, worker, workers)
        if (worker->pid == pid)
            return true;
    return false;
}

static void infer_waits(const struct model *model, struct loader *loader, const struct pipe *pipe,
                        const GPtrArray *workers, uint32_t epoch)
{
    struct wait start = {
        .begin = ((struct process *)workers->pdata[0])->life.begin, .epoch = epoch, .phase = ST_PHASE_ITER};
    struct wait wait = {.epoch = epoch, .phase = ST_PHASE_NEXT};
    struct wait shutdown = {.epoch = epoch, .phase = ST_PHASE_SHUTDOWN};
    guint received = 0;
    bool receiving = false;
    EACH(struct channel_call, call, loader->process->channel_calls) {
        bool on_pipe = call->inode == pipe->inode;
        if (call->tid != loader->thread->tid)
            continue;
        if (call->type == ST_EVENT_fork && is_among(workers, call->result))
            start.begin = MIN(start.begin, call->begin);
        if (call->type == ST_EVENT_poll && receiving) {
            add_wait(loader, wait);
            wait.begin = 0;
            receiving = false;
        }
        if (on_pipe && !start.end) {
            start.end = call->begin;
            if (start.begin >= model->window.begin) /* else the epoch began earlier, and this is any of its waits */
                add_wait(loader, start);
        }
        if (on_pipe && !wait.begin)
            wait.begin = call->begin;
        if (on_pipe && !receiving && is_header(call) && received < pipe->messages->len) {
            const struct message *message = &g_array_index(pipe->messages, struct message, received);
            wait.index = (int32_t)received++;
            wait.peer = message->writer->pid;
            wait.outcome = message->control ? ST_EXHAUSTED : ST_BATCH;
            receiving = true;
        }
        if (on_pipe || (receiving && call->type == ST_EVENT_recvmsg)) {
            wait.end = call->end;
            shutdown.begin = shutdown.end = 0;
        } else if (is_header(call) && !shutdown.end) { /* the polls were for another loader's batch */
            shutdown.begin = 0;
        } else if (start.end && (call->type == ST_EVENT_poll || call->type == ST_EVENT_child_wait)) {
            shutdown.begin = shutdown.begin ? shutdown.begin : call->begin;
            shutdown.end =
                call->type == ST_EVENT_child_wait && is_among(workers, call->result) ? call->end : shutdown.end;
        }
    }
    if (!receiving) {
        wait.outcome = ST_OPEN;
        wait.peer = 0;
    }
    add_wait(loader, wait);
    add_wait(loader, shutdown);
}

static int by_start(const void *one, const void *other)
{
    return ORDER((*(struct process *const *)one)->life.begin, (*(struct process *const *)other)->life.begin);
}

/* The processes that write a pipe, if they are younger than its reader, as workers are and a trainer is not. */
static GPtrArray *writers_of(const struct pipe *pipe, const struct process *reader)
{
    GPtrArray *writers = g_ptr_array_new();
    EACH(struct message, message, pipe->messages)
        if (message->writer->life.begin > reader->life.begin && !message->writer->is_worker &&
            !g_ptr_array_find(writers, message->writer, NULL))
            g_ptr_array_add(writers, message->writer);
    g_ptr_array_sort(writers, by_start);
    return writers;
}

/* Each result pipe is an epoch. Epochs with as many workers are taken for one loader: calls cannot tell more. */
static void infer_epoch(struct model *model, struct process *trainer, int32_t tid, struct pipe *pipe, GHashTable *pipes)
{
    g_autoptr(GPtrArray) workers = writers_of(pipe, trainer);
    if (!workers->len)
        return;
    struct loader *loader = loader_of(model, trainer, workers->len);
    loader->inferred = true;
    loader->thread = thread_of(model, trainer, tid);
    g_array_sort(pipe->messages, by_time);
    infer_waits(model, loader, pipe, workers, loader->identities->len / workers->len);
    for (guint id = 0; id < workers->len; id++) {
        struct process *worker = workers->pdata[id];
        infer_works(model, worker, trainer, pipes, pipe->messages);
        g_array_append_val(
            loader->identities,
            ((struct st_worker){.time = worker->life.begin, .worker = (int32_t)id, .worker_pid = worker->pid}));
    }
}

/* Any child that feeds a queue has a worker's traffic. Where there are frames, they say whether it is PyTorch's. */
static bool may_have_dataloader(const struct model *model)
{
    g_autoptr(GArray) functions = frames_functions(model->frames);
    EACH(struct frame, function, functions)
        if (function->tags & TAG(loader))
            return true;
    return !model->has_python_frames;
}

void infer_loaders(struct model *model)
{
    if (!may_have_dataloader(model))
        return;
    g_autoptr(GHashTable) pipes = find_fed_pipes(model);
    EACH_POINTER(struct process, process, model->processes) {
        g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
        if (!process->channel_calls)
            continue;
        EACH(struct channel_call, call, process->channel_calls) {
            struct pipe *pipe = is_header(call) ? g_hash_table_lookup(pipes, &call->inode) : NULL;
            if (pipe && g_hash_table_add(tried, pipe))
                infer_epoch(model, process, call->tid, pipe, pipes);
        }
    }
}
