/* The table of causes: for each, its title, its evidence in this run's figures, and its advice. */
#include "diagnose/summary.h"

#include <math.h>
#include <string.h>

#define SAY(text, ...) g_string_append_printf(text, __VA_ARGS__)
#define SHOWN_STEPS 3

struct case_file {
    const struct attribution *attribution;
    const struct loader *loader;
    const struct load *load;
    const struct charge *charge;
    const json_t *steps, *what_if;
    GString *evidence, *advice;
};

const char *option_name(const struct loader *loader, const char *option)
{
    g_autofree char *prefixed = g_strconcat("dataloader_", option, NULL);
    return g_str_equal(loader->options.framework, "transformers") ? intern(prefixed) : option;
}

static double per_batch(const struct case_file *file, int part)
{
    return file->load->fetch_parts[part] / (double)MAX(file->load->fetches, 1);
}

static void say_pace(struct case_file *file)
{
    if (!file->load->mean_fetch_s)
        SAY(file->evidence, "%s of waiting a batch",
            say_time(file->charge->seconds / (double)MAX(file->loader->batches, 1)));
    else
        SAY(file->evidence, "%s a batch", say_time(file->load->mean_fetch_s));
    SAY(file->evidence, " against a %s step", say_time(file->load->step_s));
}

static void say_part(struct case_file *file, int part, const char *doing)
{
    say_pace(file);
    if (file->load->mean_fetch_s > 0)
        SAY(file->evidence, ", %s of it %s", say_time(per_batch(file, part)), doing);
}

static void say_steps(struct case_file *file, bool with_reads)
{
    int shown = 0;
    EACH_JSON(step, file->steps)
        if (shown < SHOWN_STEPS && number_in(step, "share") >= 0.05 && !g_str_equal(text_in(step, "name"), "other") &&
            (with_reads || !g_str_equal(text_in(step, "name"), "read")))
            SAY(file->evidence, "%s%s %.0f%%", shown++ ? " · " : "; by step: ", text_in(step, "name"),
                100 * number_in(step, "share"));
}

static void say_target(struct case_file *file, enum st_state state, const char *lead)
{
    g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    const char *top = NULL;
    double most = 0;
    EACH(struct worker, worker, file->loader->workers)
        EACH_POINTER(struct thread, life, worker->lives) {
            const struct process *process = life->process;
            GHashTableIter each;
            void *name = NULL;
            void *seconds = NULL;
            if (!process->targets[state])
                continue;
            for (g_hash_table_iter_init(&each, process->targets[state]);
                 g_hash_table_iter_next(&each, &name, &seconds);) {
                double *total = g_hash_table_lookup(totals, name);
                if (!total)
                    g_hash_table_insert(totals, name, total = g_new0(double, 1));
                *total += *(double *)seconds;
                top = *total > most ? name : top;
                most = MAX(most, *total);
            }
        }
    if (top && most > 0.01 * MIN(file->charge->seconds, 10))
        SAY(file->evidence, "; %s %s", lead, top);
}

/* Advises more workers, or says why not. */
static bool advise_workers(struct case_file *file)
{
    const struct load *load = file->load;
    const json_t *predicted = whatif_row(file->what_if, "recommended");
    uint32_t workers =
        predicted ? (uint32_t)number_in(predicted, "num_workers") : load_useful_workers(load, file->loader);
    if (predicted && workers > file->loader->options.num_workers) {
        SAY(file->advice, "%.1f of %.3g cores are free: ", load->free_cores, load->cores);
        whatif_say(file->advice, file->what_if, file->loader);
        SAY(file->advice, " (--what-if). ");
        return true;
    }
    if (workers > file->loader->options.num_workers) {
        SAY(file->advice, "%.1f of %.3g cores are free: set %s=%u. ", load->free_cores, load->cores,
            option_name(file->loader, "num_workers"), workers);
        return true;
    }
    if (load->cores > 0 && load->free_cores < USABLE_CORE)
        SAY(file->advice, "No core of %.3g is free for another worker. ", load->cores);
    return false;
}

static void advise_workers_or(struct case_file *file, const char *otherwise)
{
    if (advise_workers(file))
        SAY(file->advice, "Or %c%s", g_ascii_tolower(otherwise[0]), otherwise + 1);
    else
        SAY(file->advice, "%s", otherwise);
}

