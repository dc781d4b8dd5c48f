/* The comparison of two traces. The jobs have no workers, so an iteration is a fetch and a step. */
#include "cases.h"
#include "compare/compare.h"
#include "report/comparison.h"

#include <string.h>

/* What the figures of a case can name. Of each array, the first element. */
struct compared {
    guint pairs, differences, mismatches, moves[BREAKDOWN_COUNT], startup_moves;
    struct change startup;
    struct loader_pair pair;
    struct difference difference;
    struct moved moved[BREAKDOWN_COUNT], startup_moved;
    int partner;                         /* the loader of the first trace in that pair */
    int mismatch_before, mismatch_after; /* ids, or NO_LOADER */
};
#define IS(member, value) FIGURE_IN(struct compared, member, value)
#define NAMED(member, text) TEXT_IN(struct compared, member, text)

struct comparison_case {
    const char *name;
    struct job before[MOST_JOBS], after[MOST_JOBS];
    struct figure figures[MOST_FIGURES];
    const char *opens_with, *never_says;
};

/* clang-format off */
#define LOOP(count, fetch_ms, step_ms) \
    .batches = (count), .fetch = SPAN(ST_CPU, fetch_ms, "load@job.py"), .step = SPAN(ST_CPU, step_ms, "train@job.py")

/* The first iteration is the warm-up and the last has no step, which leaves 20 steady ones of 50 ms. With no spread,
 * the noise is 5% of that. */
#define USUAL LOOP(22, 40, 10)
#define SLEEPING .batches = 22, .fetch = SPAN(ST_SLEEP, 40, "load@job.py"), .step = SPAN(ST_CPU, 10, "train@job.py")
#define STEADY_IS(member, value) IS(pair.changes[STEADY].member, value)

