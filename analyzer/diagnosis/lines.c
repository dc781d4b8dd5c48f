#include "diagnosis/lines.h"
#include "base/units.h"
#include "diagnosis/thresholds.h"
#include "diagnosis/where.h"

#include <string.h>

#define INITIALIZER ".__init__"
#define LOCALS ".<locals>."

/* As "PIL.Image". A package's private modules are left out, since users call what they define by the public name. */
static const char *public_module(const struct frame *frame)
{
    g_auto(GStrv) parts = g_strsplit(frame->module, ".", -1);
    g_autoptr(GString) module = g_string_new(parts[0]);
    for (size_t i = 1; parts[0] && parts[i]; i++) {
        if (parts[i][0] == '_' || g_str_equal(parts[i], "core") || g_str_equal(parts[i], "lib") ||
            g_str_equal(parts[i], parts[i - 1]))
            break;
        g_string_append_printf(module, ".%s", parts[i]);
    }
    return intern(module->str);
}

/* As its caller writes it: "copy.deepcopy", "zipfile.ZipFile", "DataArray.values". */
static const char *name_of_call(const struct frame *call)
{
    const char *alias = catalog_alias(frame_function(call));
    if (alias || !call->module[0])
        return alias ? alias : call->function;
    if (g_str_has_suffix(call->function, INITIALIZER))
        return intern_printf("%s.%.*s", public_module(call), (int)(strlen(call->function) - strlen(INITIALIZER)),
                             call->function);
    return strchr(call->function, '.') ? call->function : intern_printf("%s.%s", public_module(call), call->function);
}

/* With its package, if that is another than the one that was called. */
static const char *name_of_inner(const struct frame *inner, const struct frame *call)
{
    const char *package = intern_printf("%.*s", (int)strcspn(inner->module, "."), inner->module);
    return !package[0] || module_is_in(call->module, package) ? inner->function
                                                              : intern_printf("%s (%s)", inner->function, package);
}

/* The frame that a stack's time is summed by, or NULL. */
static const struct frame *summing_frame(const struct stack_view *view)
{
    if (view->own || !view->below)
        return view->own;
    return &view->frames[explaining_frame(view->frames, view->below)];
}

static bool is_at(const struct frame *frame, const struct place *place)
{
    return frame && frame->file == place->file &&
           (place->own ? frame->line == place->line : frame->function == place->function);
}

struct line_sum {
    struct hot_line line;
    double seconds;
    profile *stacks;
};

static void add_to_sums(GArray *sums, const struct stack_view *view, double seconds)
{
    const struct frame *frame = summing_frame(view);
    struct line_sum *sum = NULL;
    EACH(struct line_sum, known, sums)
        sum = is_at(frame, &known->line.place) ? known : sum;
    if (!sum) {
        struct hot_line line = {.place = {frame->function, frame->file, frame->line, .own = view->own}};
        g_array_append_val(sums, ((struct line_sum){.line = line}));
        sum = &g_array_index(sums, struct line_sum, sums->len - 1);
    }
    sum->seconds += seconds;
    profile_add(&sum->stacks, view->stack, view->state, seconds);
}

static bool has_function(const struct stack_view *view, const struct frame *wanted)
{
    for (const struct frame *frame = view->frames; frame < view->frames + view->depth; frame++)
        if (frame->function == wanted->function && frame->file == wanted->file)
            return true;
    return false;
}

/* For each frame of a line's largest stack, the share of the line's time in that function. */
static void share_frames(const struct stack_view *largest, const struct line_sum *sum, double shares[MAX_FRAMES])
{
    g_autoptr(GArray) entries = profile_entries(sum->stacks);
    EACH(struct profile_entry, entry, entries) {
        struct stack_view view;
        stack_view_of(&view, largest->model, entry);
        for (int i = 0; i < largest->depth; i++)
            shares[i] += has_function(&view, &largest->frames[i]) ? entry->seconds / sum->seconds : 0;
    }
}

/* A helper's line says little without the function that called it. Python itself calls those like `__getitem__`. */
static const struct frame *telling_caller(const struct stack_view *view, const double shares[MAX_FRAMES])
{
    for (int i = view->below + 1; i < view->depth && view->frames[i].origin == ORIGIN_USER; i++) {
        const char *name = last_name(view->frames[i].function);
        if (frame_names_work(&view->frames[i]) && !g_str_has_prefix(view->own->function, view->frames[i].function))
            return shares[i] >= MOSTLY_IN_CALL && name[0] != '<' && !g_str_has_prefix(name, "__") ? &view->frames[i]
                                                                                                  : NULL;
    }
    return NULL;
}

