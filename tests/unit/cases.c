#include "cases.h"

#include <math.h>

#define TOLERANCE 5e-6 /* a span keeps its parts in 16 bits, and findings are rounded to a microsecond */

struct table {
    const struct rule_case *cases;
    size_t count;
    enum coverage coverage;
};

static double number_at(const void *member, enum figure_type type)
{
    switch (type) {
    case FIGURE_BOOL:
        return *(const bool *)member;
    case FIGURE_INT:
        return *(const int *)member;
    case FIGURE_UNSIGNED:
        return *(const unsigned *)member;
    case FIGURE_U64:
        return (double)*(const uint64_t *)member;
    default:
        return *(const double *)member;
    }
}

static void assert_near(const char *what, double actual, double expected)
{
    if (!(fabs(actual - expected) <= TOLERANCE))
        fail_msg("%s is %.6f, not %.6f", what, actual, expected);
}

static void assert_text(const char *what, const char *actual, const char *expected)
{
    if (g_strcmp0(actual, expected) != 0)
        fail_msg("%s is %s, not %s", what, actual ? actual : "NULL", expected ? expected : "NULL");
}

void assert_figures(const void *actual, const struct figure figures[MOST_FIGURES])
{
    for (const struct figure *figure = figures; figure < figures + MOST_FIGURES && figure->member; figure++) {
        const void *member = (const char *)actual + figure->offset;
        if (figure->type == FIGURE_TEXT)
            assert_text(figure->member, *(const char *const *)member, figure->text);
        else if (figure->type == FIGURE_OF_TRAP)
            assert_near(figure->member, trap_figure(member, figure->member), figure->value);
        else
            assert_near(figure->member, number_at(member, figure->type), figure->value);
    }
}

static struct diagnosis *diagnose_case(const struct rule_case *row)
{
    g_auto(stream_t) stream = stream_new();
    stream.unread_share = row->unread_share;
    stream.source = row->source;
    stream_add_jobs(&stream, row->jobs);
    for (int i = 0; i < MOST_EVENTS && row->events[i].event.common.pid; i++)
        g_array_append_val(stream.events, row->events[i]);
    if (row->add_events)
        row->add_events(&stream);
    for (enum st_event_type type = 0; type < ST_EVENT_COUNT; type++)
        if (row->lost[type])
            stream_drop(&stream, type);
    return stream_analyze(&stream, NULL);
}

static void assert_waits(const struct diagnosis *diagnosis, const double waited_ms[CAUSE_COUNT])
{
    double waited_s[CAUSE_COUNT] = {0};
    EACH(struct finding, finding, diagnosis->findings)
        waited_s[finding->cause] += cause_kind(finding->cause) == KIND_WAIT ? finding->seconds : 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        assert_near(cause_name(cause), waited_s[cause], waited_ms[cause] / 1e3);
}

/* Rounding may leave a loader's cause of waiting with no time, and that is no finding. */
static bool has_fired(const struct rule_case *row, const struct diagnosis *diagnosis)
{
    const struct finding *finding = finding_of(diagnosis->findings, row->cause);
    const struct trap_finding *trap = trap_of(diagnosis, row->trap);
    if (row->trap)
        return trap && (!trap->explains || (finding && trap_behind_finding(diagnosis, finding)));
    if (!finding)
        return false;
    return cause_kind(finding->cause) != KIND_WAIT || finding->loader == NO_LOADER || finding->seconds > 0;
}

static void check_case(void **state)
{
    const struct rule_case *row = *state;
    g_autoptr(diagnosis_t) diagnosis = diagnose_case(row);
    const struct finding *finding = finding_of(diagnosis->findings, row->cause);
    const struct loader_diagnosis *loader = diagnosis_loader(diagnosis, 0);
    assert_waits(diagnosis, row->waited_ms);
    assert_string_equal(cause_name(diagnosis->verdict.cause), cause_name(row->verdict));
    assert_int_equal(has_fired(row, diagnosis), !row->near_miss);
    const struct trap_finding *trap = trap_of(diagnosis, row->trap);
    guint fixes = loader ? loader->prediction.fixes->len : 0;
    struct diagnosed diagnosed = {*diagnosis,
                                  loader ? *loader : (struct loader_diagnosis){0},
                                  finding ? *finding : (struct finding){0},
                                  trap ? *trap : (struct trap_finding){0},
                                  fixes ? g_array_index(loader->prediction.fixes, struct fix, 0) : (struct fix){0},
                                  diagnosis->loaders->len,
                                  fixes};
    assert_figures(&diagnosed, row->figures);
}

static enum coverage coverage_of(enum cause cause)
{
    switch (cause_kind(cause)) { /* no default, so that a new kind has to be given its table */
    case KIND_WAIT:
        return COVERS_WAITS;
    case KIND_FAILURE:
    case KIND_WARNING:
        return COVERS_FAILURES;
    case KIND_JOB:
        return COVERS_JOBS;
    }
    return COVERS_NOTHING;
}

static void assert_covered(const struct table *table, const char *name, enum cause cause, const char *trap)
{
    bool fires = false;
    bool misses = false;
    for (const struct rule_case *row = table->cases; row < table->cases + table->count; row++)
        if (g_strcmp0(row->trap, trap) == 0 && (trap || row->cause == cause))
            *(row->near_miss ? &misses : &fires) = true;
    if (!fires || !misses)
        fail_msg("%s has no %s", name, fires ? "near miss" : "case that fires");
}

static void every_rule_has_a_case_and_a_near_miss(void **state)
{
    const struct table *table = *state;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (coverage_of(cause) == table->coverage)
            assert_covered(table, cause_name(cause), cause, NULL);
    g_autoptr(GPtrArray) rules = rules_list();
    EACH_POINTER(const struct rule, rule, rules)
        if (table->coverage == COVERS_TRAPS)
            assert_covered(table, rule->name, CAUSE_unknown, rule->name);
}

int run_cases(const struct rule_case *cases, size_t count, enum coverage coverage)
{
    struct table table = {cases, count, coverage};
    struct CMUnitTest tests[count + (coverage != COVERS_NOTHING)];
    for (size_t i = 0; i < count; i++)
        tests[i] =
            (struct CMUnitTest){.name = cases[i].name, .test_func = check_case, .initial_state = (void *)&cases[i]};
    if (coverage != COVERS_NOTHING)
        tests[count] = (struct CMUnitTest)cmocka_unit_test_prestate(every_rule_has_a_case_and_a_near_miss, &table);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
