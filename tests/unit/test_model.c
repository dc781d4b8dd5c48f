/* The model and the attribution, on generated event streams: simulated loaders, then the same with damage. */
#include "predict/predict.h"
#include "report/format.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <math.h>

#define SEEDS 150
#define TRAINER 100
#define MS 1000000ULL
#define START (1000 * MS)
#define MOST_WORKERS 5
#define MOST_BATCHES 60

struct typed_event {
    enum st_event_type type;
    union st_event event;
};

struct simulation {
    GArray *events;
    double wait_s;
    int batches, workers;
    enum st_state state;
};

#define ADD(simulation, name, layout, ...) \
    g_array_append_val((simulation)->events, ((struct typed_event){ST_EVENT_##name, {.layout = {__VA_ARGS__}}}))

static void announce(struct simulation *simulation, int pid)
{
    ADD(simulation, process, process, .pid = pid, .tid = pid, .time = START, .started = START, .program = "",
        .python = "3.12", .host = "", .rank = -1, .machine_cpus = 64);
}

static void add_fetch(struct simulation *simulation, int pid, int index, uint64_t begin, uint64_t length)
{
    float ms = (float)length / MS;
    enum st_state state = simulation->state;
    ADD(simulation, sample, sample, .pid = pid, .tid = pid, .time = begin + length / 2, .state = state,
        .waits_in = state, .phase = ST_PHASE_FETCH, .weight_ms = ms, .stack = 7);
    ADD(simulation, work, work, .pid = pid, .tid = pid, .time = begin + length, .phase = ST_PHASE_FETCH,
        .outcome = ST_BATCH, .duration_ns = length, .index = index, .cpu_ms = state == ST_CPU ? ms : 0,
        .storage_ms = state == ST_STORAGE ? ms : 0, .network_ms = state == ST_NETWORK ? ms : 0);
}

/* One epoch in which each worker is two batches ahead at most, and the fetches are slower than the steps. */
static struct simulation simulate(GRand *dice)
{
    static const enum st_state states[] = {ST_CPU, ST_STORAGE, ST_NETWORK};
    struct simulation simulation = {g_array_new(FALSE, FALSE, sizeof(struct typed_event)), 0,
                                    g_rand_int_range(dice, 20, MOST_BATCHES), g_rand_int_range(dice, 1, MOST_WORKERS),
                                    states[g_rand_int_range(dice, 0, 3)]};
    uint64_t free_at[MOST_WORKERS] = {0};
    uint64_t delivered[MOST_BATCHES] = {0};
    uint64_t now = START;
    announce(&simulation, TRAINER);
    ADD(&simulation, code, code, .pid = TRAINER, .time = START, .id = 5, .function = "slow", .file = "job.py",
        .build_id = "");
    ADD(&simulation, stack, stack, .pid = TRAINER, .time = START, .id = 7, .code = 5, .line = 3);
    ADD(&simulation, loader, loader, .pid = TRAINER, .time = START, .dataset = "Data", .file = "job.py", .role = "",
        .framework = "", .start_method = "fork", .num_workers = (uint32_t)simulation.workers, .prefetch_factor = 2,
        .in_order = 1);
    for (int worker = 0; worker < simulation.workers; worker++) {
        announce(&simulation, TRAINER + 1 + worker);
        ADD(&simulation, worker, worker, .pid = TRAINER, .time = START, .worker = worker,
            .worker_pid = TRAINER + 1 + worker);
    }
    for (int index = 0; index < simulation.batches; index++) {
        int worker = index % simulation.workers;
        uint64_t asked = index < 2 * simulation.workers ? START : delivered[index - 2 * simulation.workers];
        uint64_t begin = MAX(asked, free_at[worker]);
        free_at[worker] = begin + (uint64_t)g_rand_int_range(dice, 40, 60) * MS;
        add_fetch(&simulation, TRAINER + 1 + worker, index, begin, free_at[worker] - begin);
        delivered[index] = MAX(now, free_at[worker]) + MS / 10;
        ADD(&simulation, wait, wait, .pid = TRAINER, .tid = TRAINER, .time = delivered[index], .phase = ST_PHASE_NEXT,
            .outcome = ST_BATCH, .duration_ns = delivered[index] - now, .index = index, .peer = TRAINER + 1 + worker,
            .cpu_ms = 0.1F);
        simulation.wait_s += seconds_between(now, delivered[index]);
        now = delivered[index] + (uint64_t)g_rand_int_range(dice, 1, 5) * MS;
    }
    return simulation;
}

/* Runs every stage, and checks the two sums that hold for any stream. */
static struct diagnosis *analyze(const GArray *events)
{
    struct model *model = model_new((struct window){0});
    EACH(struct typed_event, each, events)
        model_add(model, each->type, &each->event);
    model_finish(model);
    g_autoptr(GArray) attributions = ARRAY_OF(struct attribution);
    struct diagnosis *part = diagnose(model, attributions);
    struct diagnosis *report = diagnosis_new();
    predict(model, part);
    diagnosis_merge(report, part);
    diagnosis_judge(report, NO_LOADER);
    struct writer nowhere = {
        .out = fopen("/dev/null", "w"), .only_loader = NO_LOADER, .details = {true, true, true, true, true, true}};
    format_text.finish(&nowhere, report);
    format_json.finish(&nowhere, report);
    format_csv.add_recording(&nowhere, &(struct examined){model, attributions, 0, 1});
    fclose(nowhere.out);
    EACH(struct attribution, attribution, attributions) {
        const struct loader *loader = attribution->loader;
        double charged = 0;
        for (int cause = 0; cause < CAUSE_COUNT; cause++) {
            assert_true(attribution->charges[cause].seconds >= 0);
            charged += attribution->charges[cause].seconds;
        }
        assert_true(fabs(charged - loader->wait_s) < 1e-6);
        attribution_clear(attribution);
        EACH(struct worker, worker, loader->workers) {
            double states[STATE_COUNT] = {0};
            double unaccounted = 0;
            worker_states(model, worker, states, model->window, NULL, 0);
            EACH_POINTER(struct thread, life, worker->lives)
                unaccounted += seconds_between(MAX(life->life.begin, model->window.begin), life->life.end);
            for (int state = 0; state < STATE_COUNT; state++)
                unaccounted -= states[state];
            assert_true(fabs(unaccounted) < 1e-6);
        }
    }
    model_free(model);
    return report;
}

static const char *planted_cause(const struct simulation *simulation)
{
    return simulation->state == ST_CPU ? "worker_cpu" : state_names[simulation->state];
}

static void a_whole_stream_gives_the_planted_cause(void **unused)
{
    (void)unused;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        struct simulation simulation = simulate(dice);
        g_autoptr(diagnosis_t) report = analyze(simulation.events);
        const struct loader_diagnosis *loader = diagnosis_loader(report, 0);
        const struct finding *finding = &g_array_index(report->findings, struct finding, 0);
        assert_string_equal(cause_name(report->verdict.cause), planted_cause(&simulation));
        assert_string_equal(finding->where.places[0].function, "slow");
        assert_int_equal(loader->batches, simulation.batches);
        assert_true(fabs(loader->wait_s - simulation.wait_s) < 1e-5);
        g_array_unref(simulation.events);
    }
}

static void missing_events_give_that_cause_or_unknown(void **unused)
{
    (void)unused;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        struct simulation simulation = simulate(dice);
        double loss = g_rand_double(dice);
        for (guint i = simulation.events->len; i-- > 0;)
            if (g_array_index(simulation.events, struct typed_event, i).type != ST_EVENT_wait &&
                g_rand_double(dice) < loss)
                g_array_remove_index(simulation.events, i);
        g_autoptr(diagnosis_t) report = analyze(simulation.events);
        const char *cause = cause_name(report->verdict.cause);
        if (!g_str_equal(cause, "unknown"))
            assert_string_equal(cause, planted_cause(&simulation));
        g_array_unref(simulation.events);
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
        struct simulation simulation = simulate(dice);
        EACH(struct typed_event, each, simulation.events)
            if (g_rand_double(dice) < 0.2)
                garble(each, dice);
        g_autoptr(diagnosis_t) report = analyze(simulation.events);
        assert_non_null(finding_of(report->findings, report->verdict.cause));
        g_array_unref(simulation.events);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_stream_gives_the_planted_cause),
        cmocka_unit_test(missing_events_give_that_cause_or_unknown),
        cmocka_unit_test(garbled_events_keep_the_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
