/* Each rule, behind the cause that its trap shows as. */
#include "cases.h"

/* clang-format off */
#define STREAM "__iter__@/site-packages/datasets/iterable_dataset.py"
#define DECODE "Image.decode_example@/site-packages/datasets/features/image.py"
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

/* So much of a fetch of 40 ms is in that stack. */
#define COMPUTES(ms, stack) \
    TEN_BATCHES(1), .fetch.parts = {PART(ST_CPU, ms, stack), PART(ST_CPU, 40 - (ms), "load@job.py")}

#define BUILDS(count) \
    .jobs = {{.options = {.num_workers = 1, .batch_size = 8}, .batches = (count), .batch.bytes = 1000000, \
              .step = SPAN(ST_CPU, 10, "train@job.py"), .fetch = SPAN(ST_CPU, 40, "load@job.py:1>tensor")}}

#define ON_CPU ALL_OF_IT(worker_cpu, 310)
#define OWN " < load@job.py:1"
#define READ "read@/site-packages/soundfile.py" OWN
#define OPEN "ZipFile.__init__@/lib/python3.12/zipfile/__init__.py" OWN
#define DEEPCOPY "clone@/site-packages/torch/storage.py < deepcopy@/lib/python3.12/copy.py" OWN
#define PILLOW "ImageFile.load@/site-packages/PIL/ImageFile.py" OWN
#define PILLOW_RESIZES "Image.resize@/site-packages/PIL/Image.py" OWN
#define PRIVATE(ms, count, mb, shared_mb) \
    EVENT(counters, counters, .pid = TRAINER, .time = AT(ms), .batches = (count), .private_kb = (mb) * 1024, .tensors_kb = (shared_mb) * 1024)
#define ILOC "_LocationIndexer.__getitem__@/site-packages/pandas/core/indexing.py" OWN
#define AUDIO(loaded) \
    FETCHES("load@/site-packages/torchaudio/__init__.py" OWN), .fetch_bytes = 8000000, .options.versions = (loaded)
#define LOAD_IMAGE "BaseDataset.load_image@/site-packages/ultralytics/data/base.py" OWN
#define GZIP "_GzipReader.read@/lib/python3.12/gzip.py" OWN
#define KERNEL "_get_sinc_resample_kernel@/site-packages/torchaudio/functional/functional.py" OWN
#define THREE_EPOCHS TEN_BATCHES(0), .epochs = 3, .batch.bytes = 1000, .fetch = SPAN(ST_CPU, 40, "Data.__getitem__@job.py")
#define DRAWS(any) \
    .events = {EVENT(randomness, randomness, .pid = TRAINER, .time = AT(40), .draws = (any))}, .add_events = run_out_twice, \
    ALL_OF_IT(no_workers, 1200)
#define QUEUES_FOR_ONE_CORE TEN_BATCHES(0), .cores.allowed_cpus = 1, .fetch.parts = {PART(ST_CPU, 10), PART(ST_RUNQUEUE, 30, "load@job.py")}
#define IN_POOL(number) \
    EVENT(pthread_create, pthread_create, .pid = TRAINER, .tid = TRAINER, .time = AT(0), .thread = TRAINER + 100 + (number), \
          .library = "libgomp-a34b3233.so.1"), \
    EVENT(thread, thread_totals, .pid = TRAINER, .tid = TRAINER + 100 + (number), .time = AT(400), .name = "", .cpu_ns = 100 * MS)
#define OPENED_AGAIN EVENT(reopened, reopened, .pid = WORKER(0), .time = AT(100), .path = "all.zip", .count = 8)
#define DECODED(each) \
    EVENT(decoded, decoded, .pid = WORKER(0), .time = AT(40), .samples = 8, .images = 8, .jpegs = 8, .pixels = 8 * (each))
#define COLLATES(each) \
    COMPUTES(25, "collate@/site-packages/torch/utils/data/_utils/collate.py"), .options.batch_size = 8, \
    .batch = {.bytes = 500000 * (each), .pixels = 500000}
#define DISCARDS(count) .batches = 24, .discarded = (count), .fetch = SPAN(ST_CPU, 40), .step = SPAN(ST_CPU, 10)
#define VIEWS(storage) HANDS_OVER(31), .batch = {.bytes = 1000000, .storage_bytes = (storage)}

/* Each epoch waits 20 ms for its start and 5 for its first batch. */
#define RESTARTS(count) \
    .options.num_workers = 1, .epochs = 5, .batches = (count), .iter_ms = 20, .fetch = SPAN(ST_CPU, 5), .step = SPAN(ST_CPU, 10)
#define RESTART_WAITS .verdict = CAUSE_worker_startup, .waited_ms = {[CAUSE_worker_startup] = 100, [CAUSE_worker_cpu] = 25}

/* Nine steps of 100 ms, of which so much is in that stack. */
#define PREPARES(ms, stack) \
    .options.num_workers = 1, .batches = 10, .fetch = SPAN(ST_CPU, 5), \
    .step.parts = {PART(ST_CPU, ms, stack " < prepare@job.py:1"), PART(ST_SLEEP, 100 - (ms), "train@job.py:2")}
