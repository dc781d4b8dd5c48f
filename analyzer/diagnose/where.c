/* Picks the frames that explain a profile: the hottest functions, and the user's own frames that called them. */
#include "diagnose/summary.h"

#define MAX_WHERE 5
#define NOTABLE 0.03 /* of the profile */

struct spot {
    struct frame frame; /* with the line of its hottest stack */
    uint32_t stack;
    int depth; /* of the frame in that stack */
    double seconds;
};

json_t *frame_json(const struct frame *frame)
{
    return json_pack("{ss ss sI}", "function", frame->function, "file", frame->file, "line", (json_int_t)frame->line);
}

/* A frame of the runtime's, or a comprehension, says less than its caller. */
int explaining_frame(const struct frame *frames, int depth)
{
    for (int i = 0; i < depth; i++) {
        bool comprehension =
            g_str_has_suffix(frames[i].function, "comp>") || g_str_has_suffix(frames[i].function, "<genexpr>");
        if (frames[i].origin != ORIGIN_RUNTIME && !comprehension)
            return i;
    }
    return 0;
}

static int hottest_first(const void *one, const void *other)
{
    return ORDER(((const struct spot *)other)->seconds, ((const struct spot *)one)->seconds);
}

static GArray *find_spots(const struct model *model, profile *stacks, double *total)
{
    GArray *spots = g_array_new(FALSE, FALSE, sizeof(struct spot));
    g_autoptr(GArray) entries = profile_entries(stacks);
    EACH(struct profile_entry, entry, entries) {
        struct frame frames[MAX_FRAMES];
        int depth = frames_expand(model->frames, entry->stack, frames);
        if (!depth)
            continue;
        int at = explaining_frame(frames, depth);
        struct spot *found = NULL;
        EACH(struct spot, spot, spots)
            if (spot->frame.function == frames[at].function && spot->frame.file == frames[at].file)
                found = spot;
        if (found)
            found->seconds += entry->seconds;
        else
            g_array_append_val(spots, ((struct spot){frames[at], entry->stack, at, entry->seconds}));
        *total += entry->seconds;
    }
    g_array_sort(spots, hottest_first);
    return spots;
}

static bool add_frame(json_t *where, const struct frame *frame, double share, bool caller)
{
    EACH_JSON(known, where)
        if (g_str_equal(text_in(known, "function"), frame->function) &&
            g_str_equal(text_in(known, "file"), frame->file))
            return false;
    json_t *added = frame_json(frame);
    json_object_set_new(added, "share", json_figure(share));
    json_object_set_new(added, "caller", json_boolean(caller));
    json_array_append_new(where, added);
    return true;
}

json_t *where_in(const struct model *model, profile *stacks)
{
    double total = 0;
    json_t *where = json_array();
    g_autoptr(GArray) spots = find_spots(model, stacks, &total);
    guint notable = 0;
    EACH(struct spot, spot, spots)
        notable += !notable || spot->seconds >= NOTABLE * total;
    for (guint i = 0; i < notable && json_array_size(where) < MAX_WHERE; i++) {
        const struct spot *spot = &g_array_index(spots, struct spot, i);
        struct frame frames[MAX_FRAMES];
        int depth = frames_expand(model->frames, spot->stack, frames);
        add_frame(where, &spot->frame, spot->seconds / total, false);
        int callers = i == 0 ? (notable > 2 ? 2 : 3) : 1;
        for (int at = spot->depth + 1; at < depth && callers && json_array_size(where) < MAX_WHERE; at++)
            if (frames[at].origin == ORIGIN_USER && explaining_frame(frames + at, depth - at) == 0)
                callers -= add_frame(where, &frames[at], spot->seconds / total, true);
    }
    return where;
}

json_t *where_of_stack(const struct model *model, uint32_t stack)
{
    profile *one = NULL;
    profile_add(&one, stack, ST_UNKNOWN, 1);
    json_t *where = where_in(model, one);
    profile_clear(&one);
    return where;
}

double share_with_frame(const struct model *model, profile *stacks, const char *function, const char *in_file,
                        enum st_state state)
{
    double matching = 0;
    double total = 0;
    g_autoptr(GArray) entries = profile_entries(stacks);
    EACH(struct profile_entry, entry, entries) {
        struct frame frames[MAX_FRAMES];
        int left =
            state == ST_STATE_COUNT || state == entry->state ? frames_expand(model->frames, entry->stack, frames) : 0;
        while (left > 0 && !frame_is(&frames[left - 1], function, in_file))
            left--;
        matching += left ? entry->seconds : 0;
        total += entry->seconds;
    }
    return total > 0 ? matching / total : 0;
}
