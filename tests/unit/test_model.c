/* The model and the attribution, on generated event streams: simulated loaders, then the same with damage. */
#include "cases.h"

#include <math.h>

#define SEEDS 150

/* One epoch in which the fetches are slower than the steps. */
static struct job random_job(GRand *dice)
{
    static const enum st_state states[] = {ST_CPU, ST_STORAGE, ST_NETWORK};
    struct job job = {.fetch = SPAN(ST_CPU, 40, "slow@job.py", .jitter_ms = 20),
                      .step = SPAN(ST_CPU, 1, .jitter_ms = 4),
                      .handoff_ms = 0.1,
                      .handoff_cpu_ms = 0.1};
    job.batches = g_rand_int_range(dice, 20, MOST_BATCHES);
    job.options.num_workers = (uint32_t)g_rand_int_range(dice, 1, MOST_WORKERS);
    job.fetch.parts[0].state = states[g_rand_int_range(dice, 0, G_N_ELEMENTS(states))];
    return job;
}

static struct stream simulate(const struct job *job, GRand *dice)
{
    struct stream stream = stream_new();
    stream.dice = dice;
    stream_add_job(&stream, job);
    return stream;
}

static const char *planted_cause(const struct job *job)
{
    enum st_state state = job->fetch.parts[0].state;
    return state == ST_CPU ? "worker_cpu" : state_names[state];
}

static void a_whole_stream_gives_the_planted_cause(void **unused)
{
    (void)unused;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        struct job job = random_job(dice);
        g_auto(stream_t) stream = simulate(&job, dice);
        g_autoptr(diagnosis_t) report = stream_analyze(&stream, NULL);
        const struct loader_diagnosis *loader = diagnosis_loader(report, 0);
        const struct finding *finding = &g_array_index(report->findings, struct finding, 0);
        assert_string_equal(cause_name(report->verdict.cause), planted_cause(&job));
        assert_string_equal(finding->where.places[0].function, "slow");
        assert_int_equal(loader->batches, job.batches);
        assert_true(fabs(loader->wait_s - stream.wait_s) < 1e-5);
    }
}

static void missing_events_give_that_cause_or_unknown(void **unused)
{
    (void)unused;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        struct job job = random_job(dice);
        g_auto(stream_t) stream = simulate(&job, dice);
        double loss = g_rand_double(dice);
        for (guint i = stream.events->len; i-- > 0;)
            if (g_array_index(stream.events, struct typed_event, i).type != ST_EVENT_wait && g_rand_double(dice) < loss)
                g_array_remove_index(stream.events, i);
        g_autoptr(diagnosis_t) report = stream_analyze(&stream, NULL);
        const char *cause = cause_name(report->verdict.cause);
        if (!g_str_equal(cause, "unknown"))
            assert_string_equal(cause, planted_cause(&job));
    }
}

static void garble(struct typed_event *each, GRand *dice)
{
    struct st_wait *span = &each->event.wait;
    each->event.common.time += (uint64_t)g_rand_int_range(dice, -200, 200) * MS;
    if (each->type == ST_EVENT_stack)
        each->event.stack.parent = each->event.stack.id;
    if (each->type != ST_EVENT_wait && each->type != ST_EVENT_work)
        return;
    span->phase = (uint8_t)g_rand_int_range(dice, 0, ST_PHASE_COUNT);
    span->outcome = (uint8_t)g_rand_int_range(dice, 0, ST_OUTCOME_COUNT);
    span->duration_ns =
        g_rand_boolean(dice) ? span->duration_ns : (uint64_t)g_rand_int(dice) << g_rand_int_range(dice, 0, 33);
    span->index = g_rand_int_range(dice, -2, MOST_BATCHES);
    span->peer = TRAINER + g_rand_int_range(dice, -1, MOST_WORKERS);
    span->epoch = (uint32_t)g_rand_int_range(dice, 0, 3);
    span->sampler_ms = (float)g_rand_double_range(dice, 0, 100);
}

static void garbled_events_keep_the_sums(void **unused)
{
    (void)unused;
    for (guint32 seed = 0; seed < 4 * SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        struct job job = random_job(dice);
        g_auto(stream_t) stream = simulate(&job, dice);
        EACH(struct typed_event, each, stream.events)
            if (g_rand_double(dice) < 0.2)
                garble(each, dice);
        g_autoptr(diagnosis_t) report = stream_analyze(&stream, NULL);
        assert_non_null(finding_of(report->findings, report->verdict.cause));
    }
}

static guint pools_of(const char *stack)
{
    g_auto(stream_t) stream = stream_new();
    stream_add_job(&stream, &(struct job){.startup = SPAN(ST_CPU, 100, stack)});
    g_autoptr(diagnosis_t) report = stream_analyze(&stream, NULL);
    return report->pools->len;
}

static void a_pool_is_known_by_its_library_and_not_by_its_names(void **unused)
{
    (void)unused;
    assert_int_equal(pools_of("task@job.py < worker@/usr/lib/python3.12/multiprocessing/pool.py"), 1);
    assert_int_equal(pools_of("task@job.py < worker@/site-packages/multiprocess/pool.py"), 1);
    assert_int_equal(pools_of("task@job.py < _process_worker@/usr/lib/python3.12/concurrent/futures/process.py"), 1);
    assert_int_equal(pools_of("task@job.py < worker@/home/me/pool.py"), 0);
    assert_int_equal(pools_of("task@job.py < worker@/site-packages/layers/pool.py"), 0);
    assert_int_equal(pools_of("task@job.py < _process_worker@job.py"), 0);
    assert_int_equal(pools_of("task@job.py < _worker_loop@/home/me/worker.py"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_stream_gives_the_planted_cause),
        cmocka_unit_test(missing_events_give_that_cause_or_unknown),
        cmocka_unit_test(garbled_events_keep_the_sums),
        cmocka_unit_test(a_pool_is_known_by_its_library_and_not_by_its_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
