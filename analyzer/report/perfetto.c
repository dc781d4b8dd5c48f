/* A trace in the Trace Event JSON format, which Perfetto reads: alone, or merged with one of torch.profiler's. */
#include "base/problem.h"
#include "diagnosis/where.h"
#include "report/json.h"

#include <inttypes.h>

#define PID_LIMIT (1 << 22)   /* Linux's. Tracks of our own, and further machines, take numbers above it. */
#define FIRST_FLOW 0x40000000 /* clear of torch.profiler's */
#define COMPACT (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY)

struct perfetto {
    FILE *out;
    int64_t base_ns; /* the Unix time of timestamp 0; negative to take the first recording's start */
    uint64_t events, flows;
    int machines;
    double profiled_from_ns, profiled_to_ns; /* the other trace's events, in Unix time */
    bool overlaps;
};

struct track {
    struct perfetto *trace;
    const struct model *model;
    int64_t pid, tid;
};

struct loop {
    struct track track;
    const struct loader *loader;
    int number;
    const struct wait *previous;
};

static const char *const phase_names[ST_PHASE_COUNT] = {
    [ST_PHASE_ITER] = "iter(loader)", [ST_PHASE_NEXT] = "wait",          [ST_PHASE_SHUTDOWN] = "shutdown",
    [ST_PHASE_SETUP] = "set-up",      [ST_PHASE_OPEN] = "iter(dataset)", [ST_PHASE_FETCH] = "fetch",
    [ST_PHASE_EXIT] = "exit"};

static void separate(struct perfetto *trace)
{
    fputs(trace->events++ ? ",\n" : "\n", trace->out);
}

/* From integers: a double of microseconds since 1970 would round slices into each other. */
static void print_time(FILE *out, const char *key, int64_t ns)
{
    fprintf(out, ",\"%s\":%s%" PRId64 ".%03" PRId64, key, ns < 0 ? "-" : "", ABS(ns) / 1000, ABS(ns) % 1000);
}

static void open_event(const struct track *track, char type, const char *name, uint64_t time)
{
    g_autoptr(json_t) text = json_string(name ? name : "other");
    FILE *out = track->trace->out;
    separate(track->trace);
    fprintf(out, "{\"ph\":\"%c\",\"cat\":\"stalltrace\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"name\":", type,
            track->pid, track->tid);
    json_dumpf(text, out, COMPACT);
    print_time(out, "ts", (int64_t)(time + (uint64_t)track->model->unix_offset_ns - (uint64_t)track->trace->base_ns));
}

static void close_event(const struct track *track, json_t *arguments)
{
    if (arguments) {
        fputs(",\"args\":", track->trace->out);
        json_dumpf(arguments, track->trace->out, COMPACT | JSON_REAL_PRECISION(12));
    }
    json_decref(arguments);
    fputc('}', track->trace->out);
}

static void slice(const struct track *track, const char *name, uint64_t begin, uint64_t end, json_t *arguments)
{
    open_event(track, 'X', name, begin);
    print_time(track->trace->out, "dur", end > begin ? (int64_t)(end - begin) : 0);
    close_event(track, arguments);
}

static void count(const struct track *track, const char *name, uint64_t time, double value)
{
    open_event(track, 'C', name, time);
    close_event(track, json_pack("{so}", "value", json_figure(value)));
}

static void label(const struct track *track, const char *what, const char *name)
{
    open_event(track, 'M', what, track->model->window.begin);
    close_event(track, json_pack("{ss}", "name", name));
}

static struct track track_of(const struct track *machine, const struct process *process)
{
    int64_t pid = process->pid + (int64_t)PID_LIMIT * machine->trace->machines;
    return (struct track){machine->trace, machine->model, pid, pid};
}

static struct track track_of_thread(const struct track *machine, const struct thread *thread)
{
    struct track track = track_of(machine, thread->process);
    track.tid += thread->tid - thread->process->pid;
    return track;
}

static void add_process(const struct track *track, const struct process *process, const char *name)
{
    g_autofree char *full = g_strdup_printf("%s on %s", name, track->model->host);
    label(track, "process_name", full);
    for (uint32_t i = 0; i < process->memory_points; i++)
        count(track, "private memory (MB)", process->memory[i].time,
              (double)process->memory[i].private_kb * 1024 / 1e6);
    EACH(struct gpu_device, device, track->model->gpus)
        for (guint i = 0; process_gpus(process) >> device->index & 1 && i < device->readings->len; i++) {
            const struct gpu_reading *reading = &g_array_index(device->readings, struct gpu_reading, i);
            count(track, intern_printf("GPU %u busy (%%)", device->index),
                  MAX(reading->time.begin, track->model->window.begin), 100 * reading->busy);
        }
}

