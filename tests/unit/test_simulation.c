/* The simulation against schedules that can be worked out by hand. */
#include "predict/simulation.h"

#include <setjmp.h>

#include <cmocka.h>

#define IN_ORDER(workers, prefetch) ((struct setting){workers, prefetch, false, true})

static struct workload workload_of(double cores, guint epochs, guint count, struct workload_batch batch)
{
    struct workload workload = {.epochs = g_array_new(FALSE, FALSE, sizeof(struct workload_epoch)),
                                .batches = g_array_new(FALSE, FALSE, sizeof(struct workload_batch)),
                                .scale = 1,
                                .workers = 2,
                                .cores = cores,
                                .worker_width = 1,
                                .trainer_width = 1};
    for (guint i = 0; i < epochs; i++)
        g_array_append_val(workload.epochs, ((struct workload_epoch){.first = i * count, .count = count, .scale = 1}));
    for (guint i = 0; i < epochs * count; i++)
        g_array_append_val(workload.batches, batch);
    return workload;
}

static struct workload_batch *batch_at(const struct workload *workload, guint index)
{
    return &g_array_index(workload->batches, struct workload_batch, index);
}

static void waiting_workers_scale_until_the_steps_bind(void **state)
{
    (void)state;
    struct workload workload = workload_of(1, 1, 80, (struct workload_batch){.fetch.off = 4, .step.off = 1});
    assert_float_equal(simulate_loop(&workload, IN_ORDER(1, 2)), 80 * 4 + 1, 1e-3);
    assert_float_equal(simulate_loop(&workload, IN_ORDER(2, 2)), 40 * 4 + 2, 1e-3);
    assert_float_equal(simulate_loop(&workload, IN_ORDER(8, 2)), 4 + 80, 1e-3);
    workload.shards = 2;
    assert_float_equal(simulate_loop(&workload, IN_ORDER(8, 2)), 40 * 4 + 2, 1e-3);
    workload_clear(&workload);
}

static void computing_workers_share_the_cores(void **state)
{
    (void)state;
    struct workload workload = workload_of(2, 1, 80, (struct workload_batch){.fetch.cpu = 1});
    assert_float_equal(simulate_loop(&workload, IN_ORDER(1, 2)), 80, 1e-3);
    assert_float_equal(simulate_loop(&workload, IN_ORDER(2, 2)), 40, 1e-3);
    assert_float_equal(simulate_loop(&workload, IN_ORDER(8, 2)), 40, 1e-3);
    workload.others = 2;
    assert_float_equal(simulate_loop(&workload, IN_ORDER(2, 2)), 80, 1e-3);
    workload_clear(&workload);
}

static void a_shared_lock_lets_no_more_through(void **state)
{
    (void)state;
    struct workload workload = workload_of(8, 1, 80, (struct workload_batch){.fetch = {.off = 1, .lock = 1}});
    workload.lock_bound = true;
    for (uint32_t workers = 1; workers <= 8; workers *= 2)
        assert_float_equal(simulate_loop(&workload, IN_ORDER(workers, 2)), 80, 1e-3);
    workload_clear(&workload);
}

static void persistent_workers_start_and_end_once(void **state)
{
    (void)state;
    struct workload workload = workload_of(2, 5, 2, (struct workload_batch){.fetch.off = 1});
    EACH(struct workload_epoch, epoch, workload.epochs) {
        epoch->setup.off = 10;
        epoch->end_s = 3;
    }
    assert_float_equal(simulate_loop(&workload, IN_ORDER(2, 2)), 5 * (10 + 1 + 3), 1e-3);
    assert_float_equal(simulate_loop(&workload, (struct setting){2, 2, true, true}), 10 + 5 + 3, 1e-3);
    workload_clear(&workload);
}

static void a_slow_batch_holds_up_the_rest_only_in_order(void **state)
{
    (void)state;
    struct workload workload = workload_of(2, 1, 40, (struct workload_batch){.fetch.off = 0.125, .step.off = 1});
    batch_at(&workload, 0)->fetch.off = 20;
    assert_float_equal(simulate_loop(&workload, IN_ORDER(2, 2)), 20 + 40, 1e-3);
    assert_float_equal(simulate_loop(&workload, (struct setting){2, 2, false, false}), 0.125 + 40, 1e-3);
    workload_clear(&workload);
}

static void deeper_prefetch_fills_during_a_long_step(void **state)
{
    (void)state;
    struct workload workload = workload_of(2, 1, 16, (struct workload_batch){.fetch.off = 1});
    batch_at(&workload, 7)->step.off = 100;
    assert_float_equal(simulate_loop(&workload, IN_ORDER(1, 2)), 8 + 100 + 6, 1e-3);
    assert_float_equal(simulate_loop(&workload, IN_ORDER(1, 8)), 8 + 100, 1e-3);
    workload_clear(&workload);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_workers_scale_until_the_steps_bind),
        cmocka_unit_test(computing_workers_share_the_cores),
        cmocka_unit_test(a_shared_lock_lets_no_more_through),
        cmocka_unit_test(persistent_workers_start_and_end_once),
        cmocka_unit_test(a_slow_batch_holds_up_the_rest_only_in_order),
        cmocka_unit_test(deeper_prefetch_fills_during_a_long_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
