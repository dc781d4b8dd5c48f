#include "diagnosis/stack_view.h"

#include <string.h>

/* A function inside another is mostly a decorator's wrapper. */
bool frame_names_work(const struct frame *frame)
{
    bool is_wrapper = frame->origin != ORIGIN_USER && strstr(frame->function, "<locals>");
    return !(frame->tags & TAG(plumbing)) && !is_wrapper && !frame_is_comprehension(frame);
}

void stack_view_of(struct stack_view *into, const struct model *model, const struct profile_entry *entry)
{
    const struct frame *frames = into->frames;
    int whole = frames_expand(model->frames, entry->stack, into->frames);
    int depth = 0;
    int below = 0;
    while (depth < whole && !(frames[depth].tags & TAG(fetch)))
        depth++;
    into->tags = depth && (entry->state == ST_CPU || entry->state == ST_STORAGE) ? frames->call_tags : 0;
    for (; below < depth && frames[below].origin != ORIGIN_USER; below++)
        into->tags |= frames[below].tags;
    into->model = model;
    into->stack = entry->stack;
    into->state = entry->state;
    into->depth = depth;
    into->below = below;
    into->own = below < depth ? &frames[below] : NULL;
    while (below > 1 && !frame_names_work(&frames[below - 1]))
        below--;
    into->call = below ? &frames[below - 1] : NULL;
    into->call_tags = into->call ? into->call->tags : into->tags;
}

profile *profile_select(const struct model *model, profile *from, stack_view_test *test)
{
    profile *chosen = NULL;
    g_autoptr(GArray) entries = profile_entries(from);
    EACH(struct profile_entry, entry, entries) {
        struct stack_view view;
        stack_view_of(&view, model, entry);
        if (test(&view))
            profile_add(&chosen, entry->stack, entry->state, entry->seconds);
    }
    return chosen;
}
