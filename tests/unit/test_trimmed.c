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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_open_wait_keeps_its_length),
        cmocka_unit_test(a_window_counts_from_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
