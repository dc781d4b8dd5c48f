/* Usage: long_trace FOLDER EVENTS [RATE [START]]. Makes up the trace of a long job: 8 CPU-bound workers that give RATE
 * batches per second (20) from START seconds on the clock (1), with about the shim's mix of events. */
#include "ctf_writer.h"

#include <stdlib.h>
#include <unistd.h>

#define MS 1000000ULL
#define WORKERS 8
#define TRAINER WORKERS
#define FIRST_PID 1000
#define LINES 200
#define EPOCH_BATCHES 4000
#define DEFINITIONS_S 300

static FILE *stream;
static uint64_t now, started, tick; /* a batch takes 50 ticks */
static uint64_t events, written[WORKERS + 1];

#define EMIT(process, name, layout, ...)                                                           \
    do {                                                                                           \
        struct st_##layout event = {                                                               \
            .pid = FIRST_PID + (process), .tid = FIRST_PID + (process), .time = now, __VA_ARGS__}; \
        write_event(stream, ST_EVENT_##name, now, &event);                                         \
        events++, written[process]++;                                                              \
    } while (0)

static void define(void)
{
    for (int process = TRAINER; process >= 0; process--)
        EMIT(process, process, process, .format = ST_FORMAT, .ppid = process == TRAINER ? 1 : FIRST_PID + TRAINER,
             .started = started, .program = "/usr/bin/python3", .python = "3.12.0", .rank = -1, .machine_cpus = 16);
    EMIT(TRAINER, loader, loader, .dataset = "Images", .file = "train.py", .line = 58, .num_workers = WORKERS,
         .prefetch_factor = 2, .batch_size = 32, .persistent_workers = 1, .in_order = 1);
    for (int worker = 0; worker < WORKERS; worker++)
        EMIT(TRAINER, worker, worker, .worker = worker, .worker_pid = FIRST_PID + worker);
    EMIT(0, code, code, .id = 1, .function = "augment", .file = "train.py");
    for (uint32_t line = 1; line <= LINES; line++)
        EMIT(0, stack, stack, .id = line, .parent = line / 2, .code = 1, .line = line);
}

static float in_ms(uint64_t ticks)
{
    return (float)(ticks * tick) / MS;
}

static void report_counters(uint64_t elapsed)
{
    for (int process = 0; process <= TRAINER; process++)
        EMIT(process, counters, counters, .written = written[process] + 1, .cpu_ns = elapsed, .private_kb = 200000,
             .descriptors = 30, .descriptor_limit = 1024, .shm_free_kb = 1000000, .allowed_cpus = 16);
}

/* A step of 10 ticks, then a wait for a fetch that took 400. */
static void deliver(uint64_t batch)
{
    int worker = (int)(batch % WORKERS);
    int32_t index = (int32_t)(batch % EPOCH_BATCHES);
    uint32_t epoch = (uint32_t)(batch / EPOCH_BATCHES);
    if (index == 0)
        EMIT(TRAINER, wait, wait, .phase = ST_PHASE_ITER, .duration_ns = 0, .epoch = epoch, .index = -1);
    now += 49 * tick;
    for (int sample = 0; sample < 4; sample++)
        EMIT(worker, sample, sample, .state = ST_CPU, .waits_in = ST_CPU, .phase = ST_PHASE_FETCH,
             .weight_ms = in_ms(100), .stack = 1 + (batch * 37 + sample * 11) % LINES);
    EMIT(worker, work, work, .phase = ST_PHASE_FETCH, .outcome = ST_BATCH, .duration_ns = 399 * tick, .index = index,
         .cpu_ms = in_ms(398), .samples = 32);
    now += tick;
    if (batch % 2)
        EMIT(TRAINER, sample, sample, .state = ST_SUBPROCESS, .phase = ST_PHASE_NEXT, .weight_ms = in_ms(100),
             .stack = 1);
    else
        EMIT(TRAINER, poll, call_event, .function = "poll", .duration_ns = 39 * tick, .state = ST_SUBPROCESS, .fd = 3,
             .kind = ST_FD_PIPE, .result = 1);
    EMIT(TRAINER, wait, wait, .phase = ST_PHASE_NEXT, .outcome = ST_BATCH, .duration_ns = 40 * tick, .epoch = epoch,
         .index = index, .peer = FIRST_PID + worker);
}

int main(int argc, char **argv)
{
    FILE *metadata = argc >= 3 && chdir(argv[1]) == 0 ? fopen("metadata", "w") : NULL;
    stream = metadata ? fopen("events_0", "w") : NULL;
    if (!stream)
        return 2;
    write_metadata(metadata);
    uint64_t rate = argc > 3 ? strtoull(argv[3], NULL, 10) : 20;
    tick = 20 * MS / rate;
    started = now = (argc > 4 ? strtoull(argv[4], NULL, 10) : 1) * 1000 * MS;
    define();
    now += 350 * tick;
    for (uint64_t batch = 0, wanted = strtoull(argv[2], NULL, 10); events < wanted; batch++) {
        deliver(batch);
        if (batch % rate == 0)
            report_counters(batch * 50 * tick);
        if ((batch + 1) % (DEFINITIONS_S * rate) == 0)
            define();
    }
    end_packet(stream);
    return fclose(metadata) != 0 || fclose(stream) != 0;
}
