/* Times and sizes, as people type them. */
#include "base/units.h"
#include "cases.h"

struct spelling {
    const char *text;
    double value;
};

static void assert_read(double (*parse)(const char *), const struct spelling *spellings)
{
    for (; spellings->text; spellings++)
        if (MAX(parse(spellings->text), -1) != spellings->value)
            fail_msg("'%s' is %g, not %g", spellings->text, parse(spellings->text), spellings->value);
}

static void a_time_may_have_several_units_in_any_spelling(void **unused)
{
    (void)unused;
    assert_read(parse_seconds,
                (struct spelling[]){{"90", 90},         {"1m30s", 90}, {"2S", 2},       {"2sec", 2},
                                    {" 2 Seconds ", 2}, {"1.5m", 90},  {"250ms", 0.25}, {"6 h 10 min", 22200},
                                    {"1d", 86400},      {".5s", 0.5},  {"1e2", 100},    {"", -1},
                                    {"s", -1},          {"-1s", -1},   {"1m30", -1},    {"1 30s", -1},
                                    {"2x", -1},         {"nan", -1},   {"1e999", -1},   {NULL, 0}});
}

static void a_size_may_have_binary_units(void **unused)
{
    (void)unused;
    assert_read(parse_bytes, (struct spelling[]){{"1GiB", 0x1p30},
                                                 {"1Gi", 0x1p30},
                                                 {"1 gb", 0x1p30},
                                                 {"1.5M", 0x1.8p20},
                                                 {"4096", 4096},
                                                 {"1G1M", -1},
                                                 {"G", -1},
                                                 {"1X", -1},
                                                 {NULL, 0}});
}

static void a_moment_of_a_long_run_has_hours_and_minutes(void **unused)
{
    (void)unused;
    assert_string_equal(say_moment(22200), "6 h 10 min");
    assert_string_equal(say_moment(12.5), "12.5 s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_time_may_have_several_units_in_any_spelling),
        cmocka_unit_test(a_size_may_have_binary_units),
        cmocka_unit_test(a_moment_of_a_long_run_has_hours_and_minutes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