static const struct comparison_case cases[] = {
    {"the same job has no difference", {{USUAL}}, {{USUAL}},
     .figures = {IS(pairs, 1), IS(differences, 0), IS(mismatches, 0), STEADY_IS(trend, TREND_WITHIN_NOISE), STEADY_IS(change_s, 0),
      STEADY_IS(before.count, 20), STEADY_IS(before.mean_s, 0.05), IS(pair.warm_up_before, 1)}},
    {"slower by 3 ms, which is said once", {{USUAL}}, {{LOOP(22, 43, 10)}},
     .figures = {STEADY_IS(trend, TREND_SLOWER), STEADY_IS(change_s, 0.003), STEADY_IS(noise_s, 0.0025),
      STEADY_IS(noise_is_measured, true), IS(pair.changes[STEADY_WAIT].trend, TREND_SLOWER),
      IS(pair.changes[STEADY_STEP].trend, TREND_WITHIN_NOISE), IS(differences, 1), IS(difference.period, STEADY)}},
    {"the total comes first, and a part that does not matter is left out", {{LOOP(60, 100, 10)}},
     {{LOOP(60, 10, 10), .odd = {{0, SPAN(ST_CPU, 250)}}}}, .figures = {IS(pair.changes[FIRST_BATCH].trend, TREND_SLOWER)},
     .opens_with = "Training takes 78% less time: 6.6 s → 1.4 s. It waited for data 91% of the time before, and 59% after.",
     .never_says = "is slower"},
    {"runs of different lengths are compared per batch", {{LOOP(20, 40, 10)}}, {{LOOP(40, 40, 10)}}, .figures = {IS(pairs, 1)},
     .opens_with = "Training takes about as long: 50 ms → 50 ms per batch.", .never_says = "load differed"},
    {"a busier machine is said", {{SLEEPING, .cores = {.allowed_cpus = 2, .idle_ms = 1970}}},
     {{SLEEPING, .cores = {.allowed_cpus = 2, .idle_ms = 880}}}, .figures = {IS(pairs, 1)},
     .opens_with = "Training takes about as long: 1.1 s → 1.1 s. It waited for data 81% of the time before, and 81% after.\n"
                   "The machine's load differed: other programs used 0.0 of its cores before, and 1.0 after."},
    {"not slower by 2 ms", {{USUAL}}, {{LOOP(22, 42, 10)}},
     .figures = {STEADY_IS(trend, TREND_WITHIN_NOISE), STEADY_IS(change_s, 0.002), IS(differences, 0)}},
    {"faster by 3 ms, against 5% of the smaller", {{USUAL}}, {{LOOP(22, 37, 10)}},
     .figures = {STEADY_IS(trend, TREND_FASTER), STEADY_IS(change_s, -0.003), STEADY_IS(noise_s, 0.00235), IS(differences, 1)}},
    {"not faster by 2 ms", {{USUAL}}, {{LOOP(22, 38, 10)}}, .figures = {STEADY_IS(trend, TREND_WITHIN_NOISE), IS(differences, 0)}},
    /* Of ten blocks, one is 90 ms off the mean and nine are 10: the error is sqrt(9000 / 9 / 10) = 10 ms. */
    {"one slow batch is noise", {{USUAL}}, {{USUAL, .odd = {{10, SPAN(ST_CPU, 240)}}}},
     .figures = {STEADY_IS(trend, TREND_WITHIN_NOISE), STEADY_IS(change_s, 0.01), STEADY_IS(after.error_s, 0.01),
      STEADY_IS(noise_s, 0.03), STEADY_IS(after.median_s, 0.05), IS(moves[LATER_BY_CAUSE], 0)}},
    {"a short run is slower by over 100 ms", {{LOOP(6, 40, 10)}}, {{LOOP(6, 150, 10)}},
     .figures = {STEADY_IS(trend, TREND_SLOWER), STEADY_IS(noise_is_measured, false), STEADY_IS(noise_s, 0.1)}},
    {"a short run is not slower by 90 ms", {{LOOP(6, 40, 10)}}, {{LOOP(6, 130, 10)}},
     .figures = {STEADY_IS(trend, TREND_WITHIN_NOISE), STEADY_IS(change_s, 0.09), IS(differences, 0)}},
    {"a period that one side lacks is unknown", {{USUAL}}, {{LOOP(2, 40, 10)}},
     .figures = {STEADY_IS(trend, TREND_UNKNOWN), STEADY_IS(after.count, 0), IS(pair.changes[EPOCH_START].trend, TREND_UNKNOWN),
      IS(differences, 0)}},
    {"one steady iteration is known", {{USUAL}}, {{LOOP(3, 40, 10)}},
     .figures = {STEADY_IS(trend, TREND_WITHIN_NOISE), STEADY_IS(after.count, 1)}},

    {"the warm-up takes in a second slow iteration",
     {{USUAL}}, {{USUAL, .odd = {{0, SPAN(ST_CPU, 440)}, {1, SPAN(ST_CPU, 150)}}}},
     .figures = {IS(pair.warm_up_after, 2), IS(pair.changes[FIRST_BATCH].after.mean_s, 0.45 + 0.16), IS(differences, 1),
      IS(difference.period, FIRST_BATCH), IS(difference.change.trend, TREND_SLOWER), STEADY_IS(change_s, 0),
      STEADY_IS(after.count, 19), IS(moved[FIRST_BY_CAUSE].before_s, 0.04), IS(moved[FIRST_BY_CAUSE].after_s, 0.59)}},
    {"the warm-up leaves out one of under three times the usual",
     {{USUAL}}, {{USUAL, .odd = {{0, SPAN(ST_CPU, 440)}, {1, SPAN(ST_CPU, 130)}}}},
     .figures = {IS(pair.warm_up_after, 1), IS(pair.changes[FIRST_BATCH].change_s, 0.4), STEADY_IS(after.count, 20)}},
    {"a later epoch starts slower", {{USUAL, .epochs = 2}}, {{USUAL, .epochs = 2, .iter_ms = 200}},
     .figures = {IS(pair.changes[EPOCH_START].trend, TREND_SLOWER), IS(pair.changes[EPOCH_START].before.mean_s, 0.05),
      IS(pair.changes[EPOCH_START].after.mean_s, 0.25), STEADY_IS(change_s, 0), STEADY_IS(after.count, 40)}},
    {"an epoch ends faster", {{USUAL, .shutdown_ms = 210}}, {{USUAL, .shutdown_ms = 10}},
     .figures = {IS(differences, 1), IS(difference.period, EPOCH_END), IS(difference.change.trend, TREND_FASTER),
      IS(difference.change.change_s, -0.2)}},
    {"the start-up is slower by over a quarter",
     {{USUAL, .startup = SPAN(ST_CPU, 500, "scan@job.py")}}, {{USUAL, .startup = SPAN(ST_CPU, 630, "scan@job.py")}},
     .figures = {IS(startup.trend, TREND_SLOWER), IS(startup.change_s, 0.13), IS(startup.noise_s, 0.125), IS(differences, 1),
      IS(difference.period, STARTUP), IS(startup_moves, 1), IS(startup_moved.before_s, 0.5),
      IS(startup_moved.after_s, 0.63)}},
    {"the start-up is not slower by under a quarter",
     {{USUAL, .startup = SPAN(ST_CPU, 500, "scan@job.py")}}, {{USUAL, .startup = SPAN(ST_CPU, 620, "scan@job.py")}},
     .figures = {IS(startup.trend, TREND_WITHIN_NOISE), IS(differences, 0), IS(startup_moves, 0)}},

    {"a cause and its frame moved by over a tenth of an iteration", {{USUAL}}, {{LOOP(22, 46, 10)}},
     .figures = {IS(moves[LATER_BY_CAUSE], 1), NAMED(moved[LATER_BY_CAUSE].name, "no_workers"),
      IS(moved[LATER_BY_CAUSE].before_s, 0.04), IS(moved[LATER_BY_CAUSE].after_s, 0.046), IS(moves[WAIT_BY_FRAME], 1),
      NAMED(moved[WAIT_BY_FRAME].name, "load (job.py)"), IS(moved[WAIT_BY_FRAME].size_s, 0.006),
      IS(moves[STEP_BY_FRAME], 0), IS(moves[FIRST_BY_CAUSE], 0)}},
    {"nothing moved by under a tenth", {{USUAL}}, {{LOOP(22, 44, 10)}},
     .figures = {STEADY_IS(trend, TREND_SLOWER), IS(moves[LATER_BY_CAUSE], 0), IS(moves[WAIT_BY_FRAME], 0)}},
    {"time went from the wait to the step", {{USUAL}}, {{LOOP(22, 30, 20)}},
     .figures = {STEADY_IS(trend, TREND_WITHIN_NOISE), IS(differences, 2), IS(difference.period, STEADY_WAIT),
      IS(difference.change.change_s, -0.01), IS(pair.changes[STEADY_STEP].change_s, 0.01), IS(moves[STEP_BY_FRAME], 1),
      NAMED(moved[STEP_BY_FRAME].name, "train (job.py)")}},
    {"a frame's time is by the step, though each epoch's last is not seen",
     {{LOOP(4, 40, 10), .epochs = 10}}, {{LOOP(4, 40, 20), .epochs = 10}},
     .figures = {IS(moved[STEP_BY_FRAME].before_s, 0.01), IS(moved[STEP_BY_FRAME].after_s, 0.02)}},

    {"loaders pair by place",
     {{USUAL, .options.line = 1}, {USUAL, .options.line = 2}}, {{USUAL, .options.line = 2}, {USUAL, .options.line = 1}},
     .figures = {IS(pairs, 2), IS(partner, 1), IS(mismatches, 0)}},
    {"loaders that moved pair by dataset",
     {{USUAL, .options.dataset = "Text"}, {USUAL, .options.dataset = "Images"}},
     {{USUAL, .options.dataset = "Images", .options.line = 9}},
     .figures = {IS(pairs, 1), IS(partner, 1), IS(mismatches, 1), IS(mismatch_before, 0), IS(mismatch_after, NO_LOADER)}},
    {"loaders of another dataset pair by role",
     {{USUAL, .options.role = "train"}, {USUAL, .options.role = "eval"}},
     {{USUAL, .options.role = "eval", .options.dataset = "New"}}, .figures = {IS(pairs, 1), IS(partner, 1)}},
    {"loaders pair by rank",
     {{USUAL, .rank = 0, .world_size = 2}, {USUAL, .rank = 1, .world_size = 2}}, {{USUAL, .rank = 1, .world_size = 2}},
     .figures = {IS(pairs, 1), IS(partner, 1)}},
    {"loaders with nothing in common pair last",
     {{USUAL}}, {{USUAL, .options.dataset = "New", .options.role = "eval", .rank = 1, .world_size = 2}},
     .figures = {IS(pairs, 1), IS(partner, 0), IS(mismatches, 0)}},
    {"a new loader does not take the partner of an old one", {{USUAL}}, {{USUAL, .options.dataset = "New"}, {USUAL}},
     .figures = {IS(pairs, 1), IS(mismatches, 1), IS(mismatch_before, NO_LOADER), IS(mismatch_after, 0)}},
    {"batch sizes differ", {{USUAL, .options.batch_size = 8}}, {{USUAL, .options.batch_size = 16}},
     .figures = {IS(pairs, 1), IS(mismatches, 1), IS(mismatch_before, 0), IS(mismatch_after, 0)}},
    {"other options may differ",
     {{USUAL, .options.batch_size = 8}}, {{USUAL, .options.batch_size = 8, .options.pin_memory = 1}},
     .figures = {IS(pairs, 1), IS(mismatches, 0)}},
};
/* clang-format on */

