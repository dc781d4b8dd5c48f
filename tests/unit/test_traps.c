/* The traps of Hugging Face `datasets`, each behind the cause that it shows as. */
#include "cases.h"

/* clang-format off */
#define STREAM "__iter__@/site-packages/datasets/iterable_dataset.py"
#define DECODE "decode_example@/site-packages/datasets/features/image.py"
#define FORMAT_ROW "format_row@/site-packages/datasets/formatting/formatting.py"
#define FSSPEC "read@/site-packages/fsspec/spec.py"

#define ALL_OF_IT(which, ms) .verdict = CAUSE_##which, .waited_ms = {[CAUSE_##which] = (ms)}

#define ONE_IDLE_WORKER TEN_BATCHES(2), .options.iterable = 1, .empty_workers = 1, .fetch = SPAN(ST_CPU, 40)

/* Four batches are 32 rows. */
#define SLOW_START SLOW_LOADER, .options.batch_size = 8, .setup = SPAN(ST_CPU, 10), .odd = {{0, SPAN(ST_CPU, 440)}}
#define SLOW_START_WAITS \
    .verdict = CAUSE_first_batch, \
    .waited_ms = {[CAUSE_first_batch] = 400, [CAUSE_worker_cpu] = 310, [CAUSE_worker_startup] = 10}
#define START_WITHOUT_WORKERS(ms) TEN_BATCHES(0), .fetch = SPAN(ST_CPU, 40), .odd = {{0, SPAN(ST_CPU, ms)}}

#define HANDS_OVER(ms) FAST_LOADER, .options.batch_size = 8, .handoff_ms = (ms), .handoff_cpu_ms = (ms)
#define HANDOFF_WAITS(ms) .verdict = CAUSE_handoff, .waited_ms = {[CAUSE_handoff] = 10 * (ms), [CAUSE_worker_cpu] = 5}
#define TABLE "@/site-packages/datasets/arrow_dataset.py"
#define MAKES_TABLE .startup = SPAN(ST_CPU, 10, "Dataset.from_dict" TABLE)
#define INDEXES(stack) \
    TEN_BATCHES(1), .fetch = SPAN(ST_CPU, 5, stack), .options.dataset = "Dataset", .options.batch_size = 8, \
    .handoff_ms = 31, .handoff_cpu_ms = 31

/* So much of a fetch of 40 ms is in that stack. */
#define COMPUTES(ms, stack) \
    TEN_BATCHES(1), .fetch.parts = {PART(ST_CPU, ms, stack), PART(ST_CPU, 40 - (ms), "load@job.py")}

