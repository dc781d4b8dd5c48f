/* What the GPUs' idle time makes of a wait. The loop takes 6 s, and waits for 100 + 59 * 90 ms of them. */
#include "cases.h"

#define READING_MS 500
#define READINGS 12
#define RECORDER 9

static void add_readings(struct stream *stream, struct st_gpu reading, double busy, int count)
{
    for (int i = 1; i <= count; i++) {
        reading.pid = RECORDER;
        reading.time = AT((uint64_t)i * READING_MS);
        reading.uuid = reading.name = "gpu";
        reading.duration_ns = reading.error || reading.mig ? 0 : READING_MS * MS;
        reading.busy_ns = (uint64_t)(busy * (double)reading.duration_ns);
        g_array_append_val(stream->events, ((struct typed_event){ST_EVENT_gpu, {.gpu = reading}}));
    }
}

static void tie(struct stream *stream, int32_t pid, uint64_t devices, bool opened)
{
    struct typed_event event =
        EVENT(gpu_user, gpu_user, .pid = RECORDER, .time = AT(1), .user = pid, .devices = devices, .opened = opened);
    guint at = 0;
    while (g_array_index(stream->events, struct typed_event, at++).event.common.pid != pid)
        continue;
    g_array_insert_val(stream->events, at, event);
}

#define ON_GPU(name, busy, ...)                                             \
    static void name(struct stream *stream)                                 \
    {                                                                       \
        tie(stream, TRAINER, 1, true);                                      \
        tie(stream, WORKER(0), 1, true);                                    \
        add_readings(stream, (struct st_gpu){__VA_ARGS__}, busy, READINGS); \
    }
ON_GPU(idle_9, 0.91, .processes = 1)
ON_GPU(idle_11, 0.89, .processes = 1)
ON_GPU(idle_95, 0.05, .processes = 1)
ON_GPU(with_newcomer, 1, .processes = 2)
ON_GPU(with_stranger, 1, .processes = 1, .strangers = 1)
ON_GPU(under_mig, 1, .mig = 1)
ON_GPU(failing, 1, .error = 15)

static void read_for_a_while(struct stream *stream)
{
    tie(stream, TRAINER, 1, true);
    add_readings(stream, (struct st_gpu){.processes = 1}, 1, 9);
}

static void one_of_two_idle(struct stream *stream)
{
    tie(stream, TRAINER, 3, true);
    add_readings(stream, (struct st_gpu){.device = 0}, 1, READINGS);
    add_readings(stream, (struct st_gpu){.device = 1}, 0.5, READINGS);
}

static void with_stray_context(struct stream *stream)
{
    tie(stream, TRAINER, 3, true);
    add_readings(stream, (struct st_gpu){.device = 0}, 0, READINGS);
    add_readings(stream, (struct st_gpu){.device = 1}, 1, READINGS);
}

static void with_neighbour_elsewhere(struct stream *stream)
{
    tie(stream, TRAINER, 3, true);
    add_readings(stream, (struct st_gpu){.device = 0, .processes = 2}, 0.5, READINGS);
    add_readings(stream, (struct st_gpu){.device = 1, .processes = 1}, 1, READINGS);
}

static void with_monitor_and_newcomer(struct stream *stream)
{
    stream_add_process(stream, TRAINER_OF(1), AT(0));
    tie(stream, TRAINER_OF(1), 1, true);
    with_newcomer(stream);
}

static void with_runtime(struct stream *stream)
{
    ADD(stream, note, note, .pid = TRAINER, .time = AT(1), .topic = "gpu", .text = "");
    tie(stream, TRAINER, 1, true);
    add_readings(stream, (struct st_gpu){.processes = 1}, 0.91, READINGS);
}

static void only_visible(struct stream *stream)
{
    tie(stream, TRAINER, 1, false);
    add_readings(stream, (struct st_gpu){.processes = 1}, 1, READINGS);
}