static void advise_persistence(struct case_file *file)
{
    if (file->loader->epochs > 1 && !file->loader->options.persistent_workers)
        SAY(file->advice, "Set %s=True, so that this is paid once and not %s times. ",
            option_name(file->loader, "persistent_workers"), say_count((double)file->loader->epochs));
}

static void say_per_epoch(struct case_file *file, const char *moment)
{
    double epochs = (double)MAX(file->loader->epochs, 1);
    SAY(file->evidence, "%s at the %s of ", say_time(file->charge->seconds / epochs), moment);
    if (epochs > 1)
        SAY(file->evidence, "each of %s epochs", say_count(epochs));
    else
        SAY(file->evidence, "the epoch");
}

static void on_unknown(struct case_file *file)
{
    SAY(file->evidence, "the trace does not show what the workers did during %s wait%s",
        say_count((double)file->charge->waits), plural((double)file->charge->waits));
    SAY(file->advice, "Run `stalltrace doctor`, check that the workers inherit LD_PRELOAD, and record again.");
}

static void on_no_workers(struct case_file *file)
{
    double states[STATE_COUNT] = {0};
    double total = 0;
    for (int part = 0; part < PART_COUNT; part++) {
        states[part_state(part)] += file->load->fetch_parts[part];
        total += file->load->fetch_parts[part];
    }
    say_pace(file);
    for (int state = 0, shown = 0; state < STATE_COUNT; state++)
        if (total > 0 && states[state] >= 0.1 * total)
            SAY(file->evidence, "%s%s %.0f%%", shown++ ? ", " : ": ", state_names[state], 100 * states[state] / total);
    say_steps(file, true);
    advise_workers_or(file, "Make a sample cheaper, or prepare the samples once ahead of training.");
}

static void on_sampler(struct case_file *file)
{
    SAY(file->evidence, "%s a batch drawing indices, against a %s step",
        say_time(file->charge->seconds / (double)MAX(file->loader->batches, 1)), say_time(file->load->step_s));
    SAY(file->advice, "The sampler runs in the training process, where workers cannot help. Compute the order once, or "
                      "with array operations.");
}

static void on_worker_startup(struct case_file *file)
{
    const char *method = file->loader->options.start_method;
    say_per_epoch(file, "start");
    SAY(file->evidence, "; a worker takes %s to set up", say_time(file->load->setup_s));
    advise_persistence(file);
    if (g_str_equal(method, "spawn") || g_str_equal(method, "forkserver"))
        SAY(file->advice,
            "With %s each worker imports the script and unpickles the dataset: use multiprocessing_context=\"fork\" "
            "where that is safe, or keep the dataset small.",
            method);
    else if (!file->advice->len)
        SAY(file->advice, "This is paid once. If it matters, do less in worker_init_fn.");
}

static void on_teardown(struct case_file *file)
{
    say_per_epoch(file, "end");
    advise_persistence(file);
    SAY(file->advice, "The loop waits for each worker to finish its batch and clean up: shorten that.");
}

static void on_handoff(struct case_file *file)
{
    SAY(file->evidence, "%s a batch between the end of its fetch and its arrival",
        say_time(file->charge->seconds / (double)MAX(file->loader->batches, 1)));
    SAY(file->advice,
        "Each tensor of a batch costs a shared-memory file and an exchange with its worker, and other objects are "
        "pickled. Have collate_fn return a few large tensors, in the smallest dtype that will do.");
    trainers_explain_pinning(file->attribution, file->evidence, file->advice);
}

static void on_snapshot(struct case_file *file)
{
    SAY(file->evidence, "%s a batch in the workers' state_dict, and %s of waiting",
        say_time(per_batch(file, PART_SNAPSHOT)),
        say_time(file->charge->seconds / (double)MAX(file->loader->batches, 1)));
    SAY(file->advice,
        "Raise snapshot_every_n_steps to the interval of your checkpoints, or keep the dataset's state small.");
}

static void on_first_batch(struct case_file *file)
{
    SAY(file->evidence, "an epoch's first batch takes up to %s, a later one %s",
        say_time(file->charge->longest_fetch_s), say_time(file->load->median_fetch_s));
    if (!file->loader->options.iterable)
        advise_persistence(file);
    SAY(file->advice,
        "Do less before the first sample: a smaller shuffle buffer, or what is opened and built there made once.");
}

