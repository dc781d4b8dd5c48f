#include "diagnose/compare.h"

#include <math.h>

#define ERRORS 3          /* standard errors that a change must exceed */
#define LEAST_SHARE 0.05  /* and this much of the figure, for what differs between runs and not within one */
#define LEAST_S 0.00005   /* and this much time */
#define SINGLE_SHARE 0.25 /* a figure without a spread must change by this much */
#define SINGLE_S 0.1
#define MOVED 0.1 /* of the larger whole, for a cause or a frame */
#define MOST_MOVED 8

static const struct phase {
    const char *key, *words;
    bool is_part; /* of the steady state */
} phases[] = {{"first_batch", "The first batch", false},   {"epoch_start", "A later epoch's first batch", false},
              {"epoch_end", "The end of an epoch", false}, {"steady", "A steady iteration", false},
              {"steady_wait", "A steady wait", true},      {"steady_step", "A steady step", true}};

/* `whole_s` is what the figure is a part of, if anything. */
static json_t *change_of(const json_t *before, const json_t *after, double whole_s)
{
    json_t *change = json_pack("{sO? sO?}", "before", before, "after", after);
    if (!json_is_object(before) || !json_is_object(after)) {
        json_object_set_new(change, "verdict", json_string("unknown"));
        return change;
    }
    double from = number_in(before, "mean_s");
    double to = number_in(after, "mean_s");
    bool spread =
        json_is_number(json_object_get(before, "error_s")) && json_is_number(json_object_get(after, "error_s"));
    double noise = spread ? MAX(ERRORS * hypot(number_in(before, "error_s"), number_in(after, "error_s")),
                                MAX(LEAST_SHARE * MAX(MIN(from, to), whole_s), LEAST_S))
                          : MAX(SINGLE_SHARE * MIN(from, to), SINGLE_S);
    json_object_update_new(change, json_pack("{so so sb ss}", "change_s", json_figure(to - from), "noise_s",
                                             json_figure(noise), "noise_is_measured", spread, "verdict",
                                             fabs(to - from) <= noise ? "within_noise"
                                             : to > from              ? "slower"
                                                                      : "faster"));
    return change;
}

static double mean_in(const json_t *change, const char *side)
{
    return number_in(json_object_get(change, side), "mean_s");
}

static bool is_real(const json_t *change)
{
    return g_strv_contains((const char *const[]){"slower", "faster", NULL}, text_in(change, "verdict"));
}

static void add_finding(json_t *findings, const struct phase *phase, const json_t *change, const json_t *loader)
{
    if (!is_real(change))
        return;
    double from = mean_in(change, "before");
    double to = mean_in(change, "after");
    json_array_append_new(findings, json_pack("{ss sO? ss so so so}", "phase", phase->key, "loader",
                                              json_object_get(loader, "id"), "verdict", text_in(change, "verdict"),
                                              "before_s", json_figure(from), "after_s", json_figure(to), "summary",
                                              json_sprintf("%s is %s: %s → %s.", phase->words,
                                                           text_in(change, "verdict"), say_time(from), say_time(to))));
}

/* The keys of two objects of seconds whose values differ by more than `least_s`, largest change first. */
static json_t *moved(const json_t *before, const json_t *after, double least_s)
{
    g_autoptr(json_t) all = json_object();
    json_t *rows = json_array();
    const char *name = NULL;
    json_t *seconds = NULL;
    json_object_update(all, (json_t *)before);
    json_object_update(all, (json_t *)after);
    json_object_foreach(all, name, seconds) {
        double size = fabs(number_in(after, name) - number_in(before, name));
        if (size > least_s)
            json_array_append_new(rows, json_pack("{ss so so sf}", "name", name, "before_s",
                                                  json_figure(number_in(before, name)), "after_s",
                                                  json_figure(number_in(after, name)), "size", size));
    }
    sort_by_number(rows, "size");
    while (json_array_size(rows) > MOST_MOVED)
        json_array_remove(rows, MOST_MOVED);
    EACH_JSON(row, rows)
        json_object_del(row, "size");
    return rows;
}

static json_t *side_of(const json_t *loader)
{
    json_t *side =
        json_pack("{sO}", "warm_up_batches", json_object_get(json_object_get(loader, "phases"), "warm_up_batches"));
    for (const char *const *key = (const char *const[]){"id", "name", "rank", "num_workers", "epochs", "batches",
                                                        "batch_size", "wait_s", "loop_s", "verdict", NULL};
         *key; key++)
        json_object_set(side, *key, json_object_get(loader, *key));
    return side;
}

