/* Loaders that are known from libc calls alone.
 *
 * An epoch, in milliseconds from its start: the trainer forks from 5 to 10 and first polls at 20. The worker sets up
 * until 30, and then answers five tasks, one every 40. Each step takes 10, and the worker is reaped from 240 to 260.
 * So the loop waits 15 + 10 for the start, 40 + 4 * 30 for the fetches, and 20 for the end.
 */
#include "cases.h"

enum { FORK_MS = 5, BIRTH_MS = 10, FIRST_POLL_MS = 20, READY_MS = 30, FETCH_MS = 40, STEP_MS = 10, REAP_MS = 20 };
enum { TASKS = 5, EPOCH_MS = 300, HEADER_BYTES = 4, MESSAGE_BYTES = 100, FEEDER = 100 /* added to a pid */ };

/* How an epoch departs from a DataLoader's usual one. */
struct epoch {
    int number;
    bool ends_late, ends_with_control, without_feeder, with_long_header, with_older_writer, without_pytorch;
};

#define OTHER_PIPE 99

/* A thread's end of a pipe. */
struct end {
    int32_t pid, tid;
    uint64_t inode;
};

static void add_call(struct stream *stream, enum st_event_type type, struct end end, uint64_t begin, uint64_t length,
                     int64_t result, bool control)
{
    struct st_call_event call = {.pid = end.pid,
                                 .tid = end.tid,
                                 .time = begin + length,
                                 .function = "",
                                 .target = "",
                                 .duration_ns = length,
                                 .kind = end.inode ? ST_FD_PIPE : ST_FD_NONE,
                                 .inode = end.inode,
                                 .result = result,
                                 .control = control};
    g_array_append_val(stream->events, ((struct typed_event){type, {.call_event = call}}));
}

static void receive(struct stream *stream, struct end end, uint64_t from, uint64_t until, int header_bytes)
{
    add_call(stream, ST_EVENT_poll, end, from, until - from, 1, false);
    add_call(stream, ST_EVENT_read, end, until, 0, header_bytes, false);
    add_call(stream, ST_EVENT_read, end, until, 0, MESSAGE_BYTES, false);
}

static void add_epoch(struct stream *stream, struct epoch epoch)
{
    static const struct span in_worker =
        SPAN(ST_STORAGE, FETCH_MS, "load@job.py < fetch@/site-packages/torch/utils/data/_utils/fetch.py");
    static const struct span by_hand = SPAN(ST_STORAGE, FETCH_MS, "load@job.py");
    struct span fetch = epoch.without_pytorch ? by_hand : in_worker;
    int32_t worker = WORKER(epoch.number);
    uint64_t tasks = 2 * epoch.number + 1;
    uint64_t results = tasks + 1;
    struct end task_writer = {TRAINER, TRAINER + FEEDER, tasks};
    struct end task_reader = {worker, worker, tasks};
    struct end result_writer = {worker, epoch.without_feeder ? worker : worker + FEEDER, results};
    struct end result_reader = {TRAINER, TRAINER, results};
    uint64_t start = AT(epoch.number * EPOCH_MS);
    uint64_t wanted = start + FIRST_POLL_MS * MS;
    uint64_t ready = start + READY_MS * MS;
    if (!epoch.number)
        stream_add_process(stream, TRAINER, start);
    ADD(stream, fork, fork, .pid = TRAINER, .tid = TRAINER, .time = start + BIRTH_MS * MS, .child = worker,
        .duration_ns = (BIRTH_MS - FORK_MS) * MS);
    stream_add_process(stream, worker, epoch.with_older_writer ? start - MS : start + BIRTH_MS * MS);
    for (int task = 1; task <= TASKS; task++) {
        if (!epoch.with_older_writer) /* with tasks, the two would only swap roles */
            add_call(stream, ST_EVENT_write, task_writer, ready, 0, MESSAGE_BYTES, false);
        receive(stream, task_reader, ready, ready, HEADER_BYTES);
        ready = stream_add_samples(stream, worker, worker, ready, &fetch);
        add_call(stream, ST_EVENT_write, result_writer, ready, 0, MESSAGE_BYTES,
                 epoch.ends_with_control && task == TASKS);
        receive(stream, result_reader, wanted, ready, epoch.with_long_header ? 2 * HEADER_BYTES : HEADER_BYTES);
        wanted = ready + STEP_MS * MS;
    }
    add_call(stream, ST_EVENT_poll, task_reader, ready, STEP_MS * MS, 1, false);
    if (epoch.ends_late) {
        receive(stream, (struct end){TRAINER, TRAINER, OTHER_PIPE}, wanted, wanted + 100 * MS, HEADER_BYTES);
        wanted += 100 * MS;
    }
    add_call(stream, ST_EVENT_child_wait, (struct end){TRAINER, TRAINER, 0}, wanted, REAP_MS * MS, worker, false);
}