static void on_idle_workers(struct case_file *file)
{
    uint32_t workers = file->loader->options.num_workers;
    SAY(file->evidence, "%u of %u workers had run out of data with most of the epoch to go; ",
        file->attribution->most_exhausted, workers);
    say_pace(file);
    SAY(file->advice, "Split the data into at least %u shards of about equal size, so that each worker has its share.",
        workers);
}

static void on_head_of_line(struct case_file *file)
{
    SAY(file->evidence, "%s slow batch%s, of up to %s against a usual %s, held up finished ones",
        say_count((double)file->charge->waits), file->charge->waits == 1 ? "" : "es",
        say_time(file->charge->longest_fetch_s), say_time(file->load->median_fetch_s));
    SAY(file->advice, "Mend the slow samples (--steps lists them), or, if the order may change, set in_order=False "
                      "(PyTorch 2.6 and later).");
}

static void on_shallow_prefetch(struct case_file *file)
{
    const struct st_loader *options = &file->loader->options;
    uint32_t burst = file->attribution->longest_burst;
    SAY(file->evidence, "the loop takes up to %u batches at once, and only %u are fetched ahead", burst,
        options->prefetch_factor * options->num_workers);
    SAY(file->advice, "Set %s=%u, so that the workers fetch during the long step.",
        option_name(file->loader, "prefetch_factor"),
        MAX((burst + options->num_workers - 1) / options->num_workers, options->prefetch_factor + 1));
}

static void on_worker_cpu(struct case_file *file)
{
    say_pace(file);
    if (file->attribution->queueing == CAUSE_worker_cpu &&
        per_batch(file, ST_RUNQUEUE) > 0.2 * file->load->mean_fetch_s)
        SAY(file->evidence, ", %s of it queueing for %.3g core%s", say_time(per_batch(file, ST_RUNQUEUE)),
            file->load->cores, plural(file->load->cores));
    say_steps(file, false);
    if (loader_has_thread_workers(file->loader))
        SAY(file->advice,
            "These workers are threads, which run Python one at a time: use processes, or make this work cheaper.");
    else
        advise_workers_or(file, "Make this work cheaper, do it once ahead of training, or move it to the GPU.");
}

static void on_storage(struct case_file *file)
{
    const struct load *load = file->load;
    say_part(file, ST_STORAGE, "in file calls and page faults");
    SAY(file->evidence, "; %s read by calls, %s from a local disk", say_bytes((double)load->storage_bytes),
        say_bytes((double)load->disk_bytes));
    say_target(file, ST_STORAGE, "slowest:");
    advise_workers_or(file, "Read fewer, larger pieces in order (pack small files into shards), or copy the data to a "
                            "faster disk or to memory.");
}

static void on_network(struct case_file *file)
{
    say_part(file, ST_NETWORK, "on the network");
    SAY(file->evidence, " and %s on the CPU", say_time(per_batch(file, ST_CPU) + per_batch(file, PART_OTHER_THREAD)));
    say_target(file, ST_NETWORK, "mostly with");
    advise_workers_or(file, "Make a batch's requests at once, fetch larger pieces, or keep a local copy.");
}

static void on_lock(struct case_file *file)
{
    say_part(file, ST_LOCK, "waiting for a lock");
    say_target(file, ST_LOCK, "the lock is");
    SAY(file->advice, "The workers take turns, so more of them will not help. Give each its own lock or file, or hold "
                      "the lock for less.");
}

static void on_sleep(struct case_file *file)
{
    say_part(file, ST_SLEEP, "asleep");
    SAY(file->advice, "Find out why this line sleeps: retries, rate limits and polling do so in silence. Mend what is "
                      "retried, or shorten the delay.");
}

static void on_subprocess(struct case_file *file)
{
    say_part(file, ST_SUBPROCESS, "waiting for a child process");
    advise_workers_or(file,
                      "Call a library in place of the program, keep one child running, or convert the data once.");
}

static void on_gc(struct case_file *file)
{
    say_part(file, PART_GC, "in the cyclic collector");
    SAY(file->advice, "Call gc.freeze() and raise gc.set_threshold(), or gc.disable(), in worker_init_fn; or use "
                      "arrays in place of many small containers.");
}

