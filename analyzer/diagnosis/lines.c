#include "diagnosis/lines.h"
#include "base/units.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/thresholds.h"
#include "diagnosis/where.h"

#include <string.h>

#define INITIALIZER ".__init__"

static bool begins_fetch(const struct frame *frame)
{
    return frame_is(frame, NULL, "/torch/utils/data/_utils/fetch.py") ||
           frame_is(frame, NULL, "/torch/utils/data/dataloader.py");
}

/* A decorator's wrapper, or the way into a Module's forward. */
static bool only_passes_on(const struct frame *frame)
{
    return strstr(frame->function, "<locals>") || frame_is(frame, "wrapper", NULL) ||
           frame_is(frame, NULL, "/torch/nn/modules/module.py");
}

void descend(struct descent *into, const struct model *model, const struct profile_entry *entry)
{
    int depth = frames_expand(model->frames, entry->stack, into->frames);
    const struct frame *frames = into->frames;
    int below = 0;
    while (below < depth && frames[below].origin != ORIGIN_USER && !begins_fetch(&frames[below]))
        below++;
    into->model = model;
    into->state = entry->state;
    into->below = below;
    into->own = below < depth && !begins_fetch(&frames[below]) ? &frames[below] : NULL;
    while (below > 1 && only_passes_on(&frames[below - 1]))
        below--;
    into->call = below ? &frames[below - 1] : NULL;
}

bool descent_enters(const struct descent *descent, const char *const *files)
{
    for (; *files; files++)
        for (int i = 0; i < descent->below; i++)
            if (frame_is(&descent->frames[i], NULL, *files))
                return true;
    return false;
}

static bool is_listed(const char *names, const char *name)
{
    g_autofree char *spaced = g_strdup_printf(" %s ", name);
    return strstr(names, spaced);
}

static bool has_frames(const struct model *model, const char *name)
{
    g_autoptr(GArray) functions = frames_functions(model->frames);
    EACH(struct frame, function, functions)
        if (frame_is(function, name, NULL))
            return true;
    return false;
}

bool descent_runs_natively(const struct descent *descent, const char *wanted, const char *harmless)
{
    static const char *const keywords = " if else in and or not return yield for with ";
    static GRegex *calls;
    const struct frame *running = descent->below || descent->own ? descent->frames : NULL;
    const char *text =
        running && descent->state == ST_CPU ? source_line(descent->model, running->file, running->line) : NULL;
    g_autoptr(GMatchInfo) match = NULL;
    bool found = false;
    calls = calls ? calls : g_regex_new("\\b([A-Za-z_]\\w*)\\s*\\(", 0, 0, NULL);
    for (g_regex_match(calls, text ? text : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (is_listed(keywords, name))
            continue;
        if (is_listed(wanted, name))
            found = true;
        else if (!is_listed(harmless, name) && !has_frames(descent->model, name))
            return false;
    }
    return found;
}

profile *profile_select(const struct model *model, profile *from, descent_test *test)
{
    profile *chosen = NULL;
    g_autoptr(GArray) entries = profile_entries(from);
    EACH(struct profile_entry, entry, entries) {
        struct descent descent;
        descend(&descent, model, entry);
        if (test(&descent))
            profile_add(&chosen, entry->stack, entry->state, entry->seconds);
    }
    return chosen;
}

/* As "PIL.Image". A package's private modules are left out, since users call what they define by the public name. */
static const char *module_of(const struct frame *frame)
{
    g_auto(GStrv) parts = g_strsplit(path_in_library(frame->file), "/", -1);
    g_autoptr(GString) module = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        (*part)[strcspn(*part, ".")] = '\0';
        if (g_str_equal(*part, "__init__"))
            break;
        if (part > parts && (**part == '_' || g_str_equal(*part, "core") || g_str_equal(*part, "lib")))
            break;
        g_string_append_printf(module, "%s%s", part > parts ? "." : "", *part);
    }
    return intern(module->str);
}