static const char *without_enclosing(const char *function)
{
    const char *last = g_strrstr(function, LOCALS);
    return last ? intern(last + strlen(LOCALS)) : function;
}

static void find_path(const struct model *model, struct line_sum *sum)
{
    g_autoptr(GArray) entries = profile_entries(sum->stacks);
    struct stack_view view;
    double shares[MAX_FRAMES] = {0};
    stack_view_of(&view, model, &g_array_index(entries, struct profile_entry, 0));
    if (summing_frame(&view)->library) /* a native program's frames are mostly addresses */
        return;
    share_frames(&view, sum, shares);
    const struct frame *caller = view.own ? telling_caller(&view, shares) : NULL;
    const struct frame *call = view.call && shares[view.call - view.frames] >= MOSTLY_IN_CALL ? view.call : NULL;
    const struct frame *inner = view.frames;
    while (call && inner < call && (2 * shares[inner - view.frames] < 1 || !frame_names_work(inner)))
        inner++;
    bool goes_deeper = call && inner->function != call->function;
    sum->line.call = call && view.own ? name_of_call(call) : NULL;
    const char **next = sum->line.path;
    if (caller) {
        *next++ = without_enclosing(caller->function);
        *next++ = without_enclosing(view.own->function);
    }
    if (call && (caller || goes_deeper))
        *next++ = name_of_call(call);
    if (goes_deeper)
        *next = name_of_inner(inner, call);
}

struct hot_lines hot_lines_in(const struct model *model, profile *stacks)
{
    g_autoptr(GArray) sums = ARRAY_OF(struct line_sum);
    g_autoptr(GArray) entries = profile_entries(stacks);
    double total = 0;
    EACH(struct profile_entry, entry, entries) {
        struct stack_view view;
        stack_view_of(&view, model, entry);
        if (summing_frame(&view))
            add_to_sums(sums, &view, entry->seconds);
        total += entry->stack ? entry->seconds : 0;
    }
    SORT_LARGEST_FIRST(sums, struct line_sum, seconds);
    struct hot_lines hot = {0};
    EACH(struct line_sum, sum, sums) {
        struct place *place = &sum->line.place;
        place->share = rounded(sum->seconds / total);
        if (hot.count < MAX_HOT_LINES && place->share >= NOTABLE_SPOT) {
            find_path(model, sum);
            sum->line.text = place->own ? source_line(model, place->file, place->line) : NULL;
            hot.lines[hot.count++] = sum->line;
        }
        profile_clear(&sum->stacks);
    }
    return hot;
}

profile *profile_at_line(const struct model *model, profile *from, const struct place *place)
{
    profile *chosen = NULL;
    g_autoptr(GArray) entries = profile_entries(from);
    EACH(struct profile_entry, entry, entries) {
        struct stack_view view;
        stack_view_of(&view, model, entry);
        if (place->own ? is_at(view.own, place) : !view.own)
            profile_add(&chosen, entry->stack, entry->state, entry->seconds);
    }
    return chosen;
}

static const char *function_called(const struct stack_view *view)
{
    return view->call ? view->call->function : NULL;
}

double share_in_same_calls(const struct model *model, profile *stacks, profile *examples)
{
    struct call_site {
        const char *file, *called;
        uint32_t line;
    };
    g_autoptr(GArray) sites = ARRAY_OF(struct call_site);
    g_autoptr(GArray) known = profile_entries(examples);
    g_autoptr(GArray) entries = profile_entries(stacks);
    struct stack_view view;
    double seconds = 0;
    EACH(struct profile_entry, entry, known) {
        stack_view_of(&view, model, entry);
        if (view.own)
            g_array_append_val(sites, ((struct call_site){view.own->file, function_called(&view), view.own->line}));
    }
    EACH(struct profile_entry, entry, entries) {
        stack_view_of(&view, model, entry);
        bool is_same = false;
        EACH(struct call_site, site, sites)
            is_same |= view.own && view.own->file == site->file && view.own->line == site->line &&
                       function_called(&view) == site->called;
        seconds += is_same ? entry->seconds : 0;
    }
    return seconds > 0 ? seconds / profile_seconds(stacks) : 0;
}
