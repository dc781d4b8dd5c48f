/* The decoder of CPython's line tables, against tables and answers from the interpreters themselves. */
#include "cpython/lines.c" // NOLINT(bugprone-suspicious-include): the unit tests link only the analyzer

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* Of `def f(x):`, `while x:`, 200 blank lines, `x = g(x,`, `1)`, `return x`: big steps, and steps back. */
static const struct example {
    int minor;
    size_t size;
    const char *table;
    struct {
        long offset;
        uint32_t line;
    } starts[16];
} examples[] = {
    {9, 12, "\x00\x01\x04\x7f\x00\x4a\x04\x01\x02\xff\x06\x02", {{0, 2}, {4, 203}, {8, 204}, {10, 203}, {16, 205}}},
    {10,
     18,
     "\x04\x01\x00\x7f\x04\x4a\x02\x01\x04\xff\x00\x81\x04\xb6\x00\x7f\x04\x4c",
     {{0, 2}, {4, 203}, {8, 204}, {10, 203}, {14, 2}, {18, 205}}},
    {11,
     54,
     "\x80\x00\xd8\x07\x08\xf0\x00\x4a\x03\x02\x06\xf5\x52\x06\x00\x07\x08\x88\x01\xd8\x03\x04\xf1\x03\x01\x07\x06\xf4"
     "\x00\x01\x07\x06\x80\x21\xf0\x53\x06\x00\x08\x09\xf0\x00\x4a\x03\x02\x06\xf0\x56\x06\x00\x09\x0a\x80\x18",
     {{0, 1}, {2, 2}, {6, 203}, {20, 204}, {22, 203}, {38, 2}, {42, 205}}},
    {14,
     28,
     "\x80\x00\xdf\x07\x08\xf4\x52\x06\x00\x07\x08\x88\x01\xd8\x03\x04\xf3\x03\x01\x07\x06\x82\x21\xe0\x08\x09\x80\x18",
     {{0, 1}, {2, 2}, {18, 203}, {30, 204}, {32, 203}, {46, 205}}},
};

static void agrees_with_cpython(void **state)
{
    (void)state;
    for (const struct example *e = examples; e < examples + sizeof examples / sizeof *examples; e++)
        for (size_t i = 0; e->starts[i].line; i++) {
            long end = e->starts[i + 1].line ? e->starts[i + 1].offset : e->starts[i].offset + 2;
            for (long offset = e->starts[i].offset; offset < end; offset += 2)
                assert_int_equal(st_line_at(e->minor, (const unsigned char *)e->table, e->size, 1, offset),
                                 e->starts[i].line);
        }
}

/* A racing read can give any bytes. The sanitizers catch a read past them. */
static void takes_any_table(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        size_t size = 1 + rand_r(&seed) % 24;
        unsigned char *table = malloc(size);
        for (size_t i = 0; i < size; i++)
            table[i] = rand_r(&seed);
        assert_true(st_line_at(9 + round % 3, table, size, 1, rand_r(&seed) % 600 - 100) > 0);
        free(table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_cpython), cmocka_unit_test(takes_any_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