/* As its caller writes it: "copy.deepcopy", "zipfile.ZipFile", "DataFrame.iloc". */
static const char *name_of_call(const struct frame *call, const char *text)
{
    if (frame_is(call, "__getitem__", "/pandas/core/indexing.py"))
        return !text ? "pandas indexing" : strstr(text, ".iloc") ? "DataFrame.iloc" : "DataFrame.loc";
    if (call->library || call->file[0] == '<')
        return call->function;
    if (g_str_has_suffix(call->function, INITIALIZER))
        return intern_printf("%s.%.*s", module_of(call), (int)(strlen(call->function) - strlen(INITIALIZER)),
                             call->function);
    return strchr(call->function, '.') ? call->function : intern_printf("%s.%s", module_of(call), call->function);
}

/* The frame that a stack's time is summed by, or NULL. */
static const struct frame *summing_frame(const struct descent *descent)
{
    if (descent->own || !descent->below)
        return descent->own;
    return &descent->frames[explaining_frame(descent->frames, descent->below)];
}

static bool is_at(const struct frame *frame, const struct place *place)
{
    return frame && frame->file == place->file &&
           (place->own ? frame->line == place->line : frame->function == place->function);
}

struct line_sum {
    struct hot_line line;
    double seconds;
    GArray *calls, *files; /* tallies */
};

static void add_to_sums(GArray *sums, const struct descent *descent, double seconds)
{
    const struct frame *frame = summing_frame(descent);
    struct line_sum *sum = NULL;
    EACH(struct line_sum, known, sums)
        sum = is_at(frame, &known->line.place) ? known : sum;
    if (!sum) {
        struct hot_line line = {.place = {frame->function, frame->file, frame->line, .own = descent->own},
                                .text = descent->own ? source_line(descent->model, frame->file, frame->line) : NULL};
        g_array_append_val(sums, ((struct line_sum){line, 0, ARRAY_OF(struct amount), ARRAY_OF(struct amount)}));
        sum = &g_array_index(sums, struct line_sum, sums->len - 1);
    }
    sum->seconds += seconds;
    tally_add(sum->files, descent->frames[0].file, seconds);
    if (descent->own && descent->call)
        tally_add(sum->calls, name_of_call(descent->call, sum->line.text), seconds);
}

static const char *largest_of(GArray *tally, double least)
{
    SORT_LARGEST_FIRST(tally, struct amount, value);
    const struct amount *first = (const void *)tally->data;
    return tally->len && first->value >= least ? first->name : NULL;
}

struct hot_lines hot_lines_in(const struct model *model, profile *stacks)
{
    g_autoptr(GArray) sums = ARRAY_OF(struct line_sum);
    g_autoptr(GArray) entries = profile_entries(stacks);
    double total = 0;
    EACH(struct profile_entry, entry, entries) {
        struct descent descent;
        descend(&descent, model, entry);
        if (summing_frame(&descent))
            add_to_sums(sums, &descent, entry->seconds);
        total += entry->stack ? entry->seconds : 0;
    }
    SORT_LARGEST_FIRST(sums, struct line_sum, seconds);
    struct hot_lines hot = {0};
    EACH(struct line_sum, sum, sums) {
        sum->line.place.share = rounded(sum->seconds / total);
        sum->line.call = largest_of(sum->calls, MOSTLY_IN_CALL * sum->seconds);
        sum->line.inside = largest_of(sum->files, 0);
        if (hot.count < MAX_HOT_LINES && sum->line.place.share >= NOTABLE_SPOT)
            hot.lines[hot.count++] = sum->line;
        g_array_unref(sum->calls);
        g_array_unref(sum->files);
    }
    return hot;
}

profile *profile_at_line(const struct model *model, profile *from, const struct place *place)
{
    profile *chosen = NULL;
    g_autoptr(GArray) entries = profile_entries(from);
    EACH(struct profile_entry, entry, entries) {
        struct descent descent;
        descend(&descent, model, entry);
        if (place->own ? is_at(descent.own, place) : !descent.own)
            profile_add(&chosen, entry->stack, entry->state, entry->seconds);
    }
    return chosen;
}

void trap_add(GArray *traps, struct trap_finding trap, const struct model *model, profile *stacks)
{
    trap.where = where_in(model, stacks);
    trap.hot = hot_lines_in(model, stacks);
    g_array_append_val(traps, trap);
}
