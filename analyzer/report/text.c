/* The summary: one screen, verdict first. */
#include "report/report.h"

#define INDENT 29
#define SHOWN_FINDINGS 3
#define SHOWN_LOADERS 4
#define SHOWN_WORKERS 8
#define SHOWN_SPOTS 3
#define MATTERS 0.03 /* of the loop */

static const struct {
    const char *state, *glyph;
} glyphs[] = {{"cpu", "█"},   {"runqueue", "▓"},   {"storage", "D"}, {"network", "N"}, {"lock", "L"},
              {"sleep", "z"}, {"subprocess", "P"}, {"handoff", "▒"}, {"idle", "·"},    {"unknown", "?"}};

/* A line for each hot frame, with the user's own frames that called it. */
static void print_where(FILE *out, const json_t *where, int indent)
{
    g_autoptr(GString) line = g_string_new(NULL);
    int spots = 0;
    for (size_t i = 0; i < json_array_size(where) && spots < SHOWN_SPOTS; i++) {
        const json_t *frame = json_array_get(where, i);
        if (line->len)
            g_string_append(line, " ← ");
        else if (number_in(frame, "share") < 0.9)
            g_string_append_printf(line, "%.0f%% in ", 100 * number_in(frame, "share"));
        else
            g_string_append(line, "in ");
        say_frame(line, frame);
        if (json_is_true(json_object_get(json_array_get(where, i + 1), "caller")))
            continue;
        if (!spots++ || number_in(frame, "share") >= 0.1)
            print_wrapped(out, "", indent, line->str);
        g_string_truncate(line, 0);
    }
}

static void print_finding(FILE *out, const json_t *finding)
{
    double seconds = number_in(finding, "seconds");
    g_autofree char *lead =
        g_strdup_printf("  %8s  %s", seconds > 0 ? say_time(seconds) : "", text_in(finding, "cause"));
    print_wrapped(out, lead, INDENT, text_in(finding, "evidence"));
    print_where(out, json_object_get(finding, "where"), INDENT);
    g_autofree char *arrow = g_strdup_printf("%*s→", INDENT, "");
    print_wrapped(out, arrow, INDENT + 2, text_in(finding, "advice"));
}

static void print_workers(FILE *out, const json_t *workers, const char *noun, bool all)
{
    size_t count = json_array_size(workers);
    size_t shown = all || count <= SHOWN_WORKERS + 1 ? count : SHOWN_WORKERS;
    for (size_t i = 0; i < shown; i++) {
        const json_t *worker = json_array_get(workers, i);
        g_autoptr(GString) line = g_string_new(NULL);
        EACH_JSON(bin, json_object_get(worker, "timeline")) {
            const char *glyph = " ";
            for (size_t each = 0; each < G_N_ELEMENTS(glyphs); each++)
                glyph = g_str_equal(json_string_value(bin), glyphs[each].state) ? glyphs[each].glyph : glyph;
            g_string_append(line, glyph);
        }
        for (size_t each = 0; each < G_N_ELEMENTS(glyphs); each++) {
            double seconds = number_in(json_object_get(worker, "states"), glyphs[each].state);
            if (seconds > 0 && seconds >= MATTERS * number_in(worker, "wall_s"))
                g_string_append_printf(line, "  %s %s %.0f%%", glyphs[each].glyph, glyphs[each].state,
                                       100 * seconds / number_in(worker, "wall_s"));
        }
        print_line(out, "  %s %-2.0f %s", noun, number_in(worker, "id"), line->str);
    }
    if (shown < count)
        print_line(out, "  and %zu more (--all)", count - shown);
}

