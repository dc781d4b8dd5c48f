/* A window's report agrees with the report of a trace that holds only that window. Each job has three phases that
 * differ in all that they do, and the window is the second. */
#include "cases.h"
#include "report/json.h"

#include <math.h>

#define SEEDS 60
#define PHASES 3
#define RELATIVE 1e-3 /* the window takes in half of the gap on each side */
#define ABSOLUTE 1e-5

static void draw_phases(GRand *dice, struct job phases[PHASES])
{
    static const enum st_state states[] = {ST_CPU, ST_STORAGE, ST_NETWORK, ST_SLEEP, ST_RUNQUEUE, ST_LOCK};
    static const char *const stacks[PHASES] = {"early@job.py", "middle@job.py", "late@job.py"};
    struct st_loader options = {.num_workers = (uint32_t)g_rand_int_range(dice, 0, MOST_WORKERS),
                                .persistent_workers = g_rand_boolean(dice),
                                .batch_size = 8};
    uint32_t cpus = (uint32_t)g_rand_int_range(dice, 6, 9);
    for (int i = 0; i < PHASES; i++) {
        struct job *job = &phases[i];
        *job = (struct job){.options = options, .then = i + 1 < PHASES ? job + 1 : NULL, .shutdown_ms = 3.3};
        job->batches = g_rand_int_range(dice, 12, 30);
        job->epochs = g_rand_int_range(dice, 1, 3);
        /* Workers that persist would start in the trace of one phase, and not in its window, so that takes no time. */
        job->iter_ms = options.persistent_workers ? 0 : g_rand_double_range(dice, 1, 9);
        job->step = (struct span)SPAN(ST_CPU, g_rand_double_range(dice, 2, 30), stacks[i]);
        job->open = (struct span)SPAN(ST_CPU, g_rand_double_range(dice, 1, 9), stacks[i]);
        job->setup = (struct span)SPAN(ST_CPU, options.persistent_workers ? 0 : 7, "init@job.py");
        job->fetch.parts[0] = (struct part)PART(ST_CPU, g_rand_double_range(dice, 1, 60), stacks[i]);
        job->fetch.parts[1] = (struct part)PART(ST_CPU, g_rand_double_range(dice, 1, 60), stacks[i]);
        job->fetch.parts[1].state = states[g_rand_int_range(dice, 0, G_N_ELEMENTS(states))];
        job->fetch_bytes = (uint64_t)g_rand_int_range(dice, 100000, 9000000);
        job->cores = (struct cores){.allowed_cpus = cpus, .pool_threads = 2};
        job->cores.pool_queue_ms = g_rand_double_range(dice, 0, 50);
        job->cores.idle_ms = g_rand_double_range(dice, 0, 300);
        job->cores.steal_ms = g_rand_boolean(dice) ? g_rand_double_range(dice, 0, 400) : 0;
        job->cores.quota_millicpus = g_rand_boolean(dice) ? 0 : 3000;
        job->cores.throttled_ms = g_rand_double_range(dice, 0, 100);
    }
}

/* A count of the whole trace, ids, and bins whose edges may fall either side of a tie. */
static bool may_differ(const char *key)
{
    static const char *const keys[] = {"events", "pid", "tid", "timeline", NULL};
    return g_strv_contains(keys, key);
}

static void assert_same(const char *path, json_t *window, json_t *alone)
{
    const char *key = NULL;
    json_t *member = NULL;
    if (json_is_object(window)) {
        json_object_foreach(window, key, member)
            if (!may_differ(key))
                assert_same(intern_printf("%s.%s", path, key), member, json_object_get(alone, key));
    } else if (json_is_array(window) && json_array_size(window) == json_array_size(alone)) {
        for (size_t i = 0; i < json_array_size(window); i++)
            assert_same(intern_printf("%s[%zu]", path, i), json_array_get(window, i), json_array_get(alone, i));
    } else if (json_is_real(window) ? fabs(json_real_value(window) - json_real_value(alone)) >
                                          RELATIVE * json_real_value(alone) + ABSOLUTE
                                    : !json_equal(window, alone)) {
        fail_msg("%s is %s in the window, and %s alone", path, json_dumps(window, JSON_ENCODE_ANY),
                 json_dumps(alone, JSON_ENCODE_ANY));
    }
}

static uint64_t end_of_phases(struct job phases[PHASES], int count)
{
    g_auto(stream_t) stream = stream_new();
    const struct job *then = g_steal_pointer(&phases[count - 1].then);
    stream_add_job(&stream, phases);
    phases[count - 1].then = then;
    return stream.phase_end;
}

