/* How much of the disk a recording may keep. */
#include "cases.h"
#include "record/allowance.h"

#define MB UINT64_C(1000000)
#define GB (1000 * MB)

static void by_default_a_folder_keeps_a_gigabyte_or_a_tenth(void **unused)
{
    (void)unused;
    struct allowance_facts facts = {.least = MB, .room_at_start = 500 * GB, .free = 500 * GB, .sharers = 1};
    assert_int_equal(allowance_for(&facts).now, GB);
    facts.sharers = 8;
    assert_int_equal(allowance_for(&facts).now, GB / 8);
    facts.room_at_start = 2 * GB;
    assert_int_equal(allowance_for(&facts).now, 200 * MB / 8);
}

static void space_is_given_back_down_to_the_least(void **unused)
{
    (void)unused;
    struct allowance_facts facts = {.least = MB, .room_at_start = 500 * GB, .free = GB, .own = GB, .sharers = 1};
    assert_int_equal(allowance_for(&facts).now, 200 * MB);
    facts.max_size = 10 * GB;
    assert_int_equal(allowance_for(&facts).now, GB);
    facts.free = 0;
    facts.own = MB;
    assert_int_equal(allowance_for(&facts).now, MB);
    assert_int_equal(allowance_for(&facts).most, 10 * GB);
}

static void all_shares_fit_under_the_cap(void **unused)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    (void)unused;
    for (int round = 0; round < 10000; round++) {
        struct allowance_facts facts = {.least = MB,
                                        .room_at_start = g_rand_int_range(random, 0, 30000) * MB,
                                        .free = g_rand_int_range(random, 0, 30000) * MB,
                                        .own = g_rand_int_range(random, 0, 100) * MB,
                                        .ended = g_rand_int_range(random, 0, 1000) * MB,
                                        .sharers = (unsigned)g_rand_int_range(random, 1, 64)};
        struct allowance allowance = allowance_for(&facts);
        assert_true(allowance.now <= allowance.most);
        assert_true(allowance.most * facts.sharers + MIN(facts.ended, allowance.ended) <=
                    MIN(GB, facts.room_at_start / 10));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_default_a_folder_keeps_a_gigabyte_or_a_tenth),
        cmocka_unit_test(space_is_given_back_down_to_the_least),
        cmocka_unit_test(all_shares_fit_under_the_cap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