#define FAST_LOADER_WITH(...) .options.num_workers = 1, .batches = 10, .fetch = SPAN(ST_CPU, 5), .step.parts = {__VA_ARGS__}
#define TWO_STEPS(stack) .options.num_workers = 1, .batches = 3, .fetch = SPAN(ST_CPU, 5), .step = SPAN(ST_CPU, 600, stack OWN)
#define KEEPS_UP .verdict = CAUSE_not_loader, .waited_ms = {[CAUSE_worker_cpu] = 5}

#define COPIED(kb) EVENT(counters, counters, .pid = WORKER(0), .time = AT(50), .private_kb = (kb), .copied_kb = (kb))

/* Rank 1 takes so many batches and its data ends. Rank 0 takes ten, and then both stand still for 20 s. */
#define RANK(number, count) \
    {.options.num_workers = 1, .batches = (count), .step = SPAN(ST_CPU, 10), .fetch = SPAN(ST_CPU, 5), .rank = (number), \
     .world_size = 2}
#define BOTH_HANG .verdict = CAUSE_hang, .waited_ms = {[CAUSE_worker_cpu] = 10}
/* clang-format on */

static void run_out_twice(struct stream *stream)
{
    for (int i = 0; i < 2; i++)
        ADD(stream, wait, work, .pid = TRAINER, .tid = TRAINER, .time = stream->phase_end, .phase = ST_PHASE_NEXT,
            .outcome = ST_EXHAUSTED, .epoch = 2);
}

static void stand_still(struct stream *stream)
{
    static const struct span blocked =
        SPAN(ST_LOCK, 20000, "backward@/site-packages/torch/autograd/graph.py < main@job.py");
    ADD(stream, wait, work, .pid = TRAINER_OF(1), .tid = TRAINER_OF(1), .time = AT(100), .phase = ST_PHASE_NEXT,
        .outcome = ST_EXHAUSTED);
    for (int job = 0; job < 2; job++)
        stream_add_samples(stream, TRAINER_OF(job), TRAINER_OF(job), AT(100), &blocked);
}

/* The tracer writes a sample before the waits of the same tick. Here each step's first comes before its wait. */
static void write_samples_early(struct stream *stream)
{
    guint wait = 0;
    for (guint i = 0; i < stream->events->len; i++) {
        struct typed_event each = g_array_index(stream->events, struct typed_event, i);
        if (each.type == ST_EVENT_wait && each.event.work.index > 0) {
            wait = i;
        } else if (wait && each.type == ST_EVENT_sample && each.event.sample.phase == ST_PHASE_NONE) {
            g_array_remove_index(stream->events, i);
            g_array_insert_val(stream->events, wait, each);
            wait = 0;
        }
    }
}

/* clang-format off */
#define SIXTY_STEPS .options.num_workers = 1, .batches = 60, .step = SPAN(ST_CPU, 20, "train@job.py")
#define KEEPS_PACE SIXTY_STEPS, .fetch = SPAN(ST_CPU, 5, "load@job.py")
#define READS_IN(ms) SIXTY_STEPS, .fetch = SPAN(ST_STORAGE, ms, "read_shard@job.py")

