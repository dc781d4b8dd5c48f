/* What ends a job or stops it: a dead worker, a hang, a full /dev/shm or descriptor table. And growing memory. */
#include "diagnose/summary.h"

#include <signal.h>
#include <string.h>

#define HANG_S 3           /* without progress, where earlier batches or the kind of wait make that plain */
#define DOUBTFUL_HANG_S 15 /* where they do not */
#define HANG_FETCHES 10    /* times the longest fetch so far */
#define SPARE_DESCRIPTORS 12
#define GROWTH_KB 50000

static const struct thread *main_thread(const struct process *process)
{
    return process->threads->pdata[0];
}

static const struct wait *last_wait_with(const struct loader *loader, enum st_outcome outcome)
{
    for (guint i = loader->waits->len; i-- > 0;)
        if (g_array_index(loader->waits, struct wait, i).outcome == outcome)
            return &g_array_index(loader->waits, struct wait, i);
    return NULL;
}

static void add(json_t *findings, const char *cause, double seconds, const char *title, const GString *evidence,
                const char *advice, json_t *where)
{
    json_array_append_new(findings, finding_new(cause, seconds, title, evidence->str, advice, where));
}

static bool has_died(const struct process *process)
{
    return process->reaped && (process->status || (process->signal && process->signal != SIGTERM));
}

/* PyTorch ends a worker that outstays a shutdown with SIGTERM; any other SIGTERM came from outside. */
static bool was_terminated_early(const struct loader *loader, const struct process *process)
{
    if (!process->reaped || process->signal != SIGTERM)
        return false;
    EACH(struct wait, wait, loader->waits)
        if (wait->phase == ST_PHASE_SHUTDOWN && wait->begin >= process->life.begin && wait->begin <= process->reaped_at)
            return false;
    return last_wait_with(loader, ST_ERROR) != NULL;
}

static void say_batch(GString *evidence, const struct process *process)
{
    const GArray *works = main_thread(process)->works;
    const struct work *last = works->len ? &g_array_index(works, struct work, works->len - 1) : NULL;
    if (last && last->phase == ST_PHASE_FETCH)
        g_string_append_printf(evidence, last->outcome == ST_OPEN ? " in batch %d" : " after finishing batch %d",
                               last->index);
    else if (last)
        g_string_append(evidence, last->phase == ST_PHASE_EXIT ? " while ending" : " before its first batch");
}

static void report_death(const struct attribution *attribution, const struct worker *worker,
                         const struct process *process, json_t *findings)
{
    g_autoptr(GString) evidence = g_string_new(NULL);
    g_string_printf(evidence, "worker %d (pid %d) ", worker->id, process->pid);
    if (process->signal)
        g_string_append_printf(evidence, "was killed by signal %d (%s)", process->signal, g_strsignal(process->signal));
    else
        g_string_append_printf(evidence, "exited with status %d", process->status);
    say_batch(evidence, process);
    if (process->counters.private_kb)
        g_string_append_printf(evidence, ", with %s of private memory",
                               say_bytes((double)process->counters.private_kb * 1024));
    else
        g_string_append(evidence, "; it ended before its memory was measured");
    const char *advice = process->signal == SIGKILL
                             ? "SIGKILL is how the kernel ends a process when memory runs out: check dmesg or the "
                               "container's memory limit, and lower num_workers, prefetch_factor or the batch size."
                             : "Run that batch with num_workers=0 and PYTHONFAULTHANDLER=1 to see the crash. The line "
                               "shown is the last one sampled.";
    add(findings, "worker_died", 0, "A worker died.", evidence, advice,
        where_of_stack(attribution->model, main_thread(process)->last_stack));
}