static struct diagnosis *diagnose_window(const struct job *job, uint64_t begin, uint64_t end)
{
    g_auto(stream_t) stream = stream_new();
    stream_add_job(&stream, job);
    stream.window = (struct window){.from_s = seconds_between(AT(0), begin), .to_s = seconds_between(AT(0), end)};
    return stream_analyze(&stream, NULL);
}

static void a_window_of_whole_epochs_gives_the_report_of_those_epochs(void **unused)
{
    (void)unused;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        struct job phases[PHASES];
        draw_phases(dice, phases);
        uint64_t begin = end_of_phases(phases, 1) + PHASE_GAP_NS / 2;
        uint64_t end = end_of_phases(phases, 2) + PHASE_GAP_NS / 2;
        g_autoptr(diagnosis_t) window = diagnose_window(phases, begin, end);
        phases[1].then = NULL;
        g_autoptr(diagnosis_t) alone = diagnose_window(&phases[1], 0, 0);
        json_auto_t *of_window = json_report(window, true);
        json_auto_t *of_alone = json_report(alone, true);
        assert_same(intern_printf("seed %u: report", seed), of_window, of_alone);
    }
}

static bool is_definition(enum st_event_type type)
{
    return type == ST_EVENT_process || type == ST_EVENT_code || type == ST_EVENT_stack || type == ST_EVENT_loader ||
           type == ST_EVENT_worker;
}

/* As the size cap leaves it: definitions are repeated, and the counters still run from each process's start. */
static struct diagnosis *diagnose_trimmed(const struct job *job, uint64_t begin)
{
    g_auto(stream_t) whole = stream_new();
    g_auto(stream_t) kept = stream_new();
    stream_add_job(&whole, job);
    kept.trimmed = true;
    EACH(struct typed_event, each, whole.events) {
        if (is_definition(each->type))
            each->event.common.time = MAX(each->event.common.time, begin);
        if (each->event.common.time >= begin)
            g_array_append_val(kept.events, *each);
    }
    return stream_analyze(&kept, NULL);
}

static void assert_close(const char *what, double actual, double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%s is %.4f, not %.4f", what, actual, expected);
}

/* Two workers that are always at work, and compute for a known share of it. */
static void a_window_with_any_edges_has_the_rates_of_a_steady_job(void **unused)
{
    (void)unused;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        double cpu_ms = g_rand_double_range(dice, 5, 95);
        struct job job = {.options.num_workers = 2,
                          .batches = MOST_BATCHES,
                          .step = SPAN(ST_CPU, 1, "train@job.py"),
                          .fetch.parts = {PART(ST_CPU, cpu_ms), PART(ST_STORAGE, 100 - cpu_ms)},
                          .fetch_bytes = 1000000,
                          .cores.allowed_cpus = 4};
        uint64_t begin = AT((uint64_t)g_rand_int_range(dice, 100, 1500));
        uint64_t end = begin + (uint64_t)g_rand_int_range(dice, 1000, 1500) * MS;
        g_autoptr(diagnosis_t) window = diagnose_window(&job, begin, end);
        g_autoptr(diagnosis_t) trimmed = diagnose_trimmed(&job, begin);
        const struct diagnosis *both[] = {window, trimmed};
        for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
            const struct loader_diagnosis *loader = diagnosis_loader(both[i], 0);
            double seconds = both[i]->wall_s;
            assert_close("the workers' cores", loader->load.worker_cpu_s / seconds, 2 * cpu_ms / 100, 0.01);
            assert_close("their lives", loader->load.worker_wall_s / seconds, 2, 0.01);
            assert_close("MB/s", (double)loader->load.storage_bytes / seconds / 1e6, 20, 0.1);
            assert_close("the share", both[i]->wait_share, 0.98, 0.01);
            assert_close("the fetch", loader->load.mean_fetch_s, 0.1, 1e-6);
            assert_close("the start-up", both[i]->startup.seconds, 0, 0);
        }
    }
}

static void a_death_outside_the_window_is_not_in_its_report(void **unused)
{
    (void)unused;
    g_auto(stream_t) stream = stream_new();
    stream_add_job(&stream, &(struct job){SLOW_LOADER});
    ADD(&stream, child_exit, child_exit, .pid = TRAINER, .time = AT(400), .child = WORKER(0), .signal = 9);
    g_autoptr(diagnosis_t) whole = stream_analyze(&stream, NULL);
    stream.window.to_s = 0.3;
    g_autoptr(diagnosis_t) window = stream_analyze(&stream, NULL);
    assert_int_equal(whole->verdict.cause, CAUSE_worker_died);
    assert_int_equal(window->verdict.cause, CAUSE_worker_cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_of_whole_epochs_gives_the_report_of_those_epochs),
        cmocka_unit_test(a_window_with_any_edges_has_the_rates_of_a_steady_job),
        cmocka_unit_test(a_death_outside_the_window_is_not_in_its_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
