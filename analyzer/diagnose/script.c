/* Turns a loader's spans into the jobs that a replay schedules. A long run is thinned to evenly spaced stretches. */
#include "diagnose/replay.h"

#include <math.h>

#define MOST_BATCHES 8192
#define MOST_EPOCHS 32
#define STRETCH 64       /* batches in a row, which keeps bursts whole */
#define LOCK_BOUND 0.2   /* of the fetches' time */
#define FEWEST_KNOWN 0.9 /* of the fetches */

struct reader {
    struct script *script;
    const struct model *model;
    const struct loader *loader;
    const struct load *load;
    double step_cpu, step_off; /* shares of a step */
    guint missing;
};

static struct job job_of(const double parts[PART_COUNT], double scale)
{
    struct job job = {0, 0, scale * parts[ST_LOCK]};
    for (int part = 0; part < PART_COUNT; part++)
        if (part != ST_LOCK && part != ST_RUNQUEUE)
            *(part_state(part) == ST_CPU ? &job.cpu : &job.off) += scale * parts[part];
    return job;
}

static struct job job_of_work(const struct work *work, double scale)
{
    double parts[PART_COUNT];
    work_parts(work, parts);
    return job_of(parts, scale);
}

static struct job job_of_span(double seconds, double cpu)
{
    return (struct job){MIN(cpu, seconds), MAX(seconds - cpu, 0), 0};
}

static void add_job(struct job *sum, struct job job)
{
    *sum = (struct job){sum->cpu + job.cpu, sum->off + job.off, sum->lock + job.lock};
}

/* The share of a fetch that any batch would have cost. The rest of a worker's first is its opening. */
static double usual_share(const struct reader *reader, const struct thread *life, const struct work *fetch)
{
    double length = seconds_between(fetch->begin, fetch->end);
    double usual = reader->load->median_fetch_s;
    return is_first_fetch(life, fetch) && length > usual ? usual / length : 1;
}

/* Queueing for the GIL behind the next fetch is left out: it ends once the worker is ahead, so it sets no pace. */
static struct job job_of_receiving(const struct thread *life, const struct wait *wait, uint64_t begin)
{
    double seconds = seconds_between(begin, wait->end);
    double least = MIN(2 * wait->cpu_s, seconds);
    for (guint i = first_work_ending_after(life, begin); i < life->works->len; i++) {
        const struct work *work = &g_array_index(life->works, struct work, i);
        if (work->begin >= wait->end)
            break;
        double overlap = seconds_between(MAX(begin, work->begin), MIN(wait->end, work->end));
        seconds -= overlap > 0 ? job_of_work(work, overlap / seconds_between(work->begin, work->end)).cpu : 0;
    }
    return job_of_span(MAX(seconds, least), wait->cpu_s);
}

static struct scripted_batch read_batch(struct reader *reader, const struct wait *wait, double step)
{
    struct scripted_batch batch = {.step = {step * reader->step_cpu, step * reader->step_off, 0}};
    struct thread *life = NULL;
    const struct work *fetch = wait_fetch(reader->model, wait, &life);
    if (!reader->loader->workers->len) {
        double seconds = MAX(seconds_between(wait->begin, wait->end) - wait->sampler_s, 0);
        double all = reader->load->mean_fetch_s * (double)reader->load->fetches;
        batch.fetch = all > 0 ? job_of(reader->load->fetch_parts, seconds / all) : job_of_span(seconds, wait->cpu_s);
        batch.receive.cpu = wait->sampler_s;
    } else if (fetch) {
        batch.awaited = fetch->end > wait->begin;
        batch.fetch = job_of_work(fetch, usual_share(reader, life, fetch));
        batch.receive = job_of_receiving(life, wait, MAX(wait->begin, fetch->end));
    } else {
        batch.fetch = job_of(reader->load->fetch_parts, 1 / (double)MAX(reader->load->fetches, 1));
        reader->missing++;
    }
    return batch;
}

static void read_beginnings(const struct reader *reader, struct scripted_epoch *epoch, struct interval time)
{
    const struct script *script = reader->script;
    double with_data = script->shards ? MIN(script->shards, script->workers) : script->workers;
    EACH(struct worker, worker, reader->loader->workers) {
        const struct thread *life = worker_life_at(worker, time.end);
        for (guint i = life ? first_work_ending_after(life, time.begin) : 0; life && i < life->works->len; i++) {
            const struct work *work = &g_array_index(life->works, struct work, i);
            if (work->phase == ST_PHASE_SETUP)
                add_job(&epoch->setup, job_of_work(work, 1.0 / script->workers));
            else if (work->phase == ST_PHASE_OPEN)
                add_job(&epoch->opening, job_of_work(work, 1 / with_data));
            else if (work->outcome == ST_BATCH)
                add_job(&epoch->opening, job_of_work(work, (1 - usual_share(reader, life, work)) / with_data));
            if (work->phase == ST_PHASE_FETCH || work->end >= time.end)
                break;
        }
    }
}