static const struct rule_case cases[] = {
    {TRAP_FIRES(sleep_at_end, sleep, "the stream itself sleeps"),
     .jobs = {{TEN_BATCHES(1), .fetch = SPAN(ST_SLEEP, 40, STREAM)}}, ALL_OF_IT(sleep, 310)},
    {TRAP_NEAR_MISS(sleep_at_end, sleep, "the user's function sleeps"),
     .jobs = {{TEN_BATCHES(1), .fetch = SPAN(ST_SLEEP, 40, "retry@job.py < " STREAM)}}, ALL_OF_IT(sleep, 310)},

    {TRAP_FIRES(few_shards, idle_workers, "one for two workers"),
     .jobs = {{ONE_IDLE_WORKER, .options.shards = 1}}, ALL_OF_IT(idle_workers, 310)},
    {TRAP_NEAR_MISS(few_shards, idle_workers, "one for each worker"),
     .jobs = {{ONE_IDLE_WORKER, .options.shards = 2}}, ALL_OF_IT(idle_workers, 310)},

    {TRAP_FIRES(skipped_rows, first_batch, "over four batches"),
     .jobs = {{SLOW_START, .options.skipped = 33}}, SLOW_START_WAITS},
    {TRAP_NEAR_MISS(skipped_rows, first_batch, "four batches"),
     .jobs = {{SLOW_START, .options.skipped = 32}}, SLOW_START_WAITS},
    {TRAP_FIRES(skipped_rows, no_workers, "without workers, an excess of 200 ms in 600"),
     .jobs = {{START_WITHOUT_WORKERS(240), .options.skipped = 1000}}, ALL_OF_IT(no_workers, 600)},
    {TRAP_NEAR_MISS(skipped_rows, no_workers, "without workers, an excess of 160 ms in 560"),
     .jobs = {{START_WITHOUT_WORKERS(200), .options.skipped = 1000}}, ALL_OF_IT(no_workers, 560)},

    {TRAP_FIRES(shuffle_buffer, first_batch, "over four batches"),
     .jobs = {{SLOW_START, .options.shuffle_buffer = 33}}, SLOW_START_WAITS},
    {TRAP_FIRES(shuffle_buffer, first_batch, "larger than what is skipped"),
     .jobs = {{SLOW_START, .options.shuffle_buffer = 1000, .options.skipped = 999}}, SLOW_START_WAITS},
    {TRAP_NEAR_MISS(shuffle_buffer, first_batch, "four batches"),
     .jobs = {{SLOW_START, .options.shuffle_buffer = 32}}, SLOW_START_WAITS},

    {TRAP_FIRES(list_columns, handoff, "over 30 ms per batch"),
     .jobs = {{HANDS_OVER(31), .options.shards = 1}}, HANDOFF_WAITS(31)},
    {TRAP_NEAR_MISS(list_columns, handoff, "under 30 ms per batch"),
     .jobs = {{HANDS_OVER(29), .options.shards = 1}}, HANDOFF_WAITS(29)},
    {TRAP_NEAR_MISS(list_columns, handoff, "another library's dataset"), .jobs = {{HANDS_OVER(31)}}, HANDOFF_WAITS(31)},
    {TRAP_FIRES(list_columns, handoff, "a table, by its workers' frames"),
     .jobs = {{INDEXES("Dataset.__getitems__" TABLE)}}, HANDOFF_WAITS(31)},
    {TRAP_FIRES(list_columns, handoff, "a table that was seen only as it was made"),
     .jobs = {{INDEXES("collate@/site-packages/torch/collate.py"), MAKES_TABLE}}, HANDOFF_WAITS(31)},
    {TRAP_NEAR_MISS(list_columns, handoff, "the user's own class called Dataset, beside a table"),
     .jobs = {{INDEXES("Dataset.__getitem__@job.py"), MAKES_TABLE}}, HANDOFF_WAITS(31)},
    {TRAP_NEAR_MISS(list_columns, handoff, "nothing but the class's name"),
     .jobs = {{INDEXES(NULL)}}, HANDOFF_WAITS(31)},

    {TRAP_FIRES(remote_files, network, "read through fsspec"),
     .jobs = {{TEN_BATCHES(1), .fetch = SPAN(ST_NETWORK, 40, FSSPEC, "hub:443")}}, ALL_OF_IT(network, 310),
     .figures = {TEXT(finding.subject, "hub:443")}},
    {TRAP_FIRES(remote_files, no_workers, "without workers"),
     .jobs = {{TEN_BATCHES(0), .fetch = SPAN(ST_NETWORK, 40, FSSPEC, "hub:443")}}, ALL_OF_IT(no_workers, 400),
     .figures = {TEXT(finding.peers[0], "hub:443"), TEXT(finding.peers[1], NULL)}},
    {TRAP_NEAR_MISS(remote_files, network, "the user's own requests"),
     .jobs = {{TEN_BATCHES(1), .fetch = SPAN(ST_NETWORK, 40, "get@job.py")}}, ALL_OF_IT(network, 310)},
    {TRAP_NEAR_MISS(remote_files, no_workers, "fsspec reads a local file"),
     .jobs = {{TEN_BATCHES(0), .fetch = SPAN(ST_STORAGE, 40, FSSPEC)}}, ALL_OF_IT(no_workers, 400)},

    {TRAP_FIRES(decoded_columns, worker_cpu, "13 ms of 40"), .jobs = {{COMPUTES(13, DECODE)}},
     ALL_OF_IT(worker_cpu, 310), .figures = {FIGURE(finding.wait.trap_share, 0.325)}},
    {TRAP_NEAR_MISS(decoded_columns, worker_cpu, "11 ms of 40"), .jobs = {{COMPUTES(11, DECODE)}},
     ALL_OF_IT(worker_cpu, 310)},

    {TRAP_FIRES(row_by_row, worker_cpu, "13 ms of 40"), .jobs = {{COMPUTES(13, FORMAT_ROW), .options.batch_size = 8}},
     ALL_OF_IT(worker_cpu, 310), .figures = {FIGURE(finding.wait.trap_share, 0.325)}},
    {TRAP_NEAR_MISS(row_by_row, worker_cpu, "11 ms of 40"),
     .jobs = {{COMPUTES(11, FORMAT_ROW), .options.batch_size = 8}}, ALL_OF_IT(worker_cpu, 310)},
    {TRAP_NEAR_MISS(row_by_row, worker_cpu, "the dataset makes its own batches"), .jobs = {{COMPUTES(13, FORMAT_ROW)}},
     ALL_OF_IT(worker_cpu, 310)},
};
/* clang-format on */

int main(void)
{
    return run_cases(cases, G_N_ELEMENTS(cases), COVERS_TRAPS);
}
