/* What happens before the first batch: imports, native libraries, and the user's own functions. */
#include "step/step.h"

#include <string.h>

static struct startup_part import_of(const struct frame *frame)
{
    if (frame->origin == ORIGIN_RUNTIME)
        return (struct startup_part){.activity = ACTIVITY_STANDARD_IMPORT};
    const char *name = path_in_library(frame->file);
    return (struct startup_part){.activity = ACTIVITY_IMPORT,
                                 .subject = intern_printf("%.*s", (int)strcspn(name, "/."), name)};
}

static bool is_own_function(const struct frame *frame)
{
    const char *dot = strrchr(frame->function, '.');
    return frame->origin == ORIGIN_USER && (dot ? dot[1] : frame->function[0]) != '<';
}

/* The innermost thing that tells: a library being loaded, a function of the user's, or the import that they wrote. */
static struct startup_part part_of(const struct frame *frames, int depth)
{
    int import = -1;
    int own = depth;
    for (int i = 0; i < depth && own == depth; i++) {
        if (frames[i].tags & TAG(device_start))
            return (struct startup_part){.activity = ACTIVITY_CUDA};
        if (import < 0 &&
            (frame_is(&frames[i], "create_module", "importlib") || (i == 0 && frame_is(&frames[i], NULL, "ctypes"))))
            return (struct startup_part){.activity = ACTIVITY_NATIVE_LIBRARIES};
        if (frames[i].origin == ORIGIN_USER &&
            (import >= 0 || is_own_function(&frames[i]) || frame_is(&frames[i], "<module>", NULL)))
            own = i;
        else if (frame_is(&frames[i], "_find_and_load", "importlib"))
            import = i;
    }
    for (int i = import; i >= 0; i--)
        if (!frame_is_import(&frames[i]))
            return import_of(&frames[i]);
    if (import >= 0)
        return (struct startup_part){.activity = ACTIVITY_FINDING_MODULES};
    if (own == depth)
        return (struct startup_part){.activity = depth ? ACTIVITY_OTHER : ACTIVITY_PROGRAM};
    if (is_own_function(&frames[own]))
        return (struct startup_part){.activity = ACTIVITY_FUNCTION, .subject = frames[own].function};
    return (struct startup_part){
        .activity = ACTIVITY_LINE, .subject = intern(base_name(frames[own].file)), .line = frames[own].line};
}

struct sampled_part {
    struct startup_part part;
    profile *stacks;
};

static profile **stacks_of(GArray *parts, struct startup_part part)
{
    EACH(struct sampled_part, known, parts)
        if (known->part.activity == part.activity && known->part.subject == part.subject &&
            known->part.line == part.line)
            return &known->stacks;
    g_array_append_val(parts, ((struct sampled_part){part, NULL}));
    return &g_array_index(parts, struct sampled_part, parts->len - 1).stacks;
}

/* The main thread of the first loader's process. Without a loader, that of the process which worked most. */
static const struct thread *starting_thread(const struct model *model, uint64_t *end)
{
    const struct loader *first = model->loaders->len ? model->loaders->pdata[0] : NULL;
    const struct process *chosen = first ? first->process : NULL;
    EACH_POINTER(struct process, process, model->processes)
        if (!first && !process->is_worker && !main_thread(process)->runs_tasks &&
            (!chosen || process->used.cpu_ns > chosen->used.cpu_ns))
            chosen = process;
    if (!chosen)
        return NULL;
    *end = main_thread(chosen)->first_wait;
    if (!*end)
        *end = first ? g_array_index(first->waits, struct wait, 0).begin : chosen->life.end;
    return main_thread(chosen);
}

/* A window that begins after the program does shows a part of its start-up at most. */
static double seconds_until(const struct model *model, const struct thread *thread, uint64_t end)
{
    bool begins_later = model->window.begin > MAX(thread->process->life.begin, model->time.begin);
    if (model->trimmed || thread->waited_before_window || (begins_later && thread->first_wait))
        return 0;
    return seconds_outside(thread->process->stops, MAX(thread->process->life.begin, model->window.begin),
                           MIN(end, model->window.end));
}

void startup_describe(const struct model *model, struct startup *into)
{
    uint64_t end = 0;
    const struct thread *thread = starting_thread(model, &end);
    if (!thread)
        return;
    g_autoptr(GArray) parts = ARRAY_OF(struct sampled_part);
    g_autoptr(GArray) entries = profile_entries(thread->outside);
    double seconds = seconds_until(model, thread, end);
    double sampled = profile_seconds(thread->outside);
    EACH(struct profile_entry, entry, entries) {
        struct frame frames[MAX_FRAMES];
        struct startup_part part = part_of(frames, frames_expand(model->frames, entry->stack, frames));
        profile_add(stacks_of(parts, part), entry->stack, entry->state, entry->seconds);
    }
    EACH(struct sampled_part, each, parts) {
        each->part.seconds = rounded(profile_seconds(each->stacks) * MIN(seconds / sampled, 1));
        each->part.where = where_in(model, each->stacks);
        if (sampled <= STARTUP_SLACK * seconds + STARTUP_SLACK_S)
            g_array_append_val(into->parts, each->part);
        profile_clear(&each->stacks);
    }
    SORT_LARGEST_FIRST(into->parts, struct startup_part, seconds);
    into->seconds = rounded(seconds);
}
