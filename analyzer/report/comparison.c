/* A comparison as text: the findings first, then each loader's phases and what moved. */
#include "report/report.h"

static void say_side(char *text, size_t size, const json_t *figure)
{
    if (!json_is_object(figure))
        g_strlcpy(text, "not seen", size);
    else if (number_in(figure, "count") < 2)
        g_strlcpy(text, say_time(number_in(figure, "mean_s")), size);
    else
        g_snprintf(text, size, "%s (%s to %s)", say_time(number_in(figure, "mean_s")),
                   say_time(number_in(figure, "p10_s")), say_time(number_in(figure, "p90_s")));
}

static void print_change(FILE *out, const char *label, const json_t *change)
{
    const json_t *before = json_object_get(change, "before");
    const json_t *after = json_object_get(change, "after");
    const char *verdict = text_in(change, "verdict");
    char texts[3][64] = {"", "", ""};
    if (!json_is_object(before) && !json_is_object(after))
        return;
    say_side(texts[0], sizeof texts[0], before);
    say_side(texts[1], sizeof texts[1], after);
    if (g_str_equal(verdict, "within_noise"))
        g_snprintf(texts[2], sizeof texts[2], "within noise (±%s)", say_time(number_in(change, "noise_s")));
    else if (!g_str_equal(verdict, "unknown"))
        g_snprintf(texts[2], sizeof texts[2], "%s %s (noise ±%s)", say_time(ABS(number_in(change, "change_s"))),
                   verdict, say_time(number_in(change, "noise_s")));
    print_line(out, "  %-14s %-29s %-29s %s", label, texts[0], texts[1], texts[2]);
}

static void print_moved(FILE *out, const char *title, const json_t *rows)
{
    if (json_array_size(rows))
        print_line(out, "  %s", title);
    EACH_JSON(row, rows)
        print_line(out, "    %9s → %-9s %s", say_time(number_in(row, "before_s")), say_time(number_in(row, "after_s")),
                   text_in(row, "name"));
}

static void print_pair(FILE *out, const json_t *pair)
{
    const json_t *before = json_object_get(pair, "before");
    const json_t *after = json_object_get(pair, "after");
    double warm_up[] = {number_in(before, "warm_up_batches"), number_in(after, "warm_up_batches")};
    fputc('\n', out);
    print_line(out, "%s: %.0f → %.0f workers, %s → %s batches, loop %s → %s, %s → %s", text_in(after, "name"),
               number_in(before, "num_workers"), number_in(after, "num_workers"),
               say_count(number_in(before, "batches")), say_count(number_in(after, "batches")),
               say_time(number_in(before, "loop_s")), say_time(number_in(after, "loop_s")),
               text_in(json_object_get(before, "verdict"), "cause"),
               text_in(json_object_get(after, "verdict"), "cause"));
    print_change(out, "first batch", json_object_get(pair, "first_batch"));
    if (warm_up[0] > 1 || warm_up[1] > 1)
        print_line(out, "    with its warm-up: the first %.0f before, the first %.0f after", warm_up[0], warm_up[1]);
    print_change(out, "epoch start", json_object_get(pair, "epoch_start"));
    print_change(out, "epoch end", json_object_get(pair, "epoch_end"));
    print_change(out, "steady state", json_object_get(pair, "steady"));
    print_change(out, "  its wait", json_object_get(pair, "steady_wait"));
    print_change(out, "  its step", json_object_get(pair, "steady_step"));
    print_moved(out, "wait for the first batch, by cause", json_object_get(pair, "first_causes"));
    print_moved(out, "wait for a later batch, by cause", json_object_get(pair, "causes"));
    print_moved(out, "wait a batch over the whole run, by frame", json_object_get(pair, "frames"));
    print_moved(out, "step over the whole run, by frame", json_object_get(pair, "step_frames"));
}

void report_comparison(FILE *out, const json_t *comparison)
{
    const json_t *pairs = json_object_get(comparison, "loaders");
    const json_t *startup = json_object_get(comparison, "startup");
    if (!json_array_size(json_object_get(comparison, "findings")))
        print_line(out, json_array_size(pairs) ? "Every difference is within noise."
                                               : "No loader is in both traces, and start-up shows no change.");
    EACH_JSON(finding, json_object_get(comparison, "findings")) {
        const char *name = NULL;
        EACH_JSON(pair, pairs)
            if (json_equal(json_object_get(json_object_get(pair, "after"), "id"), json_object_get(finding, "loader")))
                name = json_array_size(pairs) > 1 ? text_in(json_object_get(pair, "after"), "name") : NULL;
        print_line(out, "%s%s%s", name ? name : "", name ? ": " : "", text_in(finding, "summary"));
    }
    fputc('\n', out);
    print_line(out, "  %-14s %-29s %s", "", "before: mean (10% to 90%)", "after");
    print_change(out, "start-up", startup);
    print_moved(out, "start-up, by part", json_object_get(startup, "parts"));
    EACH_JSON(pair, pairs)
        print_pair(out, pair);
    EACH_JSON(note, json_object_get(comparison, "notes"))
        print_wrapped(out, "Note:", 6, json_string_value(note));
}