static const struct rule_case cases[] = {
    {TRAP_FIRES(over_read, worker_cpu, "eight times the batch"), .jobs = {{FETCHES(READ), .fetch_bytes = 8000000}}, ON_CPU,
     .figures = {EVIDENCE("bytes", 8e6), FIGURE(trap.seconds, 0.31), TEXT(trap.hot.lines[0].call, "soundfile.read"),
                 TEXT(fix.trap, "over_read"), FIGURE(fix.loop_s, 0.09), FIGURE(fix.high_s, 0)}},
    {TRAP_FIRES(over_read, worker_cpu, "a longer first fetch in the same call goes with it"),
     .jobs = {{FETCHES(READ), .fetch_bytes = 8000000, .cores = {.allowed_cpus = 4, .idle_ms = 1e6},
               .setup = SPAN(ST_CPU, 10), .odd = {{0, SPAN(ST_CPU, 140, READ)}}}},
     .verdict = CAUSE_worker_cpu,
     .waited_ms = {[CAUSE_worker_cpu] = 310, [CAUSE_first_batch] = 100, [CAUSE_worker_startup] = 10},
     .figures = {FIGURE(trap.opening_share, 1), TEXT(fix.trap, "over_read"), FIGURE(fix.loop_s, 0.1)}},
    {TRAP_FIRES(over_read, worker_cpu, "one in another call of the line stays"),
     .jobs = {{FETCHES(READ), .fetch_bytes = 8000000, .cores = {.allowed_cpus = 4, .idle_ms = 1e6},
               .setup = SPAN(ST_CPU, 10), .odd = {{0, SPAN(ST_CPU, 140, OPEN)}}}},
     .verdict = CAUSE_worker_cpu,
     .waited_ms = {[CAUSE_worker_cpu] = 310, [CAUSE_first_batch] = 100, [CAUSE_worker_startup] = 10},
     .figures = {FIGURE(trap.opening_share, 0)}},
    {TRAP_FIRES(over_read, worker_cpu, "a fix for this version"), .jobs = {{AUDIO("torchaudio=2.8.0")}}, ON_CPU,
     .figures = {TEXT(trap.package_fix, "torchaudio: offset")}},
    {TRAP_FIRES(over_read, worker_cpu, "another for a later one"), .jobs = {{AUDIO("torch=2.1 torchaudio=2.10.0")}}, ON_CPU,
     .figures = {TEXT(trap.package_fix, "torchaudio: no offset")}},
    {TRAP_FIRES(over_read, worker_cpu, "the general one if the version is unknown"), .jobs = {{AUDIO("")}}, ON_CPU,
     .figures = {TEXT(trap.package_fix, NULL)}},
    {TRAP_NEAR_MISS(over_read, network, "replies are slow, and bring little"),
     .jobs = {{TEN_BATCHES(1), .options.batch_size = 1, .batch.bytes = 100, .fetch = SPAN(ST_NETWORK, 40, READ),
               .fetch_bytes = 60000}}, ALL_OF_IT(network, 310)},
    {TRAP_NEAR_MISS(over_read, worker_cpu, "seven times"), .jobs = {{FETCHES(READ), .fetch_bytes = 7000000}}, ON_CPU},
    {TRAP_NEAR_MISS(over_read, worker_cpu, "a buffer for each tiny sample"),
     .jobs = {{SLOW_LOADER, .options.batch_size = 8, .batch.bytes = 64, .fetch_bytes = 390000}}, ON_CPU},
    {TRAP_NEAR_MISS(over_read, worker_cpu, "opening is what reads"),
     .jobs = {{FETCHES(OPEN), .fetch_bytes = 8000000, .reopens = 8}}, .events = {OPENED_AGAIN}, ON_CPU},
    {TRAP_FIRES(over_read, worker_cpu, "images of eight times the pixels"),
     .jobs = {{FETCHES(PILLOW_RESIZES), .batch.pixels = 8 * 50000}}, .events = {DECODED(400000)}, ON_CPU,
     .figures = {EVIDENCE("decoded_pixels", 400000), EVIDENCE("delivered_pixels", 50000), TEXT(trap.package_fix, "PIL: draft")}},
    {TRAP_FIRES(over_read, worker_cpu, "no smaller decode for images that are not seen to be shrunk"),
     .jobs = {{FETCHES(PILLOW), .batch.pixels = 8 * 50000}}, .events = {DECODED(400000)}, ON_CPU,
     .figures = {TEXT(trap.package_fix, NULL)}},
    {TRAP_FIRES(over_read, worker_cpu, "eight images for a sample of one"), .jobs = {{FETCHES(PILLOW), .batch.pixels = 8 * 1000}},
     .events = {EVENT(decoded, decoded, .pid = WORKER(0), .time = AT(40), .samples = 8, .images = 64, .pixels = 64000)}, ON_CPU,
     .figures = {EVIDENCE("images", 8)}},
    {TRAP_NEAR_MISS(over_read, worker_cpu, "images of seven times"),
     .jobs = {{FETCHES(PILLOW), .batch.pixels = 8 * 50000}}, .events = {DECODED(350000)}, ON_CPU},
    {TRAP_NEAR_MISS(over_read, worker_cpu, "small images, though of ninety times"),
     .jobs = {{FETCHES(PILLOW), .batch.pixels = 8 * 1000}}, .events = {DECODED(90000)}, ON_CPU},
    {TRAP_NEAR_MISS(over_read, worker_cpu, "large images, and the time goes elsewhere"),
     .jobs = {{FETCHES("load@job.py"), .batch.pixels = 8 * 50000}}, .events = {DECODED(400000)}, ON_CPU},

    {TRAP_FIRES(reopened, worker_cpu, "for half of the samples"), .jobs = {{FETCHES(OPEN), .reopens = 4}},
     .events = {OPENED_AGAIN}, ON_CPU,
     .figures = {EVIDENCE("reopens", 0.5), TEXT(trap.paths[0], "all.zip"), TEXT(trap.hot.lines[0].call, "zipfile.ZipFile")}},
    {TRAP_NEAR_MISS(reopened, worker_cpu, "for three of eight"), .jobs = {{FETCHES(OPEN), .reopens = 3}},
     .events = {OPENED_AGAIN}, ON_CPU},
    {TRAP_NEAR_MISS(reopened, network, "a slow server"),
     .jobs = {{TEN_BATCHES(1), .options.batch_size = 8, .reopens = 8,
               .fetch = SPAN(ST_NETWORK, 40, "OpenerDirector.open@/lib/python3.12/urllib/request.py" OWN)}},
     .events = {OPENED_AGAIN}, ALL_OF_IT(network, 310)},
    {TRAP_NEAR_MISS(reopened, worker_cpu, "at no cost"), .jobs = {{FETCHES(READ), .reopens = 8}},
     .events = {OPENED_AGAIN}, ON_CPU},

    {TRAP_FIRES(row_access, worker_cpu, "13 ms of 40"), .jobs = {{COMPUTES(13, ILOC)}}, .source = "row = table.iloc[i]", ON_CPU,
     .figures = {FIGURE(trap.share, 0.325), TEXT(trap.hot.lines[0].call, "pandas' loc or iloc"),
                 TEXT(trap.hot.lines[0].text, "row = table.iloc[i]")}},
    {TRAP_FIRES(row_access, worker_cpu, "an unknown library's table"),
     .jobs = {{FETCHES("DataFrame.__getitem__@/site-packages/other/frame.py" OWN)}}, ON_CPU},
    {TRAP_NEAR_MISS(row_access, worker_cpu, "11 ms of 40"), .jobs = {{COMPUTES(11, ILOC)}}, ON_CPU},
    {TRAP_NEAR_MISS(row_access, worker_cpu, "indexing an array"),
     .jobs = {{FETCHES("DataArray.__getitem__@/site-packages/xarray/core/dataarray.py" OWN)}}, ON_CPU},
    {TRAP_NEAR_MISS(row_access, worker_cpu, "reading a table"),
     .jobs = {{FETCHES("__init__@/site-packages/pandas/core/frame.py < read_csv@/site-packages/pandas/io/readers.py" OWN)}}, ON_CPU},

    {TRAP_FIRES(slow_conversion, worker_cpu, "40 ns a byte"), .jobs = {{FETCHES("load@job.py:1>tensor")}}, ON_CPU,
     .figures = {EVIDENCE("cpu_s", 0.04), TEXT(finding.hot.lines[0].text, NULL)}},
    {TRAP_FIRES(slow_conversion, worker_cpu, "100 ms of samples"), BUILDS(3), ALL_OF_IT(worker_cpu, 100)},
    {TRAP_NEAR_MISS(slow_conversion, worker_cpu, "70 ms of samples"), BUILDS(2), ALL_OF_IT(worker_cpu, 70)},
    {TRAP_NEAR_MISS(slow_conversion, worker_cpu, "1 ns a byte"),
     .jobs = {{TEN_BATCHES(1), .fetch = SPAN(ST_CPU, 40, "load@job.py:1>tensor"), .batch.bytes = 40000000}}, ON_CPU},
    {TRAP_FIRES(slow_conversion, worker_cpu, "3 ns a byte outside the kernel"),
     .jobs = {{FETCHES("load@job.py:1>stack"), .kernel_ms = 37}}, ON_CPU},
    {TRAP_NEAR_MISS(slow_conversion, worker_cpu, "1 ns a byte outside the kernel"),
     .jobs = {{FETCHES("load@job.py:1>stack"), .kernel_ms = 39}}, ON_CPU},
    {TRAP_NEAR_MISS(slow_conversion, worker_cpu, "another native call on that line takes the time"),
     .jobs = {{FETCHES("load@job.py:1>encode")}}, .source = "return torch.tensor(codec.encode(text))", ON_CPU},
    {TRAP_NEAR_MISS(slow_conversion, worker_cpu, "a library reads a file so"),
     .jobs = {{FETCHES("read@/site-packages/monai/data/image_reader.py:1>asanyarray" OWN)}}, ON_CPU},

    {TRAP_FIRES(slow_call, worker_cpu, "13 ms of 40"), .jobs = {{COMPUTES(13, LOAD_IMAGE)}}, ON_CPU,
     .figures = {TEXT(trap.package_fix, "ultralytics: cache"), FIGURE(trap.share, 0.325)}},
    {TRAP_NEAR_MISS(slow_call, worker_cpu, "11 ms of 40"), .jobs = {{COMPUTES(11, LOAD_IMAGE)}}, ON_CPU},
    {TRAP_FIRES(compressed, worker_cpu, "13 ms of 40"), .jobs = {{COMPUTES(13, GZIP)}}, ON_CPU,
     .figures = {FIGURE(trap.share, 0.325), TEXT(trap.package_fix, NULL)}},
    {TRAP_NEAR_MISS(compressed, worker_cpu, "11 ms of 40"), .jobs = {{COMPUTES(11, GZIP)}}, ON_CPU},
    {TRAP_NEAR_MISS(compressed, worker_cpu, "a slow disk"),
     .jobs = {{TEN_BATCHES(1), .fetch.parts = {PART(ST_CPU, 24, GZIP), PART(ST_STORAGE, 16, GZIP)}}},
     .verdict = CAUSE_worker_cpu, .waited_ms = {[CAUSE_worker_cpu] = 186, [CAUSE_storage] = 124}},
    {TRAP_NEAR_MISS(over_read, worker_cpu, "seeking in a compressed file"), .jobs = {{FETCHES(GZIP), .fetch_bytes = 8000000}}, ON_CPU,
     .figures = {TEXT(fix.trap, "compressed")}},

    /* Without three quarters of each fetch the worker keeps up: 10 + 9 * 10 ms, and a rerun may take 8% and 75 ms more. */
    {TRAP_FIRES(repeated_setup, worker_cpu, "a library's set-up"), .jobs = {{COMPUTES(30, KERNEL)}}, ON_CPU,
     .figures = {TEXT(trap.package_fix, "torchaudio: resampling kernel"), FIGURE(fix.low_s, 0.1), FIGURE(fix.high_s, 0.183)}},
    {TRAP_FIRES(repeated_setup, worker_cpu, "an unknown constructor with the same arguments"),
     .jobs = {{COMPUTES(20, "Client.__init__@/site-packages/store/api.py < load@job.py:1!")}}, ON_CPU,
     .figures = {TEXT(trap.package_fix, NULL), FIGURE(fix.loop_s, 0.2)}},
    {TRAP_NEAR_MISS(repeated_setup, worker_cpu, "one that is given the sample"),
     .jobs = {{FETCHES("Mesh.__init__@/site-packages/meshes/api.py" OWN)}}, ON_CPU},
    {TRAP_NEAR_MISS(repeated_setup, no_workers, "what is built on first use"),
     .jobs = {{TEN_BATCHES(0), .fetch = SPAN(ST_CPU, 40), .odd = {{0, SPAN(ST_CPU, 440, KERNEL)}}}}, ALL_OF_IT(no_workers, 800)},

    /* One epoch's fetches of 400 ms remain, beside the steps. */
    {TRAP_FIRES(repeated_samples, no_workers, "three epochs"), .jobs = {{THREE_EPOCHS, .options.repeats = 1}}, DRAWS(0),
     .figures = {EVIDENCE("bytes", 10000)}},
    {TRAP_NEAR_MISS(repeated_samples, no_workers, "random samples"), .jobs = {{THREE_EPOCHS, .options.repeats = 1}}, DRAWS(1)},
    {TRAP_NEAR_MISS(repeated_samples, no_workers, "other indices"), .jobs = {{THREE_EPOCHS}}, DRAWS(0)},
    {TRAP_NEAR_MISS(repeated_samples, no_workers, "nothing is known of their randomness"),
     .jobs = {{THREE_EPOCHS, .options.repeats = 1}}, .add_events = run_out_twice, ALL_OF_IT(no_workers, 1200)},

    {TRAP_FIRES(precomputable, worker_cpu, "parsing"), .jobs = {{COMPUTES(13, "raw_decode@/lib/python3.12/json/decoder.py" OWN)}}, ON_CPU,
     .figures = {EVIDENCE("parses", 1), FIGURE(fix.high_s, 0)}},
    {TRAP_NEAR_MISS(precomputable, worker_cpu, "tokenizing for one epoch"),
     .jobs = {{FETCHES("load@job.py:1>encode_batch")}}, ON_CPU},

    {TRAP_FIRES(trainer_threads, no_workers, "three threads in its pool for one core"), .jobs = {{QUEUES_FOR_ONE_CORE}},
     .events = {IN_POOL(1), IN_POOL(2), IN_POOL(3)}, ALL_OF_IT(no_workers, 400), .figures = {EVIDENCE("threads", 4)}},
    {TRAP_NEAR_MISS(trainer_threads, no_workers, "two"), .jobs = {{QUEUES_FOR_ONE_CORE}},
     .events = {IN_POOL(1), IN_POOL(2)}, ALL_OF_IT(no_workers, 400)},

    {TRAP_FIRES(copying, worker_cpu, "deep copies"), .jobs = {{FETCHES(DEEPCOPY)}}, ON_CPU,
     .figures = {EVIDENCE("cpu_s", 0.04), TEXT(trap.hot.lines[0].call, "copy.deepcopy")}},
    {TRAP_NEAR_MISS(copying, worker_cpu, "a copy of what is delivered"),
     .jobs = {{TEN_BATCHES(1), .fetch = SPAN(ST_CPU, 40, DEEPCOPY), .batch.bytes = 40000000}}, ON_CPU},
    {TRAP_FIRES(copying, worker_cpu, "deep copies, much of them in the kernel"),
     .jobs = {{FETCHES(DEEPCOPY), .kernel_ms = 37}}, ON_CPU, .figures = {EVIDENCE("cpu_s", 0.04)}},
    {TRAP_NEAR_MISS(copying, worker_cpu, "one copy, into pages that are slow to come by"),
     .jobs = {{FETCHES(DEEPCOPY), .kernel_ms = 39}}, ON_CPU},
    {TRAP_FIRES(copying, worker_cpu, "fresh pages"), .jobs = {{FETCHES("load@job.py:1>astype"), .faults = 5000, .kernel_ms = 39}},
     ON_CPU},
    {TRAP_NEAR_MISS(copying, worker_cpu, "fresh pages for any other work"),
     .jobs = {{FETCHES("load@job.py:1>rfft"), .faults = 5000, .kernel_ms = 39}}, ON_CPU},

    {TRAP_FIRES(view_storage, handoff, "four times the views"), .jobs = {{VIEWS(4000000)}}, HANDOFF_WAITS(31),
     .figures = {FIGURE(trap.share, 0.75)}},
    {TRAP_NEAR_MISS(view_storage, handoff, "three times"), .jobs = {{VIEWS(3000000)}}, HANDOFF_WAITS(31)},
    {TRAP_NEAR_MISS(view_storage, handoff, "too large to have been copied in that time"), .jobs = {{VIEWS(1000000000)}},
     HANDOFF_WAITS(31)},

    {TRAP_FIRES(new_iterator, worker_startup, "two batches each"), .jobs = {{RESTARTS(2)}}, RESTART_WAITS,
     .figures = {FIGURE(trap.seconds, 0.125)}},
    {TRAP_NEAR_MISS(new_iterator, worker_startup, "three batches each"), .jobs = {{RESTARTS(3)}}, RESTART_WAITS},
    {TRAP_NEAR_MISS(new_iterator, worker_startup, "a framework's short validation"),
     .jobs = {{RESTARTS(2), .options.role = "validation"}}, RESTART_WAITS},

    {TRAP_FIRES(work_in_loop, not_loader, "resizing"), .jobs = {{PREPARES(60, "resize@/site-packages/PIL/Image.py")}},
     KEEPS_UP, .figures = {FIGURE(trap.seconds, 0.54), TEXT(trap.hot.lines[0].place.function, "prepare")}},
    {TRAP_NEAR_MISS(work_in_loop, not_loader, "a little of it"),
     .jobs = {{PREPARES(15, "resize@/site-packages/PIL/Image.py")}}, KEEPS_UP},
    {TRAP_NEAR_MISS(work_in_loop, not_loader, "saving pictures"),
     .jobs = {{PREPARES(60, "save@/site-packages/PIL/Image.py")}}, KEEPS_UP},
    {TRAP_FIRES(work_in_loop, not_loader, "array code before the model"),
     .jobs = {{FAST_LOADER_WITH(PART(ST_CPU, 60, "targets@job.py:1>exp"), PART(ST_SLEEP, 40, "train@job.py:2"))}}, KEEPS_UP},
    {TRAP_FIRES(work_in_loop, not_loader, "the same, with samples that are written early"), .add_events = write_samples_early,
     .jobs = {{FAST_LOADER_WITH(PART(ST_CPU, 60, "targets@job.py:1>exp"), PART(ST_SLEEP, 40, "train@job.py:2"))}}, KEEPS_UP},
    {TRAP_NEAR_MISS(work_in_loop, not_loader, "array code after it"),
     .jobs = {{FAST_LOADER_WITH(PART(ST_SLEEP, 40, "train@job.py:2"), PART(ST_CPU, 60, "metric@job.py:1>exp"))}}, KEEPS_UP},
    {TRAP_NEAR_MISS(work_in_loop, not_loader, "array code that is all of the step"),
     .jobs = {{FAST_LOADER_WITH(PART(ST_CPU, 100, "fit@job.py:1>exp"))}}, KEEPS_UP},
    {TRAP_NEAR_MISS(work_in_loop, not_loader, "a model"),
     .jobs = {{PREPARES(60, "forward@/site-packages/torch/nn/modules/linear.py")}}, KEEPS_UP},

    {TRAP_FIRES(failing_calls, worker_cpu, "twenty swallowed errors"), .jobs = {{SLOW_LOADER}},
     .events = {FAILED(40, 1), FAILED(400, 19)}, ON_CPU,
     .figures = {FIGURE(trap.failing.count, 20), TEXT(trap.failing.target, "a.png"), FIGURE(trap.failing.error, ENOENT)}},
    {TRAP_NEAR_MISS(failing_calls, worker_cpu, "nineteen"), .jobs = {{SLOW_LOADER}},
     .events = {FAILED(40, 1), FAILED(400, 18)}, ON_CPU},

    {TRAP_FIRES(uneven_ranks, hang, "one batch fewer"), .jobs = {RANK(0, 10), RANK(1, 9)}, .add_events = stand_still,
     BOTH_HANG, .figures = {EVIDENCE("short_rank", 1), EVIDENCE("fewest", 9), EVIDENCE("most", 10),
                            FIGURE(finding.hang.rank, 0), FIGURE(finding.hang.waiting_ranks, 1)}},
    {TRAP_NEAR_MISS(uneven_ranks, hang, "as many"), .jobs = {RANK(0, 10), RANK(1, 10)}, .add_events = stand_still, BOTH_HANG},

    {TRAP_FIRES(copy_on_write, not_loader, "75 MB"), .jobs = {{FAST_LOADER}}, .events = {COPIED(75000)}, KEEPS_UP,
     .figures = {EVIDENCE("most_bytes", 75000 * 1024), FIGURE(fix.loop_s, 0)}},
    {TRAP_NEAR_MISS(copy_on_write, not_loader, "74 MB"), .jobs = {{FAST_LOADER}}, .events = {COPIED(74000)}, KEEPS_UP},

    {TRAP_FIRES(kept_batches, not_loader, "each one"), .jobs = {{SIXTY_BATCHES}},
     .events = {TENSORS(100, 10, 20), TENSORS(300, 30, 60), TENSORS(500, 50, 100)}, KEEPS_UP,
     .figures = {EVIDENCE("batches", 40), EVIDENCE("count", 40)}},
    {TRAP_FIRES(kept_batches, not_loader, "counted only every other time"), .jobs = {{SIXTY_BATCHES}},
     .events = {TENSORS(100, 10, 20), TENSORS(200, 12, 24), TENSORS(300, 45, 24), TENSORS(400, 48, 96), TENSORS(500, 50, 100)}, KEEPS_UP},
    {TRAP_FIRES(kept_batches, not_loader, "in private memory"), .jobs = {{SIXTY_BATCHES}},
     .events = {PRIVATE(100, 10, 20, 0), PRIVATE(300, 30, 60, 0), PRIVATE(500, 50, 100, 0)}, KEEPS_UP},
    {TRAP_NEAR_MISS(kept_batches, not_loader, "the same growth, while one batch at a time is held as tensors"),
     .jobs = {{SIXTY_BATCHES}}, .events = {PRIVATE(100, 10, 20, 2), PRIVATE(300, 30, 60, 2), PRIVATE(500, 50, 100, 2)}, KEEPS_UP},
    {TRAP_NEAR_MISS(kept_batches, not_loader, "a buffer that fills once"), .jobs = {{SIXTY_BATCHES}},
     .events = {TENSORS(100, 10, 20), TENSORS(300, 30, 100), TENSORS(500, 50, 100)}, KEEPS_UP},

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
     .jobs = {{HANDS_OVER(31), .options.package = "datasets"}}, HANDOFF_WAITS(31)},
    {TRAP_NEAR_MISS(list_columns, handoff, "under 30 ms per batch"),
     .jobs = {{HANDS_OVER(29), .options.package = "datasets"}}, HANDOFF_WAITS(29)},
    {TRAP_NEAR_MISS(list_columns, handoff, "another library's dataset"),
     .jobs = {{HANDS_OVER(31), .options.dataset = "Dataset", .options.package = "monai"}}, HANDOFF_WAITS(31)},
    {TRAP_NEAR_MISS(list_columns, handoff, "a few large tensors"),
     .jobs = {{HANDS_OVER(31), .options.package = "datasets", .batch = {.bytes = 50000000, .arrays = 2}}}, HANDOFF_WAITS(31)},

    /* The first phase waits 5 ms and takes 5 + 59 * 20 ms. In the second, each wait but the first is the fetch less 20 ms. */
    {TRAP_FIRES(slowdown, storage, "from no wait to 80 ms"), .jobs = {{KEEPS_PACE, .then = &(struct job){READS_IN(100)}}},
     .verdict = CAUSE_storage, .waited_ms = {[CAUSE_worker_cpu] = 5, [CAUSE_storage] = 4820},
     .figures = {EVIDENCE("stretch", 1), TEXT(trap.where.places[0].function, "read_shard")}},
    {TRAP_NEAR_MISS(slowdown, storage, "it costs a second"), .jobs = {{KEEPS_PACE, .then = &(struct job){READS_IN(40)}}},
     .verdict = CAUSE_storage, .waited_ms = {[CAUSE_worker_cpu] = 5, [CAUSE_storage] = 1220}},

    {TRAP_FIRES(remote_files, network, "read through fsspec"),
     .jobs = {{TEN_BATCHES(1), .fetch = SPAN(ST_NETWORK, 40, FSSPEC, "hub:443")}}, ALL_OF_IT(network, 310),
     .figures = {TEXT(finding.subject, "hub:443")}},
    {TRAP_FIRES(remote_files, no_workers, "without workers"),
     .jobs = {{TEN_BATCHES(0), .fetch = SPAN(ST_NETWORK, 40, FSSPEC, "hub:443")}}, ALL_OF_IT(no_workers, 400),
     .figures = {TEXT(trap.paths[0], "hub:443"), TEXT(trap.paths[1], NULL)}},
    {TRAP_NEAR_MISS(remote_files, network, "the user's own requests"),
     .jobs = {{TEN_BATCHES(1), .fetch = SPAN(ST_NETWORK, 40, "get@job.py")}}, ALL_OF_IT(network, 310)},
    {TRAP_NEAR_MISS(remote_files, no_workers, "fsspec reads a local file"),
     .jobs = {{TEN_BATCHES(0), .fetch = SPAN(ST_STORAGE, 40, FSSPEC)}}, ALL_OF_IT(no_workers, 400)},

    {TRAP_FIRES(frequent_logging, not_loader, "60 ms of 100"), .jobs = {{PREPARES(60, "savefig@/site-packages/matplotlib/figure.py")}},
     KEEPS_UP, .figures = {FIGURE(trap.seconds, 0.54), TEXT(fix.trap, "frequent_logging")}},
    {TRAP_NEAR_MISS(frequent_logging, not_loader, "in two steps"), .jobs = {{TWO_STEPS("savefig@/site-packages/matplotlib/figure.py")}}, KEEPS_UP},
    {TRAP_FIRES(frequent_metrics, not_loader, "60 ms of 100"), .jobs = {{PREPARES(60, "f1_score@/site-packages/sklearn/metrics/_classification.py")}},
     KEEPS_UP, .figures = {FIGURE(trap.seconds, 0.54), TEXT(fix.trap, "frequent_metrics")}},
    {TRAP_NEAR_MISS(frequent_metrics, not_loader, "in two steps"), .jobs = {{TWO_STEPS("f1_score@/site-packages/sklearn/metrics/_classification.py")}}, KEEPS_UP},
    {TRAP_FIRES(frequent_checkpoints, not_loader, "60 ms of 100"), .jobs = {{PREPARES(60, "save@/site-packages/torch/serialization.py")}},
     KEEPS_UP, .figures = {FIGURE(trap.seconds, 0.54), TEXT(fix.trap, "frequent_checkpoints")}},
    {TRAP_NEAR_MISS(frequent_checkpoints, not_loader, "in two steps"), .jobs = {{TWO_STEPS("save@/site-packages/torch/serialization.py")}}, KEEPS_UP},
    {TRAP_FIRES(frequent_collection, not_loader, "60 ms of 100"), .jobs = {{PREPARES(60, "empty_cache@/site-packages/torch/cuda/memory.py")}},
     KEEPS_UP, .figures = {FIGURE(trap.seconds, 0.54), TEXT(fix.trap, "frequent_collection")}},
    {TRAP_NEAR_MISS(frequent_collection, not_loader, "in two steps"), .jobs = {{TWO_STEPS("empty_cache@/site-packages/torch/cuda/memory.py")}}, KEEPS_UP},
    {TRAP_FIRES(recompiling, not_loader, "60 ms of 100"), .jobs = {{PREPARES(60, "_compile@/site-packages/torch/_dynamo/convert_frame.py")}},
     KEEPS_UP, .figures = {FIGURE(trap.seconds, 0.54), TEXT(fix.trap, "recompiling")}},
    {TRAP_NEAR_MISS(recompiling, not_loader, "in two steps"), .jobs = {{TWO_STEPS("_compile@/site-packages/torch/_dynamo/convert_frame.py")}}, KEEPS_UP},
    {TRAP_FIRES(frequent_logging, not_loader, "without workers"),
     .jobs = {{.batches = 10, .fetch = SPAN(ST_CPU, 1), .cores.allowed_cpus = 2,
               .step.parts = {PART(ST_CPU, 60, "log@/site-packages/wandb/sdk.py" OWN), PART(ST_SLEEP, 40, "train@job.py:2")}}},
     .verdict = CAUSE_not_loader, .waited_ms = {[CAUSE_no_workers] = 10}, .figures = {FIGURE(fix.loop_s, 0.37)}},
    {TRAP_NEAR_MISS(frequent_logging, not_loader, "19% of the loop"), KEEPS_UP,
     .jobs = {{FAST_LOADER_WITH(PART(ST_CPU, 76, "log@/site-packages/wandb/sdk.py" OWN), PART(ST_SLEEP, 324, "train@job.py:2"))}}},

    {TRAP_FIRES(folder_listing, worker_cpu, "a glob"), .jobs = {{FETCHES("Path.glob@/lib/python3.12/pathlib.py" OWN)}}, ON_CPU},
    {TRAP_NEAR_MISS(folder_listing, worker_cpu, "11 ms of 40"), .jobs = {{COMPUTES(11, "load@job.py:2>listdir")}}, ON_CPU},

    {TRAP_FIRES(float_images, worker_cpu, "twelve bytes a pixel"), .jobs = {{COLLATES(12)}}, .events = {DECODED(62500)}, ON_CPU,
     .figures = {TEXT(fix.trap, NULL)}},
    {TRAP_FIRES(float_images, worker_cpu, "a gain is promised only with a GPU"), .jobs = {{COLLATES(12)}}, ON_CPU,
     .events = {DECODED(62500), EVENT(note, note, .pid = TRAINER, .time = AT(1), .topic = "gpu", .text = "")},
     .figures = {TEXT(fix.trap, "float_images")}},
    {TRAP_NEAR_MISS(float_images, worker_cpu, "nine bytes a pixel"), .jobs = {{COLLATES(9)}}, .events = {DECODED(62500)}, ON_CPU},
    {TRAP_NEAR_MISS(float_images, worker_cpu, "nothing is decoded"), .jobs = {{COLLATES(12)}}, ON_CPU},

    {TRAP_FIRES(discarded_batches, no_workers, "a step after 16"), .jobs = {{DISCARDS(16)}}, ALL_OF_IT(no_workers, 960),
     .figures = {EVIDENCE("batches", 16)}},
    {TRAP_NEAR_MISS(discarded_batches, no_workers, "a step after 15"), .jobs = {{DISCARDS(15)}}, ALL_OF_IT(no_workers, 960)},

    {TRAP_FIRES(decoded_columns, worker_cpu, "13 ms of 40"), .jobs = {{COMPUTES(13, DECODE)}},
     ALL_OF_IT(worker_cpu, 310), .figures = {FIGURE(trap.share, 0.325)}},
    {TRAP_NEAR_MISS(decoded_columns, worker_cpu, "the only column"), .jobs = {{COMPUTES(13, DECODE), .options.columns = 1}}, ON_CPU},
    {TRAP_NEAR_MISS(decoded_columns, worker_cpu, "11 ms of 40"), .jobs = {{COMPUTES(11, DECODE)}},
     ALL_OF_IT(worker_cpu, 310)},

    {TRAP_FIRES(row_by_row, worker_cpu, "13 ms of 40"), .jobs = {{COMPUTES(13, FORMAT_ROW), .options.batch_size = 8}},
     ALL_OF_IT(worker_cpu, 310), .figures = {FIGURE(trap.share, 0.325)}},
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