static json_t *compare_loaders(const json_t *before, const json_t *after, json_t *findings)
{
    const json_t *from = json_object_get(before, "phases");
    const json_t *to = json_object_get(after, "phases");
    json_t *pair = json_pack("{so so}", "before", side_of(before), "after", side_of(after));
    double steady_s = MIN(mean_in(from, "steady"), mean_in(to, "steady"));
    bool changed = false;
    for (const struct phase *phase = phases; phase < phases + G_N_ELEMENTS(phases); phase++) {
        json_t *change = change_of(json_object_get(from, phase->key), json_object_get(to, phase->key),
                                   phase->is_part ? steady_s : 0);
        json_object_set_new(pair, phase->key, change);
        changed |= is_real(change);
        if (!phase->is_part || !is_real(json_object_get(pair, "steady")))
            add_finding(findings, phase, change, after);
    }
    const json_t *first = json_object_get(pair, "first_batch");
    double least_s = MAX(number_in(json_object_get(pair, "steady"), "noise_s") / 2, MAX(MOVED * steady_s, LEAST_S));
    json_object_set_new(pair, "first_causes",
                        moved(json_object_get(from, "first_causes"), json_object_get(to, "first_causes"),
                              is_real(first) ? number_in(first, "noise_s") / 2 : INFINITY));
    for (const char *const *key = (const char *const[]){"causes", "frames", "step_frames", NULL}; *key; key++)
        json_object_set_new(
            pair, *key, moved(json_object_get(from, *key), json_object_get(to, *key), changed ? least_s : INFINITY));
    return pair;
}

/* Each pass asks less: the same place, then the same dataset, then only the same rank and role, then anything. */
static bool same_loader(const json_t *one, const json_t *other, int pass)
{
    static const char *const keys[] = {"name", "dataset", "role", "rank"};
    for (size_t i = (size_t)pass; i < G_N_ELEMENTS(keys); i++)
        if (json_object_get(one, keys[i]) != json_object_get(other, keys[i]) &&
            !json_equal(json_object_get(one, keys[i]), json_object_get(other, keys[i])))
            return false;
    return true;
}

static json_t *pair_loaders(const json_t *before, const json_t *after, json_t *findings, json_t *notes)
{
    g_autoptr(json_t) unpaired = json_copy((json_t *)before);
    g_autofree const json_t **partners = g_new0(const json_t *, json_array_size(after) + 1);
    json_t *pairs = json_array();
    for (int pass = 0; pass < 5; pass++)
        EACH_JSON(loader, after)
            EACH_JSON(earlier, unpaired)
                if (!partners[loader_at] && same_loader(earlier, loader, pass)) {
                    partners[loader_at] = earlier;
                    json_array_remove(unpaired, earlier_at);
                }
    EACH_JSON(loader, after) {
        const json_t *partner = partners[loader_at];
        if (!partner) {
            json_array_append_new(notes, json_sprintf("Only the second trace has %s.", text_in(loader, "name")));
            continue;
        }
        json_array_append_new(pairs, compare_loaders(partner, loader, findings));
        if (number_in(partner, "batch_size") != number_in(loader, "batch_size"))
            json_array_append_new(
                notes, json_sprintf("The batch size of %s went from %.0f to %.0f, so its iterations are not alike.",
                                    text_in(loader, "name"), number_in(partner, "batch_size"),
                                    number_in(loader, "batch_size")));
    }
    EACH_JSON(loader, unpaired)
        json_array_append_new(notes, json_sprintf("Only the first trace has %s.", text_in(loader, "name")));
    return pairs;
}

static json_t *startup_parts(const json_t *report)
{
    json_t *parts = json_object();
    EACH_JSON(part, json_object_get(json_object_get(report, "startup"), "parts"))
        json_object_set(parts, text_in(part, "name"), json_object_get(part, "seconds"));
    return parts;
}

static json_t *startup_figure(const json_t *report)
{
    double seconds = number_in(json_object_get(report, "startup"), "seconds");
    return seconds > 0 ? json_pack("{si sf sn}", "count", 1, "mean_s", seconds, "error_s") : json_null();
}

static void add_notes(json_t *notes, const json_t *report, const char *side)
{
    const json_t *verdict = json_object_get(report, "verdict");
    if (g_strv_contains((const char *const[]){"worker_died", "hang", "shm_full", "fd_limit", "unknown", NULL},
                        text_in(verdict, "cause")))
        json_array_append_new(notes, json_sprintf("%s: %s", side, text_in(verdict, "summary")));
    if (number_in(report, "lost_events") > 0)
        json_array_append_new(
            notes, json_sprintf("%s: %s events were lost.", side, say_count(number_in(report, "lost_events"))));
    EACH_JSON(note, json_object_get(report, "notes"))
        json_array_append_new(notes, json_sprintf("%s: %s", side, json_string_value(note)));
}

json_t *compare(const json_t *before, const json_t *after)
{
    g_autoptr(json_t) from = startup_figure(before);
    g_autoptr(json_t) to = startup_figure(after);
    g_autoptr(json_t) parts_from = startup_parts(before);
    g_autoptr(json_t) parts_to = startup_parts(after);
    json_t *findings = json_array();
    json_t *notes = json_array();
    json_t *startup = change_of(from, to, 0);
    json_object_set_new(startup, "parts",
                        moved(parts_from, parts_to, is_real(startup) ? number_in(startup, "noise_s") / 2 : INFINITY));
    add_finding(findings, &(struct phase){"startup", "Start-up", false}, startup, NULL);
    add_notes(notes, before, "Before");
    add_notes(notes, after, "After");
    json_t *pairs =
        pair_loaders(json_object_get(before, "loaders"), json_object_get(after, "loaders"), findings, notes);
    return json_pack("{si so so so so}", "schema", SUMMARY_SCHEMA, "findings", findings, "startup", startup, "loaders",
                     pairs, "notes", notes);
}