static bool report_exhaustion(const struct attribution *attribution, const struct process *process, json_t *findings)
{
    g_autoptr(GString) evidence = g_string_new(NULL);
    const struct resource *shm = &process->shm;
    const struct resource *descriptors = &process->descriptors;
    const char *who = process == attribution->loader->process ? "the trainer" : "a worker";
    json_t *where = where_of_stack(attribution->model, main_thread(process)->last_stack);
    if (shm->seen && (shm->refused || (process->signal == SIGBUS && shm->used >= shm->limit / 10 * 9))) {
        g_string_printf(evidence, "/dev/shm holds %s and had no room for %s's batch; %s was in use: %s",
                        say_bytes((double)shm->limit), who, say_bytes((double)shm->used), shm->holders);
        add(findings, "shm_full", 0, "/dev/shm is full.", evidence,
            "Enlarge it (docker run --shm-size, or an emptyDir in memory on Kubernetes), or lower num_workers, "
            "prefetch_factor or the batch size. Clone any batch that the loop keeps.",
            where);
    } else if (descriptors->seen &&
               (descriptors->refused || descriptors->used + SPARE_DESCRIPTORS >= descriptors->limit)) {
        g_string_printf(evidence, "%s (pid %d) had %s descriptors open of a limit of %s: %s", who, process->pid,
                        say_count((double)descriptors->used), say_count((double)descriptors->limit),
                        descriptors->holders);
        add(findings, "fd_limit", 0, "A process ran out of file descriptors.", evidence,
            strstr(descriptors->holders, "shared tensors")
                ? "Each tensor from a worker holds a descriptor for as long as it is kept: keep batch.clone() instead, "
                  "or raise `ulimit -n`."
                : "Close what is opened for each sample, or raise `ulimit -n`.",
            where);
    } else {
        json_decref(where);
    }
    return evidence->len > 0;
}

static bool is_stuck(const struct attribution *attribution, const struct wait *wait, const struct thread *life)
{
    const struct thread *thread = life ? life : attribution->loader->thread;
    const struct st_sample *last = &thread->last_sample;
    const struct load *load = &attribution->load;
    bool has_history = attribution->loader->batches >= 3;
    double usual = HANG_FETCHES * MAX(load->median_fetch_s, load->mean_fetch_s);
    bool plain = last->state == ST_LOCK || last->phase == ST_PHASE_IDLE || (has_history && last->state != ST_CPU);
    double limit = MAX(plain ? HANG_S : DOUBTFUL_HANG_S, MAX(usual, 2 * load->longest_fetch_s));
    double still = last->state == ST_CPU && has_history ? limit : seconds_between(thread->still_since, last->time);
    return seconds_between(wait->begin, wait->end) >= limit && still >= limit && (last->state != ST_CPU || has_history);
}

static void report_hang(const struct attribution *attribution, const struct wait *wait, bool timed_out,
                        json_t *findings)
{
    const struct model *model = attribution->model;
    struct thread *life = model_worker_at(model, wait->peer, wait->end);
    if (!timed_out && !is_stuck(attribution, wait, life))
        return;
    const struct thread *thread = life ? life : attribution->loader->thread;
    enum st_state state = thread->last_sample.state;
    uint32_t stack = thread->last_stack;
    struct thread *maker = NULL;
    const struct work *fetch = wait_fetch(model, wait, &maker);
    if (timed_out && fetch && fetch->sightings) { /* the worker may have moved on since */
        const struct sighting *sighting =
            &g_array_index(model->sightings, struct sighting, fetch->first_sighting + fetch->sightings / 2);
        stack = sighting->stack;
        state = sighting->state;
    }
    g_autoptr(GString) evidence = g_string_new(NULL);
    double seconds = seconds_between(wait->begin, wait->end);
    g_string_printf(evidence, "the trainer (pid %d) %s %s, from %s into the trace, ", attribution->loader->process->pid,
                    timed_out ? "timed out after" : "has waited", say_time(seconds),
                    say_time(seconds_between(model->time.begin, wait->begin)));
    if (wait->phase != ST_PHASE_NEXT)
        g_string_append(evidence, wait->phase == ST_PHASE_ITER ? "in iter(loader)" : "for its workers to end");
    else
        g_string_append_printf(evidence, "for batch %d", wait->index);
    if (life)
        g_string_append_printf(evidence, " from worker %d (%s %d), which", loader_worker_id(attribution->loader, life),
                               is_main_thread(life) ? "pid" : "thread", life->tid);
    else
        g_string_append(evidence, ", and itself");
    bool idle = !fetch && thread->last_sample.phase == ST_PHASE_IDLE;
    g_string_append_printf(evidence, " is in the state %s", idle ? "idle" : state_names[state]);
    bool forked = life && g_str_equal(attribution->loader->options.start_method, "fork");
    const char *advice =
        idle ? "The worker has no task, so the batch was lost on its way: look in the job's output for an error from a "
               "queue's feeder thread."
        : state == ST_LOCK && forked
            ? "A lock that another thread held at fork stays held for ever. Start that thread after the workers, make "
              "the lock anew in worker_init_fn, or use multiprocessing_context=\"spawn\"."
        : state == ST_LOCK ? "Find who holds the lock that this line waits for."
                           : "This line does not return: give it a timeout, or find the sample that makes it stick.";
    add(findings, "hang", seconds, "The loader hangs.", evidence, advice, where_of_stack(model, idle ? 0 : stack));
}