/* The trace has a span's seconds by state but not their order, so the slice below it shows the largest. */
static void add_work(const struct track *track, const struct work *work)
{
    double parts[PART_COUNT];
    double states[STATE_COUNT] = {0};
    int most = 0;
    json_t *arguments = work->phase == ST_PHASE_FETCH ? json_pack("{si}", "batch", work->index) : json_object();
    work_parts(work, parts);
    for (int part = 0; part < PART_COUNT; part++)
        states[part_state(part)] += parts[part];
    for (int state = 0; state < STATE_COUNT; state++) {
        g_autofree char *key = states[state] > 0 ? g_strconcat(state_names[state], "_ms", NULL) : NULL;
        if (key)
            json_object_set_new(arguments, key, json_figure(states[state] * 1e3));
        most = states[state] > states[most] ? state : most;
    }
    struct frame frames[MAX_FRAMES];
    int depth = frames_expand(track->model->frames, work_hottest_stack(track->model, work), frames);
    const struct frame *frame = &frames[explaining_frame(frames, depth)];
    if (depth)
        json_object_set_new(arguments, "where", json_frame(frame->function, frame->file, frame->line));
    slice(track, phase_names[work->phase], work->begin, work->end, arguments);
    slice(track, state_names[most], work->begin, work->end, NULL);
}

static void add_worker(const struct track *machine, const struct worker *worker, int loader)
{
    g_autofree char *name = g_strdup_printf("loader %d worker %d", loader, worker->id);
    EACH_POINTER(struct thread, life, worker->lives) {
        struct track track = track_of_thread(machine, life);
        if (is_main_thread(life))
            add_process(&track, life->process, name);
        label(&track, "thread_name", name);
        EACH(struct work, work, life->works)
            add_work(&track, work);
    }
    const struct timeline *timeline = worker->thread ? worker->thread->timeline : NULL;
    if (!timeline)
        return;
    struct track track = track_of_thread(machine, worker->thread);
    label(&track, "thread_name", name);
    for (uint64_t bin = 0; bin < TIMELINE_BINS; bin++) {
        int most = 0;
        for (int state = 0; state < STATE_COUNT; state++)
            most = timeline->seconds[bin][state] > timeline->seconds[bin][most] ? state : most;
        uint64_t begin = timeline->begin + bin * timeline->width;
        if (timeline->seconds[bin][most] > 0)
            slice(&track, state_names[most], begin, begin + timeline->width, NULL);
    }
}

static void arrow_end(const struct track *track, char type, uint64_t begin, uint64_t end)
{
    open_event(track, type, "batch", end - MIN((end - begin) / 2, 2000)); /* inside the slice, which it binds to */
    fprintf(track->trace->out, ",\"id\":%" PRIu64 ",\"bp\":\"e\"}", FIRST_FLOW + track->trace->flows);
}

static void add_wait(void *pointer, const struct wait *wait, const double seconds[CAUSE_COUNT])
{
    struct loop *loop = pointer;
    struct thread *maker = NULL;
    const struct work *fetch = wait->outcome == ST_BATCH ? wait_fetch(loop->track.model, wait, &maker) : NULL;
    json_t *arguments = json_pack("{sI}", "epoch", (json_int_t)wait->epoch);
    if (wait->outcome == ST_BATCH)
        json_object_update_new(
            arguments, json_pack("{si si}", "batch", wait->index, "worker", loader_worker_id(loop->loader, maker)));
    for (int cause = 0; cause < CAUSE_COUNT; cause++) {
        g_autofree char *key = seconds[cause] > 0 ? g_strconcat(cause_name(cause), "_ms", NULL) : NULL;
        if (key)
            json_object_set_new(arguments, key, json_figure(seconds[cause] * 1e3));
    }
    const struct wait *previous = loop->previous;
    if (previous && previous->outcome == ST_BATCH && previous->epoch == wait->epoch &&
        intervals_within(loop->loader->loops, previous->end, wait->begin) > 0)
        slice(&loop->track, "step", previous->end, wait->begin, NULL);
    slice(&loop->track, phase_names[wait->phase], wait->begin, wait->end, arguments);
    loop->previous = wait;
    if (fetch) {
        struct track worker = track_of_thread(&loop->track, maker);
        arrow_end(&worker, 's', fetch->begin, MIN(fetch->end, wait->end));
        arrow_end(&loop->track, 'f', MAX(wait->begin, MIN(fetch->end, wait->end)), wait->end);
        loop->track.trace->flows++;
    }
}

static int by_begin(const void *one, const void *other)
{
    return ORDER(((const struct interval *)one)->begin, ((const struct interval *)other)->begin);
}

/* A batch is ready from the end of its fetch until the loop has it. */
static void add_counters(const struct loop *loop)
{
    g_autoptr(GArray) changes = intervals_new(); /* a time, and 1 for one more */
    g_autofree char *ready_name = g_strdup_printf("loader %d ready batches", loop->number);
    g_autofree char *wait_name = g_strdup_printf("loader %d wait (ms)", loop->number);
    EACH(struct wait, wait, loop->loader->waits) {
        struct thread *maker = NULL;
        if (wait->outcome != ST_BATCH)
            continue;
        const struct work *fetch = wait_fetch(loop->track.model, wait, &maker);
        count(&loop->track, wait_name, wait->begin, 1e3 * loader_exposure(loop->loader, wait->begin, wait->end));
        if (fetch && fetch->end < wait->end)
            g_array_append_vals(changes, ((struct interval[]){{fetch->end, 1}, {wait->end, 0}}), 2);
    }
    g_array_sort(changes, by_begin);
    int ready = 0;
    EACH(struct interval, change, changes)
        count(&loop->track, ready_name, change->begin, ready += change->end ? 1 : -1);
}

