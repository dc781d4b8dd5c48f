#include "report/report.h"

#define BRIEF_PARTS 3
#define OUTLIER 5 /* times the mean sample */
#define MANY_THREADS 8
#define SHOWN_RANKS 8

static void print_item(FILE *out, const char *lead, const json_t *item, double mean_s)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const json_t *indices = json_object_get(item, "indices");
    double samples = MAX(number_in(item, "samples"), 1);
    g_string_printf(line, "%s (%.0f× the mean)", say_time(number_in(item, "seconds")),
                    number_in(item, "seconds") / samples / MAX(mean_s, 1e-9));
    if (samples > 1)
        g_string_append_printf(line, " a batch of %.0f", samples);
    EACH_JSON(index, indices)
        g_string_append_printf(line, "%s%" JSON_INTEGER_FORMAT,
                               index_at      ? ","
                               : samples > 1 ? ", indices "
                                             : " index ",
                               json_integer_value(index));
    if (json_array_size(indices) && (double)json_array_size(indices) < samples)
        g_string_append(line, ",…");
    EACH_JSON(file, json_object_get(item, "files"))
        if (file_at < BRIEF_PARTS)
            g_string_append_printf(line, " %s", json_string_value(file));
    print_line(out, "%s%s", lead, line->str);
}

void print_steps(FILE *out, const json_t *loader, bool full)
{
    const json_t *slowest = json_object_get(loader, "slowest");
    const json_t *worst = json_array_get(slowest, 0);
    double mean_s = 0;
    EACH_JSON(step, json_object_get(loader, "steps"))
        mean_s += number_in(step, "ms_per_sample") / 1e3;
    if (!full) {
        double seconds = number_in(worst, "seconds");
        if (number_in(worst, "samples") == 1 && seconds > OUTLIER * mean_s &&
            seconds > number_in(loader, "fetch_s") / 2 && json_array_size(json_object_get(worst, "files")))
            print_item(out, "  Slowest sample (--steps): ", worst, mean_s);
        return;
    }
    if (mean_s <= 0)
        return;
    if (number_in(loader, "step_samples") > 0)
        print_line(out, "  ms a sample, by step, estimated from %s stack samples",
                   say_count(number_in(loader, "step_samples")));
    else
        print_line(out, "  ms a sample, by step");
    EACH_JSON(step, json_object_get(loader, "steps"))
        print_line(out, "  %9.3f %4.0f%%  %s", number_in(step, "ms_per_sample"), 100 * number_in(step, "share"),
                   text_in(step, "name"));
    print_line(out, "  slowest %s", number_in(worst, "samples") > 1 ? "batches" : "samples");
    EACH_JSON(item, slowest)
        print_item(out, "    ", item, mean_s);
}

static const char *say_figure(const json_t *row, const char *key, char *text, size_t size)
{
    if (!json_object_get(row, key))
        text[0] = '\0';
    else if (g_str_equal(text_in(row, "unit"), "share"))
        g_snprintf(text, size, "%.0f%%", 100 * number_in(row, key));
    else
        g_snprintf(text, size, "%s/s", say_bytes(number_in(row, key)));
    return text;
}

void print_limits(FILE *out, const json_t *loader)
{
    char texts[3][32];
    print_line(out, "  %-15s %10s %10s %10s  %s", "speed of light", "min", "mean", "max", "divided by");
    EACH_JSON(row, json_object_get(loader, "limits"))
        print_line(out, "  %-15s %10s %10s %10s  %s", text_in(row, "name"),
                   say_figure(row, "min", texts[0], sizeof texts[0]),
                   say_figure(row, "value", texts[1], sizeof texts[1]),
                   say_figure(row, "max", texts[2], sizeof texts[2]), text_in(row, "divided_by"));
}

void print_startup(FILE *out, const json_t *report, bool full)
{
    const json_t *startup = json_object_get(report, "startup");
    double seconds = number_in(startup, "seconds");
    const char *title = json_array_size(json_object_get(report, "loaders")) ? "Start-up" : "The main thread";
    g_autoptr(GString) brief = g_string_new(NULL);
    if (seconds <= 0)
        return;
    if (full)
        print_line(out, "%s took %s", title, say_time(seconds));
    EACH_JSON(part, json_object_get(startup, "parts")) {
        g_autoptr(GString) place = g_string_new(NULL);
        const json_t *frame = json_array_get(json_object_get(part, "where"), 0);
        if (frame && g_str_equal(text_in(part, "kind"), "user"))
            say_frame(g_string_append(place, ", in "), frame);
        if (full && number_in(part, "seconds") >= seconds / 200)
            print_line(out, "  %8s  %s%s", say_time(number_in(part, "seconds")), text_in(part, "name"), place->str);
        else if (part_at < BRIEF_PARTS)
            g_string_append_printf(brief, "%s%s %s", part_at ? " · " : ": ", text_in(part, "name"),
                                   say_time(number_in(part, "seconds")));
    }
    if (!full)
        print_line(out, "%s took %s%s (--startup)", title, say_time(seconds), brief->str);
}