/* clang-format off */
#define LOOP_OF(count) .options.num_workers = 1, .batches = (count), .step = SPAN(ST_CPU, 10, "train@job.py"), \
    .fetch = SPAN(ST_SLEEP, 100, "load@job.py"), .cores = {.allowed_cpus = 8, .idle_ms = 40000}
#define WAITS(events) .jobs = {{LOOP_OF(60)}}, .add_events = (events), .waited_ms = {[CAUSE_sleep] = 5410}
#define STAYS(title, events, expected) \
    NEAR_MISS(not_loader, title), WAITS(events), .verdict = CAUSE_sleep, .figures = {FIGURE(job.gpu_busy.evidence, expected)}

static const struct rule_case cases[] = {
    {FIRES(not_loader, "the GPU was idle 9%"), WAITS(idle_9), .verdict = CAUSE_not_loader,
     .figures = {FIGURE(job.gpu_busy.share, 0.91), FIGURE(job.gpu_busy.idle_s, 0.54), FIGURE(job.wait_s, 5.41),
                 FIGURE(loader.verdict, CAUSE_not_loader)}},
    {NEAR_MISS(not_loader, "11%, which is all that a fix can gain"), WAITS(idle_11), .verdict = CAUSE_sleep,
     .figures = {FIGURE(fix.loop_s, 5.34), FIGURE(fix.setting.workers, 2)}},
    {STAYS("it was idle for longer than the loop waited", idle_95, GPU_TRUSTED)},
    {STAYS("another job came to it", with_newcomer, GPU_SHARED)},
    {STAYS("another job was on it before", with_stranger, GPU_SHARED)},
    {STAYS("MIG", under_mig, GPU_PARTITIONED)},
    {STAYS("NVML fails", failing, GPU_UNREAD)},
    {STAYS("NVML answers for three quarters of the time", read_for_a_while, GPU_UNREAD)},
    {STAYS("the job can see it, and has no GPU runtime", only_visible, GPU_UNSEEN)},
    {NEAR_MISS(not_loader, "one of its two was idle"), WAITS(one_of_two_idle), .verdict = CAUSE_sleep,
     .figures = {FIGURE(job.gpu_busy.idle_s, 3)}},
    {FIRES(not_loader, "a stray context on an idle one"), WAITS(with_stray_context), .verdict = CAUSE_not_loader},
    {FIRES(not_loader, "a neighbour on another"), WAITS(with_neighbour_elsewhere), .verdict = CAUSE_not_loader},
    {STAYS("a traced monitor does not pass for the other job", with_monitor_and_newcomer, GPU_SHARED)},
    {NEAR_MISS(not_loader, "the dataset computes on it"), .add_events = with_runtime,
     .jobs = {{.batches = 60, .step = SPAN(ST_CPU, 10), .fetch = SPAN(ST_CPU, 90, "__getitem__@job.py:3>cpu")}},
     .waited_ms = {[CAUSE_no_workers] = 5400}, .verdict = CAUSE_no_workers, .figures = {FIGURE(job.gpu_busy.evidence, GPU_WITH_LOADER)}},
    {NEAR_MISS(not_loader, "it has peers"), .jobs = {{LOOP_OF(60), .world_size = 2}}, .add_events = idle_9,
     .waited_ms = {[CAUSE_sleep] = 5410}, .verdict = CAUSE_sleep, .figures = {FIGURE(job.gpu_busy.evidence, GPU_WITH_PEERS)}},
    {NEAR_MISS(not_loader, "the loop is too short for NVML"), .jobs = {{LOOP_OF(20)}}, .add_events = idle_9,
     .waited_ms = {[CAUSE_sleep] = 1810}, .verdict = CAUSE_sleep, .figures = {FIGURE(job.gpu_busy.evidence, GPU_BRIEF)}},
};
/* clang-format on */

int main(void)
{
    return run_cases(cases, G_N_ELEMENTS(cases), COVERS_NOTHING);
}
