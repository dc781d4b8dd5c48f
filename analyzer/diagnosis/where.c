#include "diagnosis/where.h"
#include "base/units.h"
#include "diagnosis/thresholds.h"

struct spot {
    struct frame frame; /* with the line of its hottest stack */
    uint32_t stack;
    int depth; /* of the frame in that stack */
    double seconds;
};

/* A frame of the runtime's, a comprehension or plumbing says less than its caller. */
int explaining_frame(const struct frame *frames, int depth)
{
    for (int i = 0; i < depth; i++)
        if (frames[i].origin != ORIGIN_RUNTIME && !frame_is_comprehension(&frames[i]) &&
            !(frames[i].tags & TAG(plumbing)))
            return i;
    return 0;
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
    SORT_LARGEST_FIRST(spots, struct spot, seconds);
    return spots;
}

static bool add_place(struct where *where, const struct frame *frame, double share, bool caller)
{
    for (const struct place *known = where->places; known < where->places + where->count; known++)
        if (known->function == frame->function && known->file == frame->file)
            return false;
    where->places[where->count++] =
        (struct place){frame->function, frame->file, frame->line, rounded(share), caller, frame->origin == ORIGIN_USER};
    return true;
}

struct where where_in(const struct model *model, profile *stacks)
{
    double total = 0;
    struct where where = {0};
    g_autoptr(GArray) spots = find_spots(model, stacks, &total);
    guint notable = 0;
    EACH(struct spot, spot, spots)
        notable += !notable || spot->seconds >= NOTABLE_SPOT * total;
    for (guint i = 0; i < notable && where.count < MAX_WHERE; i++) {
        const struct spot *spot = &g_array_index(spots, struct spot, i);
        struct frame frames[MAX_FRAMES];
        int depth = frames_expand(model->frames, spot->stack, frames);
        add_place(&where, &spot->frame, spot->seconds / total, false);
        int callers_of_hottest = notable > 2 ? 2 : 3; /* leaves room for the other spots */
        int callers = i == 0 ? callers_of_hottest : 1;
        for (int at = spot->depth + 1; at < depth && callers && where.count < MAX_WHERE; at++)
            if (frames[at].origin == ORIGIN_USER && explaining_frame(frames + at, depth - at) == 0)
                callers -= add_place(&where, &frames[at], spot->seconds / total, true);
    }
    return where;
}

struct where where_of_stack(const struct model *model, uint32_t stack)
{
    profile *one = NULL;
    profile_add(&one, stack, ST_UNKNOWN, 1);
    struct where where = where_in(model, one);
    profile_clear(&one);
    return where;
}

const struct place *where_own_place(const struct where *where)
{
    for (const struct place *place = where->places; place < where->places + where->count; place++)
        if (place->own)
            return place;
    return NULL;
}

const struct place *where_telling_place(const struct where *where)
{
    const struct place *own = where_own_place(where);
    return own || !where->count ? own : where->places;
}

void where_append(struct where *where, const struct place *place)
{
    for (const struct place *known = where->places; place && known < where->places + where->count; known++)
        if (known->function == place->function && known->file == place->file)
            return;
    if (!place)
        return;
    where->count = MIN(where->count + 1, MAX_WHERE);
    where->places[where->count - 1] = *place;
    where->places[where->count - 1].caller = where->count > 1;
}

double share_with_tags(const struct model *model, profile *stacks, tag_set tags)
{
    double matching = 0;
    g_autoptr(GArray) entries = profile_entries(stacks);
    EACH(struct profile_entry, entry, entries)
        matching += frames_tags(model->frames, entry->stack) & tags ? entry->seconds : 0;
    return matching > 0 ? matching / profile_seconds(stacks) : 0;
}
