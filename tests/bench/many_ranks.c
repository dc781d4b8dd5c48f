/* Usage: many_ranks FOLDER RANKS BATCHES. Makes up a recording for each rank of a job that takes 100 ms a step and
 * leaves each of its two epochs early. Rank 5 waits 80 ms for each batch. The others have 16 batches ready, and spend
 * that time in a collective. All have the same pids, as in containers, and each started 1 ms after the one before. */
#include "ctf_writer.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MS 1000000ULL
#define WORKERS 8
#define AHEAD (2 * WORKERS)
#define TRAINER WORKERS
#define FIRST_PID 1000
#define LATE_RANK 5
#define EPOCHS 2

enum { IN_STEP = 1, IN_COLLECTIVE, IN_FETCH };

static FILE *stream;
static uint64_t now;

#define EMIT(process, name, layout, ...)                                                           \
    do {                                                                                           \
        struct st_##layout event = {                                                               \
            .pid = FIRST_PID + (process), .tid = FIRST_PID + (process), .time = now, __VA_ARGS__}; \
        write_event(stream, ST_EVENT_##name, now, &event);                                         \
    } while (0)

static void define(uint32_t id, uint32_t parent, const char *function, const char *file)
{
    EMIT(TRAINER, code, code, .id = id, .function = function, .file = file);
    EMIT(TRAINER, stack, stack, .id = id, .parent = parent, .code = id, .line = 10 * id);
}

static void begin(int rank, int ranks, const char *host)
{
    for (int process = TRAINER; process >= 0; process--)
        EMIT(process, process, process, .format = ST_FORMAT, .ppid = process == TRAINER ? 1 : FIRST_PID + TRAINER,
             .started = now, .program = "/usr/bin/python3", .python = "3.12.0", .host = host, .rank = rank,
             .world_size = ranks, .machine_cpus = 16);
    EMIT(TRAINER, loader, loader, .dataset = "Shards", .file = "train.py", .line = 58, .num_workers = WORKERS,
         .prefetch_factor = 2, .batch_size = 32, .persistent_workers = 1, .in_order = 1);
    for (int worker = 0; worker < WORKERS; worker++)
        EMIT(TRAINER, worker, worker, .worker = worker, .worker_pid = FIRST_PID + worker);
    define(IN_STEP, 0, "train", "train.py");
    define(IN_COLLECTIVE, IN_STEP, "all_reduce", "/lib/site-packages/torch/distributed/distributed_c10d.py");
    define(IN_FETCH, 0, "augment", "train.py");
}

static void fetch(int index, int ms)
{
    EMIT(index % WORKERS, sample, sample, .state = ST_CPU, .waits_in = ST_CPU, .phase = ST_PHASE_FETCH,
         .weight_ms = (float)ms, .stack = IN_FETCH);
    EMIT(index % WORKERS, work, work, .phase = ST_PHASE_FETCH, .outcome = ST_BATCH, .duration_ns = ms * MS,
         .index = index, .cpu_ms = (float)ms, .samples = 32);
}

static void spend(int ms, enum st_state state, uint32_t stack)
{
    now += ms * MS;
    EMIT(TRAINER, sample, sample, .state = state, .waits_in = state, .weight_ms = (float)ms, .stack = stack);
}

static void run_epoch(uint32_t epoch, int batches, int late)
{
    for (int index = 0; index < AHEAD; index++) {
        now += MS;
        if (!late)
            fetch(index, 1);
    }
    EMIT(TRAINER, wait, wait, .phase = ST_PHASE_ITER, .duration_ns = MS * AHEAD, .epoch = epoch, .index = -1);
    for (int index = 0; index < batches; index++) {
        int waited = late ? 80 : 1;
        now += waited * MS;
        if (late)
            fetch(index, waited);
        EMIT(TRAINER, wait, wait, .phase = ST_PHASE_NEXT, .outcome = ST_BATCH, .duration_ns = waited * MS,
             .epoch = epoch, .index = index, .peer = FIRST_PID + index % WORKERS);
        spend(20, ST_CPU, IN_STEP);
        if (!late) {
            fetch(index + AHEAD, 15);
            spend(79, ST_LOCK, IN_COLLECTIVE);
        }
    }
}

static int write_rank(int rank, int ranks, int batches)
{
    char host[32];
    snprintf(host, sizeof host, "node%d", rank);
    if (mkdir(host, 0777) != 0 || chdir(host) != 0)
        return 0;
    FILE *journal = fopen("journal.txt", "w");
    FILE *metadata = mkdir("ctf", 0777) == 0 ? fopen("ctf/metadata", "w") : NULL;
    stream = fopen("ctf/events_0", "w");
    if (!journal || !metadata || !stream)
        exit(1);
    fputs("end 0\n", journal);
    write_metadata(metadata);
    header.number = header.began = 0;
    now = (1000 + rank) * MS;
    begin(rank, ranks, host);
    now = (2000 + ranks) * MS;
    for (uint32_t epoch = 0; epoch < EPOCHS; epoch++)
        run_epoch(epoch, batches / EPOCHS, rank == LATE_RANK);
    end_packet(stream);
    return (fclose(journal) | fclose(metadata) | fclose(stream) | chdir("..")) == 0;
}

int main(int argc, char **argv)
{
    if (argc != 4 || chdir(argv[1]) != 0)
        return 2;
    int ranks = (int)strtol(argv[2], NULL, 10);
    for (int rank = 0; rank < ranks; rank++)
        if (!write_rank(rank, ranks, (int)strtol(argv[3], NULL, 10)))
            return 1;
    return 0;
}