static void add_recording(struct writer *writer, const struct examined *examined)
{
    struct perfetto *trace = writer->state;
    const struct model *model = examined->model;
    int first_loader = examined->first_loader;
    trace->overlaps |= (double)model->time.begin + (double)model->unix_offset_ns <= trace->profiled_to_ns &&
                       (double)model->time.end + (double)model->unix_offset_ns >= trace->profiled_from_ns;
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    if (trace->base_ns < 0)
        trace->base_ns = (int64_t)(model->window.begin + (uint64_t)model->unix_offset_ns);
    for (int i = 0; i < (int)model->loaders->len; i++) {
        const struct loader *loader = model->loaders->pdata[i];
        if (!writer_wants(writer, first_loader + i))
            continue;
        struct loop loop = {track_of(&(struct track){trace, model, 0, 0}, loader->process), loader, first_loader + i,
                            NULL};
        g_autofree char *name = g_strdup_printf("loader %d loop (%s)", loop.number,
                                                loader->described ? loader->options.dataset : "not described");
        if (g_hash_table_add(named, loader->process))
            add_process(&loop.track, loader->process, "trainer");
        /* A track of its own: loops interleave with each other, and with a profiler's slices on the real thread. */
        loop.track.tid = G_MAXINT32 - loop.number;
        label(&loop.track, "thread_name", name);
        EACH(struct worker, worker, loader->workers)
            add_worker(&loop.track, worker, loop.number);
        attribution_visit(&g_array_index(examined->attributions, struct attribution, i), add_wait, &loop);
        add_counters(&loop);
    }
    trace->machines++;
}

static json_t *events_of(json_t *other)
{
    return json_is_array(other) ? other : json_object_get(other, "traceEvents");
}

static json_t *read_torch_trace(struct perfetto *trace, const char *path)
{
    json_error_t error;
    size_t position = 0;
    json_t *event = NULL;
    g_autoptr(json_t) other = json_load_file(path, JSON_ALLOW_NUL, &error);
    if (!json_array_size(events_of(other))) {
        problem_set("cannot use %s: %s. --torch takes what export_chrome_trace() writes, unpacked if it is a .gz.",
                    path, other ? "it has no traceEvents" : error.text);
        return NULL;
    }
    /* Microseconds since 1970, or in later releases since baseTimeNanoseconds. */
    trace->base_ns = MAX(json_integer_value(json_object_get(other, "baseTimeNanoseconds")), 0);
    trace->profiled_from_ns = G_MAXDOUBLE;
    json_array_foreach(events_of(other), position, event) {
        if (g_strcmp0(json_string_value(json_object_get(event, "ph")), "X") != 0)
            continue;
        double begin = (double)trace->base_ns + 1e3 * json_number_value(json_object_get(event, "ts"));
        double length = 1e3 * json_number_value(json_object_get(event, "dur"));
        trace->profiled_from_ns = MIN(trace->profiled_from_ns, begin);
        trace->profiled_to_ns = MAX(trace->profiled_to_ns, begin + length);
    }
    return g_steal_pointer(&other);
}

/* The other trace's events and fields are kept. */
static bool begin(struct writer *writer)
{
    struct perfetto *trace = writer->state = g_new(struct perfetto, 1);
    *trace = (struct perfetto){.out = writer->out, .base_ns = -1};
    g_autoptr(json_t) other = writer->torch_trace ? read_torch_trace(trace, writer->torch_trace) : NULL;
    const char *key = NULL;
    size_t position = 0;
    json_t *value = NULL;
    if (writer->torch_trace && !other)
        return false;
    fputc('{', trace->out);
    json_object_foreach(other, key, value) {
        g_autoptr(json_t) field = json_pack("{sO}", key, value);
        if (!g_str_equal(key, "traceEvents") && json_dumpf(field, trace->out, COMPACT | JSON_EMBED) == 0)
            fputs(",\n", trace->out);
    }
    fputs("\"traceEvents\":[", trace->out);
    json_array_foreach(events_of(other), position, value) {
        separate(trace);
        json_dumpf(value, trace->out, COMPACT);
    }
    return true;
}

static bool finish(struct writer *writer, const struct diagnosis *diagnosis)
{
    const struct perfetto *trace = writer->state;
    fputs("\n]}\n", trace->out);
    if (!diagnosis->loaders->len)
        return problem_set("there is nothing to export: no data loader was seen. `stalltrace report` says what was.");
    return !writer->torch_trace || trace->overlaps ||
           problem_set("%s and %s do not overlap in time. Profile the run that you trace, with a PyTorch that has "
                       "Kineto (torch.profiler.kineto_available()).",
                       writer->torch_trace, writer->folder);
}

static void clear(struct writer *writer)
{
    g_free(writer->state);
}

const struct format format_perfetto = {begin, add_recording, finish, clear, .shows_notes = false};