static void add_one_epoch(struct stream *stream)
{
    add_epoch(stream, (struct epoch){0});
}

static void add_kept_iterator(struct stream *stream)
{
    add_epoch(stream, (struct epoch){.ends_late = true});
}

static void add_two_epochs(struct stream *stream)
{
    add_epoch(stream, (struct epoch){.number = 0});
    add_epoch(stream, (struct epoch){.number = 1});
}

static void add_exhausted_stream(struct stream *stream)
{
    add_epoch(stream, (struct epoch){.ends_with_control = true});
}

static void add_pipe_without_feeder(struct stream *stream)
{
    add_epoch(stream, (struct epoch){.without_feeder = true});
}

static void add_other_protocol(struct stream *stream)
{
    add_epoch(stream, (struct epoch){.with_long_header = true});
}

static void add_older_writer(struct stream *stream)
{
    add_epoch(stream, (struct epoch){.with_older_writer = true});
}

static void add_queue_by_hand(struct stream *stream)
{
    add_epoch(stream, (struct epoch){.without_pytorch = true});
}

/* clang-format off */
#define NOTHING_INFERRED \
    .verdict = CAUSE_unknown, .figures = {FIGURE(loaders, 0)}

static const struct rule_case cases[] = {
    {FIRES(storage, "one epoch"), .add_events = add_one_epoch,
     .verdict = CAUSE_storage, .waited_ms = {[CAUSE_worker_startup] = 25, [CAUSE_storage] = 160, [CAUSE_teardown] = 20},
     .figures = {FIGURE(loaders, 1), FIGURE(loader.inferred, true), FIGURE(loader.described, false),
                 FIGURE(loader.pid, TRAINER), FIGURE(loader.options.num_workers, 1), FIGURE(loader.batches, 5),
                 FIGURE(loader.epochs, 1), FIGURE(loader.loop_s, 0.255), FIGURE(loader.load.median_fetch_s, 0.04),
                 FIGURE(job.layers.probes, false), TEXT(finding.where.places[0].function, "load")}},
    {FIRES(storage, "two result pipes are two epochs of one loader"), .add_events = add_two_epochs,
     .verdict = CAUSE_storage, .waited_ms = {[CAUSE_worker_startup] = 50, [CAUSE_storage] = 320, [CAUSE_teardown] = 40},
     .figures = {FIGURE(loaders, 1), FIGURE(loader.epochs, 2), FIGURE(loader.batches, 10),
                 FIGURE(loader.loop_s, 0.51)}},
    {FIRES(teardown, "not the waits for another loader's batches before it"), .add_events = add_kept_iterator,
     .verdict = CAUSE_storage, .waited_ms = {[CAUSE_worker_startup] = 25, [CAUSE_storage] = 160, [CAUSE_teardown] = 20}},
    {FIRES(teardown, "a control message is no batch"), .add_events = add_exhausted_stream,
     .verdict = CAUSE_storage, .waited_ms = {[CAUSE_worker_startup] = 25, [CAUSE_storage] = 130, [CAUSE_teardown] = 50},
     .figures = {FIGURE(loader.batches, 4)}},
    {FIRES(unknown, "without samples, the fetches have no state"), .add_events = add_one_epoch,
     .lost[ST_EVENT_sample] = true,
     .verdict = CAUSE_unknown,
     .waited_ms = {[CAUSE_worker_startup] = 25, [CAUSE_unknown] = 160, [CAUSE_teardown] = 20}},
    {NEAR_MISS(storage, "a main thread writes the pipe"), .add_events = add_pipe_without_feeder, NOTHING_INFERRED},
    {NEAR_MISS(storage, "messages have another header"), .add_events = add_other_protocol, NOTHING_INFERRED},
    {NEAR_MISS(storage, "no frame is PyTorch's"), .add_events = add_queue_by_hand, NOTHING_INFERRED},
    {NEAR_MISS(storage, "the writer is older than the reader"), .add_events = add_older_writer, NOTHING_INFERRED},
};
/* clang-format on */

int main(void)
{
    return run_cases(cases, G_N_ELEMENTS(cases), COVERS_NOTHING);
}