static struct diagnosis *diagnose_jobs(const struct job jobs[MOST_JOBS], GArray *periods)
{
    g_auto(stream_t) stream = stream_new();
    stream_add_jobs(&stream, jobs);
    g_array_set_clear_func(periods, periods_clear);
    return stream_analyze(&stream, periods);
}

static int id_of(const struct loader_diagnosis *loader)
{
    return loader ? loader->id : NO_LOADER;
}

#define FIRST_OF(array, type) ((array)->len ? g_array_index(array, type, 0) : (type){0})

static struct compared flatten(const struct comparison *comparison)
{
    struct mismatch mismatch = FIRST_OF(comparison->mismatches, struct mismatch);
    struct compared flat = {.pairs = comparison->pairs->len,
                            .differences = comparison->differences->len,
                            .mismatches = comparison->mismatches->len,
                            .startup_moves = comparison->startup_moved->len,
                            .startup = comparison->startup,
                            .pair = FIRST_OF(comparison->pairs, struct loader_pair),
                            .difference = FIRST_OF(comparison->differences, struct difference),
                            .startup_moved = FIRST_OF(comparison->startup_moved, struct moved),
                            .mismatch_before = id_of(mismatch.before),
                            .mismatch_after = id_of(mismatch.after)};
    flat.partner = id_of(flat.pair.before);
    for (enum breakdown by = 0; by < BREAKDOWN_COUNT && flat.pairs; by++) {
        flat.moves[by] = flat.pair.moved[by]->len;
        flat.moved[by] = FIRST_OF(flat.pair.moved[by], struct moved);
    }
    return flat;
}