/* Memory that grew, and was still growing in the last third of the worker's life. */
static double growth_of(const struct process *process)
{
    uint32_t count = process->memory_points;
    if (count < 4)
        return 0;
    uint32_t early = (count - 1) / 3;
    uint32_t later = (count - 1) * 2 / 3;
    double first = (double)process->memory[0].private_kb;
    double third = (double)process->memory[early].private_kb;
    double late = (double)process->memory[later].private_kb;
    double last = (double)process->counters.private_kb;
    double growth = last - first;
    return growth >= GROWTH_KB && last - late >= 0.15 * growth && late - third >= 0.15 * growth ? growth * 1024 : 0;
}

static void report_growth(const struct attribution *attribution, json_t *findings)
{
    const struct process *worst = NULL;
    EACH(struct worker, worker, attribution->loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            if (is_main_thread(life) && growth_of(life->process) > (worst ? growth_of(worst) : 0))
                worst = life->process;
    if (!worst)
        return;
    g_autoptr(GString) evidence = g_string_new(NULL);
    g_string_printf(evidence, "worker %d's private memory grew by %s to %s in %s, and was still growing",
                    loader_worker_id(attribution->loader, main_thread(worst)), say_bytes(growth_of(worst)),
                    say_bytes((double)worst->counters.private_kb * 1024),
                    say_time(seconds_between(worst->memory[0].time, worst->counters.time)));
    add(findings, "memory_growth", 0, "A worker's memory keeps growing.", evidence,
        "Look for a cache without a limit. A forked worker also copies each Python object that it touches: keep large "
        "lists as NumPy or Arrow arrays.",
        NULL);
}

void failures_find(const struct attribution *attribution, const struct recording *recording, json_t *findings)
{
    const struct loader *loader = attribution->loader;
    const struct wait *failed = last_wait_with(loader, ST_ERROR);
    const struct wait *open = last_wait_with(loader, ST_OPEN);
    bool hurt = failed || open || (recording && recording->status);
    bool explained = hurt && report_exhaustion(attribution, loader->process, findings);
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            if (!explained && is_main_thread(life) && (hurt || has_died(life->process)))
                explained = report_exhaustion(attribution, life->process, findings);
    size_t before = json_array_size(findings);
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            if (!explained && is_main_thread(life) &&
                (has_died(life->process) || was_terminated_early(loader, life->process)))
                report_death(attribution, worker, life->process, findings);
    explained |= json_array_size(findings) > before;
    bool timed_out = failed && loader->process->timed_out;
    if (!explained && (timed_out || open || failed))
        report_hang(attribution, timed_out || !open ? failed : open, timed_out, findings);
    report_growth(attribution, findings);
}