static void on_cpu_throttled(struct case_file *file)
{
    const struct load *load = file->load;
    say_part(file, ST_RUNQUEUE, "waiting for a core");
    SAY(file->evidence, "; the cgroup allows %.3g cores and was throttled for %s", load->quota,
        say_time(load->throttled_s));
    SAY(file->advice, "Raise the container's CPU limit to %u or more. Until then, more workers will not help.",
        file->loader->options.num_workers + 1);
}

static void on_too_many_threads(struct case_file *file)
{
    const struct thread *life = worker_life_at(&g_array_index(file->loader->workers, struct worker, 0), UINT64_MAX);
    SAY(file->evidence, "%u workers with up to %u threads each share %.3g core%s; ", file->loader->options.num_workers,
        file->load->threads, file->load->cores, plural(file->load->cores));
    say_pace(file);
    SAY(file->advice, "Give each worker one thread: %s.",
        threads_setting(file->attribution->model, life ? life->process : NULL));
}

static void on_cpu_affinity(struct case_file *file)
{
    say_part(file, ST_RUNQUEUE, "waiting for a core");
    SAY(file->evidence, "; the workers may use %u of the machine's %u cores", file->load->allowed_cpus,
        file->load->machine_cpus);
    SAY(file->advice, "Widen the mask: check taskset, Slurm's --cpus-per-task, OMP_PROC_BIND and KMP_AFFINITY, or call "
                      "os.sched_setaffinity in worker_init_fn.");
}

static void on_cpu_contention(struct case_file *file)
{
    const struct load *load = file->load;
    say_part(file, ST_RUNQUEUE, "waiting for a core");
    if (load->lives)
        SAY(file->evidence, "; the workers got %.1f of %.3g cores and the trainer %.1f",
            load->worker_cpu_s / MAX(file->loader->loop_s, 1e-9), load->cores, load->trainer_cores);
    else
        SAY(file->evidence, "; the program got %.1f of %.3g cores", load->trainer_cores, load->cores);
    SAY(file->advice,
        load->lives && load->trainer_cores > load->cores / 3
            ? "The training process competes with its workers: lower its threads with torch.set_num_threads."
            : "Other processes take the cores: move them or this job. More workers will not help.");
}

static const struct {
    const char *title;
    void (*describe)(struct case_file *);
} table[CAUSE_COUNT] = {
#define ROW(name, title) [CAUSE_##name] = {title, on_##name}
    ROW(unknown, "The trace does not show why."),
    ROW(no_workers, "The training thread loads its own data."),
    ROW(sampler, "The sampler is slow."),
    ROW(worker_startup, "The workers are slow to start."),
    ROW(teardown, "The workers are slow to end."),
    ROW(handoff, "Handing batches over is slow."),
    ROW(snapshot, "The loader's state snapshots are slow."),
    ROW(first_batch, "An epoch's first batch is slow."),
    ROW(idle_workers, "Most workers have no data."),
    ROW(head_of_line, "A few slow batches hold up the rest."),
    ROW(shallow_prefetch, "Too few batches are fetched ahead."),
    ROW(worker_cpu, "The workers are busy on the CPU."),
    ROW(storage, "The workers wait for storage."),
    ROW(network, "The workers wait for the network."),
    ROW(lock, "The workers wait for a lock."),
    ROW(sleep, "The workers sleep."),
    ROW(subprocess, "The workers wait for child processes."),
    ROW(gc, "The workers pause for the garbage collector."),
    ROW(cpu_throttled, "The container's CPU limit holds the workers back."),
    ROW(too_many_threads, "The workers have more threads than there are cores."),
    ROW(cpu_affinity, "The workers are confined to too few cores."),
    ROW(cpu_contention, "The workers compete with others for the CPU."),
};

json_t *causes_describe(const struct attribution *attribution, enum cause cause, const json_t *steps,
                        const json_t *what_if)
{
    g_autoptr(GString) evidence = g_string_new(NULL);
    g_autoptr(GString) advice = g_string_new(NULL);
    struct case_file file = {
        attribution, attribution->loader, &attribution->load, &attribution->charges[cause], steps, what_if, evidence,
        advice};
    table[cause].describe(&file);
    streams_explain(attribution, cause, evidence, advice);
    return finding_new(cause_names[cause], file.charge->seconds, table[cause].title, evidence->str,
                       g_strchomp(advice->str), where_in(attribution->model, file.charge->stacks));
}
