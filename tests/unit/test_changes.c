/* Where a loader's wait changed, and what is no change. */
#include "cases.h"

#define BATCHES 10 /* of a slice */

/* So many slices, with this wait and step for each batch. */
struct pace {
    int slices;
    double wait_ms, step_ms;
};

static GArray *stretches_of(const struct pace *paces, int repeats)
{
    g_autoptr(GArray) history = ARRAY_OF(struct slice);
    GArray *stretches = ARRAY_OF(struct stretch);
    uint64_t now = 0;
    while (repeats-- > 0)
        for (const struct pace *pace = paces; pace->slices; pace++) {
            g_autoptr(GArray) part = ARRAY_OF(struct slice);
            for (int i = 0; i < pace->slices; i++) {
                struct slice slice = {
                    {now, 0}, BATCHES * pace->wait_ms / 1e3, BATCHES * pace->step_ms / 1e3, BATCHES, 1};
                slice.time.end = now += (uint64_t)(BATCHES * (pace->wait_ms + pace->step_ms) * MS);
                g_array_append_val(part, slice);
            }
            history_extend(history, part);
        }
    stretches_find(history, 0, stretches);
    return stretches;
}

#define STRETCHES(repeats, ...) stretches_of((struct pace[]){__VA_ARGS__, {0, 0, 0}}, repeats)
#define ASSERT_NO_CHANGE(...)                                 \
    do {                                                      \
        g_autoptr(GArray) stretches = STRETCHES(__VA_ARGS__); \
        assert_int_equal(stretches->len, 0);                  \
    } while (0)

static void an_incident_in_a_long_run_keeps_its_edges(void **unused)
{
    (void)unused;
    g_autoptr(GArray) stretches = STRETCHES(1, {900, 2, 98}, {20, 150, 100}, {900, 2, 98});
    const struct stretch *all = (const void *)stretches->data;
    assert_int_equal(stretches->len, 3);
    assert_true(all[1].rose && !all[2].rose && all[1].from_s == 900 && all[1].to_s == 950);
    assert_float_equal(slice_share(&all[1].all), 0.6, 1e-6);
    assert_float_equal(slice_excess(&all[1].all, &all[0].all), 200 * 0.148, 1e-6);
}

static void a_warm_cache_is_a_change_and_no_rise(void **unused)
{
    (void)unused;
    g_autoptr(GArray) stretches = STRETCHES(1, {20, 300, 100}, {60, 1, 100});
    assert_int_equal(stretches->len, 2);
    assert_false(g_array_index(stretches, struct stretch, 1).rose);
}

static void a_loop_that_only_waits_can_slow_too(void **unused)
{
    (void)unused;
    g_autoptr(GArray) stretches = STRETCHES(1, {100, 100, 1}, {100, 210, 1});
    assert_true(stretches->len == 2 && g_array_index(stretches, struct stretch, 1).rose);
}

static void these_are_no_change(void **unused)
{
    (void)unused;
    ASSERT_NO_CHANGE(1, {100, 100, 1}, {100, 190, 1});               /* less than double */
    ASSERT_NO_CHANGE(1, {10, 100, 1}, {10, 250, 1});                 /* the same, for a brief one */
    ASSERT_NO_CHANGE(1, {100, 1, 100}, {100, 9, 100});               /* still little beside the step */
    ASSERT_NO_CHANGE(1, {100, 50, 500}, {100, 50, 20});              /* only the steps got faster */
    ASSERT_NO_CHANGE(1, {50, 1, 100}, {1, 9000, 100}, {50, 1, 100}); /* one slow batch */
    ASSERT_NO_CHANGE(8, {10, 1, 100}, {4, 300, 100});                /* the job's own rhythm */
}

static void epoch_starts_and_ends_are_in_no_slice(void **unused)
{
    (void)unused;
    struct job later = {.options.num_workers = 2,
                        .batches = 30,
                        .epochs = 5,
                        .iter_ms = 3000,
                        .shutdown_ms = 2000,
                        .open = SPAN(ST_STORAGE, 4000),
                        .step = SPAN(ST_CPU, 20),
                        .fetch = SPAN(ST_CPU, 5)};
    struct job job = {
        .options.num_workers = 2, .batches = 30, .epochs = 5, .step = later.step, .fetch = later.fetch, .then = &later};
    g_auto(stream_t) stream = stream_new();
    stream_add_job(&stream, &job);
    g_autoptr(diagnosis_t) diagnosis = stream_analyze(&stream, NULL);
    assert_true(diagnosis->wait_share > 0.8 && diagnosis_loader(diagnosis, 0)->history->len > 10);
    assert_int_equal(diagnosis_loader(diagnosis, 0)->stretches->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_incident_in_a_long_run_keeps_its_edges),
        cmocka_unit_test(a_warm_cache_is_a_change_and_no_rise),
        cmocka_unit_test(a_loop_that_only_waits_can_slow_too),
        cmocka_unit_test(these_are_no_change),
        cmocka_unit_test(epoch_starts_and_ends_are_in_no_slice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