static void read_epoch(struct reader *reader, const struct wait *first, const struct wait *end, guint allowance)
{
    GArray *batches = reader->script->batches;
    struct scripted_epoch epoch = {.first = batches->len};
    guint seen = 0;
    guint stride = ((guint)(end - first) + allowance - 1) / allowance;
    for (const struct wait *wait = first; wait < end; wait++) {
        double seconds = wait->outcome == ST_REPLAY ? 0 : seconds_between(wait->begin, wait->end);
        if (wait->phase == ST_PHASE_ITER) {
            add_job(&epoch.start, job_of_span(seconds, wait->cpu_s));
        } else if (wait->outcome != ST_BATCH) {
            epoch.end_s += seconds;
        } else if (seen++ / STRETCH % stride == 0) {
            double step = wait + 1 < end ? intervals_within(reader->loader->loops, wait->end, wait[1].begin) : 0;
            struct scripted_batch batch = read_batch(reader, wait, step);
            g_array_append_val(batches, batch);
        }
    }
    epoch.count = batches->len - epoch.first;
    epoch.scale = (double)seen / MAX(epoch.count, 1);
    read_beginnings(reader, &epoch, (struct interval){first->begin, end[-1].end});
    g_array_append_val(reader->script->epochs, epoch);
}

/* Samples tell the share of the steps that wanted a core, and the counters how much of one they got. */
static void read_steps(struct reader *reader)
{
    const struct loader *loader = reader->loader;
    g_autoptr(GArray) entries = profile_entries(loader->thread->steps);
    double steps = MAX(loader->loop_s - loader->wait_s, 1e-9);
    double sampled = profile_seconds(loader->thread->steps);
    double used = reader->load->trainer_cores * loader->loop_s;
    double wanted = 0;
    EACH(struct wait, wait, loader->waits)
        used -= wait->cpu_s;
    EACH(struct profile_entry, entry, entries)
        wanted += entry->state == ST_CPU || entry->state == ST_RUNQUEUE ? steps * entry->seconds / sampled : 0;
    wanted = sampled > 0 ? wanted : CLAMP(used, 0, steps);
    double queued = MIN(MAX(wanted - MAX(used, wanted / 4), 0), (double)loader->thread->totals.runqueue_ns / 1e9);
    reader->step_cpu = (wanted - queued) / steps;
    reader->step_off = 1 - wanted / steps;
    reader->script->trainer_width = wanted > steps / 4 ? CLAMP(used / wanted, 1, MAX(reader->load->cores, 1)) : 1;
}

static void read_workers(struct script *script, const struct loader *loader, const struct load *load)
{
    double in_spans = 0;
    uint32_t with_data = 0;
    EACH(struct worker, worker, loader->workers) {
        with_data += worker->batches > 0;
        EACH_POINTER(struct thread, life, worker->lives)
            EACH(struct work, work, life->works)
                in_spans += work->phase == ST_PHASE_FETCH ? 0 : job_of_work(work, 1).cpu;
    }
    in_spans += job_of(load->fetch_parts, 1).cpu;
    script->worker_width = in_spans > 0 ? CLAMP(load->worker_cpu_s / in_spans, 1, MAX(load->cores, 1)) : 1;
    script->lock_bound =
        script->workers > 1 && load->fetch_parts[ST_LOCK] > LOCK_BOUND * load->mean_fetch_s * (double)load->fetches;
    script->shards = loader->options.shards;
    if (loader->options.iterable && with_data < script->workers && loader->batches > 2 * script->workers)
        script->shards = with_data;
}

static int by_length(const void *one, const void *other)
{
    const struct job *first = one;
    const struct job *second = other;
    return ORDER(first->cpu + first->off, second->cpu + second->off);
}

static struct job median_receive(const struct script *script, bool awaited)
{
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(struct job));
    EACH(struct scripted_batch, batch, script->batches)
        if (batch->awaited == awaited)
            g_array_append_val(jobs, batch->receive);
    g_array_sort(jobs, by_length);
    return jobs->len ? g_array_index(jobs, struct job, jobs->len / 2) : (struct job){0, 0, 0};
}

bool script_read(struct script *script, const struct model *model, const struct loader *loader, const struct load *load)
{
    double own = load->trainer_cores + load->worker_cpu_s / loader->loop_s;
    *script = (struct script){.epochs = g_array_new(FALSE, FALSE, sizeof(struct scripted_epoch)),
                              .batches = g_array_new(FALSE, FALSE, sizeof(struct scripted_batch)),
                              .workers = loader->workers->len,
                              .cores = load->cores,
                              .others = MAX(load->cores - load->free_cores - own, 0)};
    struct reader reader = {.script = script, .model = model, .loader = loader, .load = load};
    read_steps(&reader);
    read_workers(script, loader, load);

    const struct wait *end = &g_array_index(loader->waits, struct wait, loader->waits->len);
    guint epochs = 0;
    guint stride = (guint)MAX((loader->epochs + MOST_EPOCHS - 1) / MOST_EPOCHS, 1);
    for (const struct wait *first = (void *)loader->waits->data, *next = first; first < end; first = next) {
        while (next < end && next->epoch == first->epoch)
            next++;
        double share = (double)(next - first) * stride / loader->waits->len;
        if (epochs++ % stride == 0)
            read_epoch(&reader, first, next, (guint)MAX(share * MOST_BATCHES, STRETCH));
    }
    for (int awaited = 0; awaited < 2 && script->workers; awaited++)
        script->usual_receive[awaited] = median_receive(script, awaited);
    script->scale = (double)epochs / MAX(script->epochs->len, 1);
    return script->batches->len && reader.missing <= (1 - FEWEST_KNOWN) * script->batches->len;
}

void script_clear(struct script *script)
{
    g_array_unref(script->epochs);
    g_array_unref(script->batches);
}
