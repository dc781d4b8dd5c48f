#include "model/model.h"

GArray *intervals_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct interval));
}

void intervals_add(GArray *intervals, uint64_t begin, uint64_t end)
{
    struct interval interval = {begin, end};
    if (begin < end)
        g_array_append_val(intervals, interval);
}

static int by_begin(const void *one, const void *other)
{
    return ORDER(((const struct interval *)one)->begin, ((const struct interval *)other)->begin);
}

void intervals_unite(GArray *intervals)
{
    guint kept = 0;
    g_array_sort(intervals, by_begin);
    struct interval *all = (void *)intervals->data;
    for (guint i = 0; i < intervals->len; i++) {
        if (kept && all[i].begin <= all[kept - 1].end)
            all[kept - 1].end = MAX(all[kept - 1].end, all[i].end);
        else
            all[kept++] = all[i];
    }
    g_array_set_size(intervals, kept);
}

static guint first_ending_after(const GArray *intervals, uint64_t time)
{
    guint low = 0;
    for (guint high = intervals->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(intervals, struct interval, middle).end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void intervals_remove(GArray *intervals, const GArray *holes)
{
    g_autoptr(GArray) whole = g_array_copy(intervals);
    g_array_set_size(intervals, 0);
    EACH(struct interval, interval, whole) {
        uint64_t begin = interval->begin;
        for (guint i = first_ending_after(holes, begin);
             i < holes->len && g_array_index(holes, struct interval, i).begin < interval->end; i++) {
            intervals_add(intervals, begin, g_array_index(holes, struct interval, i).begin);
            begin = g_array_index(holes, struct interval, i).end;
        }
        intervals_add(intervals, begin, interval->end);
    }
}

double intervals_within(const GArray *intervals, uint64_t begin, uint64_t end)
{
    double seconds = 0;
    for (guint i = first_ending_after(intervals, begin); i < intervals->len; i++) {
        const struct interval *interval = &g_array_index(intervals, struct interval, i);
        if (interval->begin >= end)
            break;
        seconds += seconds_between(MAX(begin, interval->begin), MIN(end, interval->end));
    }
    return seconds;
}

double seconds_outside(const GArray *intervals, uint64_t begin, uint64_t end)
{
    return MAX(seconds_between(begin, end) - intervals_within(intervals, begin, end), 0);
}