static char *text_of(const struct comparison *comparison)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    comparison_print(out, comparison);
    fclose(out);
    return text;
}

static void check_comparison(void **state)
{
    const struct comparison_case *row = *state;
    g_autoptr(GArray) periods_before = ARRAY_OF(struct periods);
    g_autoptr(GArray) periods_after = ARRAY_OF(struct periods);
    g_autoptr(diagnosis_t) before = diagnose_jobs(row->before, periods_before);
    g_autoptr(diagnosis_t) after = diagnose_jobs(row->after, periods_after);
    struct comparison comparison = compare((struct side){before, periods_before}, (struct side){after, periods_after});
    struct compared flat = flatten(&comparison);
    assert_figures(&flat, row->figures);
    g_autofree char *text = text_of(&comparison);
    if ((row->opens_with && !g_str_has_prefix(text, row->opens_with)) ||
        (row->never_says && strstr(text, row->never_says)))
        fail_msg("the text is:\n%s", text);
    comparison_clear(&comparison);
}

static void an_estimated_loader_has_no_count_of_batches(void **unused)
{
    (void)unused;
    const struct span iteration = {{PART(ST_CPU, 40, "*batches@job.py:3 < <module>@job.py:9?"),
                                    PART(ST_CPU, 10, "train@job.py:6 < <module>@job.py:10")}};
    g_auto(stream_t) stream = stream_new();
    stream_add_process(&stream, TRAINER, AT(0));
    for (uint64_t now = AT(0); now < AT(1000);)
        now = stream_add_samples(&stream, TRAINER, TRAINER, now, &iteration);
    g_autoptr(GArray) periods = ARRAY_OF(struct periods);
    g_array_set_clear_func(periods, periods_clear);
    g_autoptr(diagnosis_t) diagnosis = stream_analyze(&stream, periods);
    struct comparison comparison = compare((struct side){diagnosis, periods}, (struct side){diagnosis, periods});
    g_autofree char *text = text_of(&comparison);
    comparison_clear(&comparison);
    assert_non_null(strstr(text, "0 → 0 workers, estimated from samples, loop"));
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(cases) + 1] = {
        [G_N_ELEMENTS(cases)] = cmocka_unit_test(an_estimated_loader_has_no_count_of_batches)};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        tests[i] = (struct CMUnitTest){
            .name = cases[i].name, .test_func = check_comparison, .initial_state = (void *)&cases[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