static void print_heading(FILE *out, const json_t *loader, bool several)
{
    double workers = number_in(loader, "num_workers");
    double batches = number_in(loader, "batches");
    g_autoptr(GString) line = g_string_new(NULL);
    if (number_in(loader, "rank") >= 0 && several)
        g_string_printf(line, "rank %.0f, ", number_in(loader, "rank"));
    g_string_append_printf(line, "%s: %.0f worker%s, %s epoch%s, %s batch%s", text_in(loader, "name"), workers,
                           plural(workers), say_count(number_in(loader, "epochs")), plural(number_in(loader, "epochs")),
                           say_count(batches), batches == 1 ? "" : "es");
    if (several)
        g_string_append_printf(line, "; waited %s of %s (%s)", say_time(number_in(loader, "wait_s")),
                               say_time(number_in(loader, "loop_s")),
                               text_in(json_object_get(loader, "verdict"), "cause"));
    fputc('\n', out);
    print_line(out, "%s", line->str);
    if (json_is_true(json_object_get(loader, "in_background")))
        print_line(out,
                   "  A background thread drains it and waited %s; only the time in which training waited too counts.",
                   say_time(number_in(loader, "thread_wait_s")));
    if (number_in(loader, "replay_s") > 0)
        print_line(out, "  Resuming replayed %s batches in %s, which is not counted as a stall.",
                   number_in(loader, "replayed_batches") > 0 ? say_count(number_in(loader, "replayed_batches"))
                                                             : "earlier",
                   say_time(number_in(loader, "replay_s")));
}

static void print_loader(FILE *out, const json_t *report, const json_t *loader, unsigned details)
{
    const char *verdict = text_in(json_object_get(loader, "verdict"), "cause");
    bool stalls = !g_str_equal(verdict, "not_loader");
    bool all = details & DETAIL_FINDINGS;
    bool failed = stalls;
    int shown = 0;
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        failed &= !g_str_equal(verdict, cause_names[cause]);
    print_heading(out, loader, json_array_size(json_object_get(report, "loaders")) > 1);
    for (int verdict_pass = 1; verdict_pass >= 0; verdict_pass--)
        EACH_JSON(finding, json_object_get(report, "findings")) {
            const char *cause = text_in(finding, "cause");
            bool is_verdict = g_str_equal(cause, verdict);
            bool matters = stalls && !failed && shown < SHOWN_FINDINGS &&
                           number_in(finding, "seconds") >= MATTERS * number_in(loader, "loop_s") &&
                           number_in(finding, "seconds") >= 0.05 * number_in(loader, "wait_s");
            if (!json_equal(json_object_get(finding, "loader"), json_object_get(loader, "id")) ||
                is_verdict != verdict_pass)
                continue;
            if (all || is_verdict || matters || g_str_equal(cause, "memory_growth")) {
                print_finding(out, finding);
                shown++;
            }
        }
    if (stalls || details & DETAIL_STEPS)
        print_steps(out, loader, details & DETAIL_STEPS);
    if (shown && json_array_size(json_object_get(loader, "workers")))
        fputc('\n', out);
    print_workers(out, json_object_get(loader, "workers"), "worker", all);
    if (details & DETAIL_LIMITS)
        print_limits(out, loader);
    if (details & DETAIL_WHAT_IF)
        print_what_if(out, loader);
}

static void print_loaders(FILE *out, const json_t *report, unsigned details)
{
    g_autoptr(json_t) loaders = json_copy(json_object_get(report, "loaders"));
    size_t count = json_array_size(loaders);
    size_t shown = details & DETAIL_FINDINGS
                       ? count
                       : MIN(count, json_array_size(json_object_get(report, "trainers")) > 2 ? 1 : SHOWN_LOADERS);
    sort_by_number(loaders, "wait_s");
    for (size_t i = 0; i < count; i++) {
        const json_t *loader = json_array_get(loaders, i);
        const char *cause = text_in(json_object_get(loader, "verdict"), "cause");
        if (i < shown ||
            g_strv_contains((const char *const[]){"worker_died", "hang", "shm_full", "fd_limit", NULL}, cause))
            print_loader(out, report, loader, details);
    }
    if (shown < count)
        print_line(out, "  and %zu more loader%s that waited less (--all, or --loader N)", count - shown,
                   plural((double)(count - shown)));
}