/* One row for the threads that one library made at one line. */
static json_t *group_threads(const json_t *threads, double pid, bool own)
{
    g_autoptr(json_t) groups = json_object();
    json_t *rows = json_array();
    const json_t *first = NULL;
    EACH_JSON(thread, threads) {
        first = first || number_in(thread, "pid") != pid ? first : thread; /* other machines may have this pid too */
        bool its = number_in(thread, "pid") == pid && number_in(thread, "recording") == number_in(first, "recording");
        if (its != own || number_in(thread, "pid") == number_in(thread, "tid"))
            continue;
        g_autoptr(GString) key = g_string_new(text_in(thread, text_in(thread, "pool")[0] ? "pool" : "created_by"));
        g_autofree char *maker = g_strdup(key->str);
        const json_t *where = json_object_get(thread, "where");
        size_t own_frame = json_is_true(json_object_get(json_array_get(where, 1), "caller"));
        for (size_t i = 0; i <= own_frame && i < json_array_size(where); i++)
            say_frame(g_string_append(key, i ? " ← " : " at "), json_array_get(where, i));
        json_t *row = json_object_get(groups, key->str);
        if (!row) {
            row = json_pack("{ss ss ss}", "label", key->str, "maker", maker, "setting", text_in(thread, "setting"));
            json_object_set(groups, key->str, row);
            json_array_append_new(rows, row);
        }
        json_object_set_new(row, "count", json_real(number_in(row, "count") + 1));
        json_object_set_new(row, "cpu_s", json_real(number_in(row, "cpu_s") + number_in(thread, "cpu_s")));
    }
    sort_by_number(rows, "count");
    return rows;
}

void print_threads(FILE *out, const json_t *report, bool full)
{
    const json_t *threads = json_object_get(report, "threads");
    const json_t *loader = json_array_get(json_object_get(report, "loaders"), 0);
    double pid = number_in(loader ? loader : json_array_get(threads, 0), "pid");
    for (int own = 1; own >= !full; own--) {
        g_autoptr(json_t) rows = group_threads(threads, pid, own);
        const json_t *largest = json_array_get(rows, 0);
        double count = 0;
        EACH_JSON(row, rows)
            count += number_in(row, "count");
        if (!full && number_in(largest, "count") >= MANY_THREADS && text_in(largest, "setting")[0])
            print_line(out, "The trainer started %.0f threads, %.0f of them by %s: %s (--threads)", count,
                       number_in(largest, "count"), text_in(largest, "maker"), text_in(largest, "setting"));
        if (!full || (!own && !largest))
            continue;
        print_line(out, "%s started %.0f thread%s", own ? "The trainer" : "Other processes", count, plural(count));
        EACH_JSON(row, rows) {
            print_line(out, "  %4.0f  %8s CPU  %s", number_in(row, "count"), say_time(number_in(row, "cpu_s")),
                       text_in(row, "label"));
            if (text_in(row, "setting")[0])
                print_line(out, "%22s→ %s", "", text_in(row, "setting"));
        }
    }
}

void print_ranks(FILE *out, const json_t *report, bool full)
{
    g_autoptr(json_t) ranks = json_array();
    EACH_JSON(trainer, json_object_get(report, "trainers"))
        if (number_in(trainer, "rank") >= 0)
            json_array_append(ranks, trainer);
    if (json_array_size(ranks) < 2)
        return;
    sort_by_number(ranks, "wait_s");
    fputc('\n', out);
    print_line(out, "  %4s  %10s  %14s  %-16s  %s", "rank", "data wait", "in collectives", "cause", "host");
    EACH_JSON(rank, ranks) {
        const json_t *worst = NULL;
        EACH_JSON(loader, json_object_get(report, "loaders"))
            EACH_JSON(number, json_object_get(rank, "loaders"))
                if (json_equal(number, json_object_get(loader, "id")) &&
                    (!worst || number_in(loader, "wait_s") > number_in(worst, "wait_s")))
                    worst = loader;
        if (!full && rank_at == SHOWN_RANKS) {
            print_line(out, "  and %zu more that waited less (--all)", json_array_size(ranks) - SHOWN_RANKS);
            break;
        }
        print_line(out, "  %4.0f  %10s  %14s  %-16s  %s", number_in(rank, "rank"), say_time(number_in(rank, "wait_s")),
                   say_time(number_in(rank, "collective_s")),
                   worst ? text_in(json_object_get(worst, "verdict"), "cause") : "no loader", text_in(rank, "host"));
    }
}
