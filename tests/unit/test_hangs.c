/* A step in which no batch is asked for. It begins at 400 ms, after SLOW_LOADER, and is seen for 20 s. */
#include "cases.h"

#define THREADING "@/lib/python3.12/threading.py"
#define IN_STEP " < step@job.py:9"
#define ON_LOCK "step@job.py:9>acquire"
#define ON_EVENT "wait" THREADING IN_STEP
#define ON_FUTURE "wait" THREADING " < result@/lib/python3.12/concurrent/futures/_base.py" IN_STEP
#define ON_CHILD "wait@/lib/python3.12/subprocess.py" IN_STEP
#define IN_BARRIER "barrier@/site-packages/torch/distributed/distributed_c10d.py" IN_STEP
#define END AT(20400)
#define LATELY AT(20000)

static void stand(struct stream *stream, int32_t pid, enum st_state state, const char *stack,
                  struct st_progress progress)
{
    stream_add_samples(stream, pid, pid, AT(400), &(struct span)SPAN(state, 20000, stack));
    progress.pid = progress.tid = pid;
    progress.time = END;
    g_array_append_val(stream->events, ((struct typed_event){ST_EVENT_progress, {.progress = progress}}));
}

#define STANDS(name, state, stack, ...)                                          \
    static void name(struct stream *stream)                                      \
    {                                                                            \
        stand(stream, TRAINER, state, stack, (struct st_progress){__VA_ARGS__}); \
    }
STANDS(on_lock, ST_THREAD, ON_LOCK, .started_at = LATELY, .any_thread_at = LATELY, .children_at = LATELY)
STANDS(on_lock_of_partner, ST_THREAD, ON_LOCK, .partners_at = LATELY)
STANDS(on_event, ST_THREAD, ON_EVENT, .any_thread_at = LATELY, .children_at = LATELY)
STANDS(on_event_of_new_thread, ST_THREAD, ON_EVENT, .started_at = LATELY)
STANDS(on_future_of_child, ST_THREAD, ON_FUTURE, .children_at = LATELY)
STANDS(on_silent_child, ST_SUBPROCESS, ON_CHILD, .partners_at = LATELY)
STANDS(on_busy_child, ST_SUBPROCESS, ON_CHILD, .children_at = LATELY)
STANDS(on_silent_server, ST_NETWORK, "step@job.py:9", .active_at = AT(2400))
STANDS(on_answering_server, ST_NETWORK, "step@job.py:9", .active_at = LATELY)
STANDS(computing, ST_CPU, "step@job.py:9", .active_at = END)
STANDS(sleeping, ST_SLEEP, "step@job.py:9", .active_at = END)
STANDS(at_prompt, ST_SUBPROCESS, "step@job.py:9>input", .active_at = 0)
STANDS(in_barrier, ST_LOCK, IN_BARRIER, .active_at = 0)

static void beside_logger(struct stream *stream)
{
    on_lock(stream);
    for (uint64_t second = 1; second <= 20; second++)
        ADD(stream, counters, counters, .pid = TRAINER, .time = AT(second * 1000), .written_bytes = second * 1000000);
}

static void keep_failing(struct stream *stream, const char *function, struct st_progress progress)
{
    for (uint64_t second = 1; second <= 20; second++)
        ADD(stream, failure, failure, .pid = TRAINER, .tid = TRAINER, .time = AT(second * 1000), .function = function,
            .target = "a", .error = EIO, .count = 1);
    stand(stream, TRAINER, ST_SLEEP, "step@job.py:9", progress);
}

static void reconnecting_and_logging(struct stream *stream)
{
    keep_failing(stream, "connect", (struct st_progress){.active_at = END, .moved_at = LATELY});
}

static void connecting_at_second_try(struct stream *stream)
{
    keep_failing(stream, "connect", (struct st_progress){.active_at = END, .moved_at = LATELY, .answered_at = LATELY});
}

static void writing_between_failures(struct stream *stream)
{
    keep_failing(stream, "open", (struct st_progress){.active_at = END, .moved_at = LATELY});
}

static void both_in_barrier(struct stream *stream)
{
    in_barrier(stream);
    stand(stream, TRAINER_OF(1), ST_LOCK, IN_BARRIER, (struct st_progress){0});
}

static void before_first_batch(struct stream *stream)
{
    stream_add_process(stream, TRAINER, AT(0));
    stand(stream, TRAINER, ST_THREAD, ON_EVENT, (struct st_progress){.active_at = AT(400), .started_at = LATELY});
}

static void serving(struct stream *stream)
{
    stream_add_process(stream, TRAINER, AT(0));
    stand(stream, TRAINER, ST_NETWORK, "run_forever@/lib/python3.12/asyncio/base_events.py" IN_STEP,
          (struct st_progress){0});
}

/* clang-format off */
#define AFTER(events, which) .jobs = {{SLOW_LOADER}}, .add_events = (events), .verdict = CAUSE_##which, .waited_ms = {[CAUSE_worker_cpu] = 310}
#define HANGS(title, events, seconds_) FIRES(hang, title), AFTER(events, hang), .figures = {FIGURE(finding.seconds, seconds_)}
#define PAUSES(title, events) NEAR_MISS(hang, title), AFTER(events, worker_cpu)

static const struct rule_case cases[] = {
    {HANGS("a lock, while unrelated threads and children work", on_lock, 20)},
    {HANGS("a lock, while the process writes", beside_logger, 20)},
    {PAUSES("a lock of a thread that it has worked with", on_lock_of_partner)},
    {HANGS("an event", on_event, 20)},
    {PAUSES("an event, and a thread that was started in the training", on_event_of_new_thread)},
    {PAUSES("a future, and a pool's process at work", on_future_of_child)},
    {HANGS("a child that does nothing", on_silent_child, 20)},
    {PAUSES("a child at work", on_busy_child)},
    {HANGS("a server, since its last reply", on_silent_server, 18)},
    {PAUSES("a server that replies", on_answering_server)},
    {PAUSES("one line that computes", computing)},
    {PAUSES("a sleep", sleeping)},
    {PAUSES("a prompt", at_prompt)},
    {HANGS("a connection that keeps failing, and is logged", reconnecting_and_logging, 19)},
    {PAUSES("a connection that fails, and one that is answered", connecting_at_second_try)},
    {PAUSES("a file that is missing, and one that is written", writing_between_failures)},
    {NEAR_MISS(hang, "a collective with a rank of another recorder"), .jobs = {{SLOW_LOADER, .world_size = 2}},
     .add_events = in_barrier, .verdict = CAUSE_worker_cpu, .waited_ms = {[CAUSE_worker_cpu] = 310}},
    {FIRES(hang, "a collective with all ranks in sight"), .add_events = both_in_barrier,
     .jobs = {{SLOW_LOADER, .world_size = 2}, {SLOW_LOADER, .rank = 1, .world_size = 2}},
     .verdict = CAUSE_hang, .waited_ms = {[CAUSE_worker_cpu] = 620}},
    {FIRES(hang, "before the first batch, beside a logger"), .add_events = before_first_batch, .verdict = CAUSE_hang},
    {NEAR_MISS(hang, "a server before any batch"), .add_events = serving, .verdict = CAUSE_unknown},
};
/* clang-format on */

int main(void)
{
    return run_cases(cases, G_N_ELEMENTS(cases), COVERS_NOTHING);
}