static void print_pools(FILE *out, const json_t *report, bool all)
{
    g_autoptr(json_t) pools = json_copy(json_object_get(report, "pools"));
    sort_by_number(pools, "wall_s");
    for (size_t i = 0; i < json_array_size(pools) && (all || i < SHOWN_LOADERS); i++) {
        const json_t *pool = json_array_get(pools, i);
        bool threads = g_str_equal(text_in(pool, "kind"), "threads");
        fputc('\n', out);
        print_line(out, "%s of pid %.0f: %zu for %s", threads ? "threads" : "process pool", number_in(pool, "pid"),
                   json_array_size(json_object_get(pool, "workers")), say_time(number_in(pool, "wall_s")));
        print_where(out, json_object_get(pool, "where"), 2);
        print_workers(out, json_object_get(pool, "workers"), threads ? "thread" : "worker", all);
    }
}

static void print_sections(FILE *out, const json_t *report)
{
    const json_t *sections = json_object_get(json_array_get(json_object_get(report, "trainers"), 0), "sections");
    g_autoptr(GString) line = g_string_new(NULL);
    const char *name = NULL;
    json_t *seconds = NULL;
    json_object_foreach((json_t *)sections, name, seconds)
        g_string_append_printf(line, "%s%s %s", line->len ? " · " : "", name, say_time(json_number_value(seconds)));
    if (line->len)
        print_line(out, "Apart from the steps: %s", line->str);
}

static void print_notes(FILE *out, const json_t *report)
{
    const json_t *layers = json_object_get(report, "layers");
    bool has_loaders = json_array_size(json_object_get(report, "loaders"));
    if (json_is_true(json_object_get(report, "gpu")))
        print_wrapped(out, "Note:", 6,
                      "A GPU runtime is loaded. The wait is an upper bound on lost GPU time: queued kernels may have "
                      "kept the device busy.");
    if (has_loaders && !json_is_true(json_object_get(layers, "marks")))
        print_wrapped(
            out, "Note:", 6,
            "There are no marks, so batches and waits are inferred from libc calls, and states from samples.");
    if (has_loaders && !json_is_true(json_object_get(layers, "samples")))
        print_wrapped(out, "Note:", 6, "There are no samples, so there are no frames.");
    if (number_in(report, "lost_events") > 0)
        print_line(out, "Note: %s events were lost, so this report is partial.",
                   say_count(number_in(report, "lost_events")));
    EACH_JSON(note, json_object_get(report, "notes"))
        print_wrapped(out, "Note:", 6, json_string_value(note));
}

void report_text(FILE *out, const json_t *report, unsigned details)
{
    print_line(out, "%s", text_in(json_object_get(report, "verdict"), "summary"));
    EACH_JSON(finding, json_object_get(report, "findings"))
        if (!json_object_get(finding, "loader")) {
            fputc('\n', out);
            print_finding(out, finding);
        }
    print_ranks(out, report, details & DETAIL_FINDINGS);
    print_loaders(out, report, details);
    print_pools(out, report, details & DETAIL_FINDINGS);
    fputc('\n', out);
    print_sections(out, report);
    print_startup(out, report, details & DETAIL_STARTUP);
    print_threads(out, report, details & DETAIL_THREADS);
    if (!(details & DETAIL_LIMITS) && number_in(report, "training_s") > 0)
        print_line(out, "The loop runs at %.0f%% of its rate with no wait (--limits)",
                   100 * (1 - number_in(report, "wait_share")));
    print_notes(out, report);
}

void report_line(FILE *out, const json_t *report)
{
    const json_t *verdict = json_object_get(report, "verdict");
    print_line(out, "stalltrace: %s [%s]", text_in(verdict, "summary"), text_in(verdict, "cause"));
}
