/* A trace whose first chunks the size cap has removed. */
#include "cases.h"

#define SECOND UINT64_C(1000000000)
#define MINUTE (60 * SECOND)
#define BEGAN (100 * MINUTE)

/* A wait began after 2 minutes and is open 40 minutes later. Only the last 156 s are left. */
static struct model *read_hang(struct window window)
{
    struct model *model = model_new(window);
    model->trimmed = true;
    model->began = BEGAN;
    for (uint64_t waited = 40 * MINUTE - 156 * SECOND; waited <= 40 * MINUTE; waited += SECOND) {
        union st_event event = {.work = {.pid = TRAINER,
                                         .tid = TRAINER,
                                         .time = BEGAN + 2 * MINUTE + waited,
                                         .phase = ST_PHASE_NEXT,
                                         .outcome = ST_OPEN,
                                         .duration_ns = waited}};
        model_add(model, ST_EVENT_wait, &event);
    }
    model_finish(model);
    return model;
}

static void expect_wait(struct window window, uint64_t from_minute)
{
    struct model *model = read_hang(window);
    const struct loader *loader = model->loaders->pdata[0];
    const struct wait *wait = &g_array_index(loader->waits, struct wait, 0);
    assert_int_equal(model->time.begin, BEGAN);
    assert_int_equal(model->window.begin, wait->begin);
    assert_int_equal(wait->begin, BEGAN + from_minute * MINUTE);
    assert_int_equal(wait->end, BEGAN + 42 * MINUTE);
    model_free(model);
}

static void an_open_wait_keeps_its_length(void **unused)
{
    (void)unused;
    expect_wait((struct window){0}, 2);
}

static void a_window_counts_from_the_start(void **unused)
{
    (void)unused;
    expect_wait((struct window){.from_s = 41 * 60}, 41);
}

/* What is read begins with samples of a process and a stack that are defined only a minute later. */
static void a_generator_that_hung_before_the_definitions_were_repeated_is_found(void **unused)
{
    (void)unused;
    struct model *model = model_of_part((struct interval){BEGAN + 40 * MINUTE, UINT64_MAX}, BEGAN);
    for (uint64_t time = BEGAN + 38 * MINUTE; time <= BEGAN + 41 * MINUTE; time += SECOND) {
        const struct typed_event events[] = {
            EVENT(sample, sample, .pid = TRAINER, .tid = TRAINER, .time = time, .state = ST_LOCK, .weight_ms = 1000,
                  .stack = 2),
            EVENT(process, process, .pid = TRAINER, .time = time, .started = BEGAN, .program = "", .python = "3.12",
                  .host = "", .rank = -1),
            EVENT(code, code, .pid = TRAINER, .time = time, .id = 1, .function = "<module>", .file = "job.py",
                  .build_id = ""),
            EVENT(code, code, .pid = TRAINER, .time = time, .id = 2, .function = "rows", .file = "job.py",
                  .build_id = "", .generator = 1),
            EVENT(stack, stack, .pid = TRAINER, .time = time, .id = 1, .code = 1, .line = 9, .asks = 1),
            EVENT(stack, stack, .pid = TRAINER, .time = time, .id = 2, .parent = 1, .code = 2, .line = 3)};
        for (size_t i = 0; i < (time == BEGAN + 39 * MINUTE ? G_N_ELEMENTS(events) : 1); i++)
            model_add(model, events[i].type, &events[i].event);
    }
    model_finish(model);
    g_autoptr(diagnosis_t) diagnosis = diagnosis_new();
    diagnosis_merge(diagnosis, diagnose(model, NULL));
    model_free(model);
    diagnosis_judge(diagnosis, NO_LOADER);
    assert_int_equal(diagnosis->verdict.cause, CAUSE_hang);
    assert_string_equal(diagnosis->verdict.where.places[0].function, "rows");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_generator_that_hung_before_the_definitions_were_repeated_is_found),
        cmocka_unit_test(an_open_wait_keeps_its_length),
        cmocka_unit_test(a_window_counts_from_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
