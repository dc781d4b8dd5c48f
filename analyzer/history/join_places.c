/* The hottest frames and lines of two parts. What was hottest in neither is not known, so a share may be a little low.
 */
#include "base/units.h"
#include "history/join.h"

/* A hot frame with those that called it. */
struct spot {
    const struct place *places;
    int count;
    double share, heaviest;
};

static void add_spots(GArray *spots, const struct where *where, double weight)
{
    for (const struct place *place = where->places, *end = place + where->count; place < end;) {
        struct spot added = {place, 1, place->share * weight, place->share * weight};
        struct spot *same = NULL;
        while (place + added.count < end && place[added.count].caller)
            added.count++;
        EACH(struct spot, spot, spots)
            same = spot->places->function == place->function && spot->places->file == place->file ? spot : same;
        if (!same)
            g_array_append_val(spots, added);
        else if (added.heaviest > same->heaviest)
            *same = (struct spot){added.places, added.count, same->share + added.share, added.heaviest};
        else
            same->share += added.share;
        place += added.count;
    }
}

void where_join(struct where *earlier, const struct where *later, double weight)
{
    g_autoptr(GArray) spots = ARRAY_OF(struct spot);
    struct where both = {0};
    weight = !earlier->count ? 1 : !later->count ? 0 : weight;
    add_spots(spots, earlier, 1 - weight);
    add_spots(spots, later, weight);
    SORT_LARGEST_FIRST(spots, struct spot, share);
    EACH(struct spot, spot, spots)
        for (int i = 0; i < spot->count && both.count < MAX_WHERE; i++) {
            both.places[both.count] = spot->places[i];
            both.places[both.count++].share = rounded(spot->share);
        }
    *earlier = both;
}

static void add_lines(GArray *lines, const struct hot_lines *hot, double weight)
{
    for (int i = 0; i < hot->count; i++) {
        struct hot_line added = hot->lines[i];
        struct hot_line *same = NULL;
        added.place.share *= weight;
        EACH(struct hot_line, line, lines)
            if (line->place.file == added.place.file &&
                (added.place.own ? line->place.line == added.place.line : line->place.function == added.place.function))
                same = line;
        if (same) {
            double share = same->place.share + added.place.share;
            *same = added.place.share > same->place.share ? added : *same;
            same->place.share = share;
        } else {
            g_array_append_val(lines, added);
        }
    }
}

void hot_lines_join(struct hot_lines *earlier, const struct hot_lines *later, double weight)
{
    g_autoptr(GArray) lines = ARRAY_OF(struct hot_line);
    weight = !earlier->count ? 1 : !later->count ? 0 : weight;
    add_lines(lines, earlier, 1 - weight);
    add_lines(lines, later, weight);
    SORT_LARGEST_FIRST(lines, struct hot_line, place.share);
    earlier->count = (int)MIN(lines->len, MAX_HOT_LINES);
    for (int i = 0; i < earlier->count; i++)
        earlier->lines[i] = g_array_index(lines, struct hot_line, i);
}
