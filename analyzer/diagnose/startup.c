/* What happens before the first batch: imports, native libraries, and the user's own functions. */
#include "diagnose/summary.h"

#include <string.h>

#define IMPORTLIB "<frozen importlib"

static char *package_of(const struct frame *frame)
{
    const char *packages = strstr(frame->file, "-packages/");
    const char *name = packages                       ? packages + strlen("-packages/")
                       : frame->origin == ORIGIN_USER ? base_name(frame->file)
                                                      : "the standard library";
    return g_strndup(name, strcspn(name, "/."));
}

static bool is_own_function(const struct frame *frame)
{
    const char *dot = strrchr(frame->function, '.');
    return frame->origin == ORIGIN_USER && (dot ? dot[1] : frame->function[0]) != '<';
}

/* The innermost thing that tells: a library being loaded, a function of the user's, or the import that they wrote. */
static char *name_part(const struct frame *frames, int depth, const char **kind)
{
    int import = -1;
    int own = depth;
    *kind = "native";
    for (int i = 0; i < depth && own == depth; i++) {
        if (frame_is(&frames[i], "_lazy_init", "torch/cuda"))
            return g_strdup("starting CUDA");
        if (import < 0 && (frame_is(&frames[i], "create_module", IMPORTLIB) ||
                           (i == 0 && frame_is(&frames[i], NULL, "ctypes/__init__"))))
            return g_strdup("loading native libraries");
        if (frames[i].origin == ORIGIN_USER &&
            (import >= 0 || is_own_function(&frames[i]) || frame_is(&frames[i], "<module>", NULL)))
            own = i;
        else if (frame_is(&frames[i], "_find_and_load", IMPORTLIB))
            import = i;
    }
    *kind = "import";
    for (int i = import; i >= 0; i--)
        if (!frame_is(&frames[i], NULL, IMPORTLIB)) {
            g_autofree char *package = package_of(&frames[i]);
            return g_strdup_printf("import %s", package);
        }
    if (import >= 0)
        return g_strdup("finding modules");
    *kind = own < depth ? "user" : "other";
    if (own == depth)
        return g_strdup(depth ? "other" : "starting the program");
    return is_own_function(&frames[own]) ? g_strdup(frames[own].function)
                                         : g_strdup_printf("%s:%u", base_name(frames[own].file), frames[own].line);
}

struct part {
    const char *name, *kind;
    profile *stacks;
};

json_t *startup_of(const struct model *model, const struct thread *trainer)
{
    json_t *listed = json_array();
    if (!trainer)
        return json_pack("{sf so}", "seconds", 0.0, "parts", listed);
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct part));
    g_autoptr(GArray) entries = profile_entries(trainer->outside);
    uint64_t end = trainer->first_wait ? trainer->first_wait : trainer->process->life.end;
    double seconds = model->trimmed ? 0 : seconds_between(MAX(trainer->process->life.begin, model->window.begin), end);
    double sampled = profile_seconds(trainer->outside);
    EACH(struct profile_entry, entry, entries) {
        struct frame frames[MAX_FRAMES];
        struct part named = {0};
        g_autofree char *name = name_part(frames, frames_expand(model->frames, entry->stack, frames), &named.kind);
        named.name = intern(name);
        guint at = 0;
        while (at < parts->len && g_array_index(parts, struct part, at).name != named.name)
            at++;
        if (at == parts->len)
            g_array_append_val(parts, named);
        profile_add(&g_array_index(parts, struct part, at).stacks, entry->stack, entry->state, entry->seconds);
    }
    EACH(struct part, part, parts) {
        if (sampled <= 1.2 * seconds + 0.2) /* else samples from after the start-up are among them */
            json_array_append_new(listed,
                                  json_pack("{ss ss so so}", "name", part->name, "kind", part->kind, "seconds",
                                            json_figure(profile_seconds(part->stacks) * MIN(seconds / sampled, 1)),
                                            "where", where_in(model, part->stacks)));
        profile_clear(&part->stacks);
    }
    sort_by_number(listed, "seconds");
    return json_pack("{so so}", "seconds", json_figure(seconds), "parts", listed);
}
