#include "history/parts.h"
#include "history/join.h"
#include "predict/predict.h"

#define MOST_PARTS 32
#define COST_OF_DIFFERENCE 20 /* parts whose shares of waiting differ by 5 points count as twice as long */

static void clear_part(void *part)
{
    g_clear_pointer(&((struct part_of_run *)part)->diagnosis, diagnosis_free);
}

GArray *parts_new(void)
{
    GArray *parts = ARRAY_OF(struct part_of_run);
    g_array_set_clear_func(parts, clear_part);
    return parts;
}

static double share_of_waiting(const struct diagnosis *diagnosis)
{
    double wait_s = 0;
    double wall_s = 0;
    EACH(struct trainer, trainer, diagnosis->trainers) {
        wait_s += trainer->wait_s;
        wall_s += trainer->wall_s;
    }
    return wall_s > 0 ? wait_s / wall_s : 0;
}

/* Short parts are joined first, so that no part's frames are swamped, and parts that are alike, so that a stretch that
 * was different can still be explained. */
void parts_join_two(GArray *parts)
{
    struct part_of_run *all = (void *)parts->data;
    guint cheapest = 0;
    double least = G_MAXDOUBLE;
    for (guint i = 0; i + 1 < parts->len; i++) {
        double difference = share_of_waiting(all[i].diagnosis) - share_of_waiting(all[i + 1].diagnosis);
        double cost =
            (all[i].diagnosis->wall_s + all[i + 1].diagnosis->wall_s) * (1 + COST_OF_DIFFERENCE * ABS(difference));
        cheapest = cost < least ? i : cheapest;
        least = MIN(cost, least);
    }
    struct part_of_run *pair = all + cheapest;
    diagnosis_join(pair->diagnosis, g_steal_pointer(&pair[1].diagnosis));
    pair->time.end = pair[1].time.end;
    pair->is_stored = false;
    g_array_remove_index(parts, cheapest + 1);
}

void parts_add(GArray *parts, struct part_of_run part)
{
    g_array_append_val(parts, part);
    if (parts->len > MOST_PARTS)
        parts_join_two(parts);
}

struct diagnosis *parts_join(GArray *parts)
{
    bool are_several = parts->len > 1;
    while (parts->len > 1)
        parts_join_two(parts);
    struct part_of_run *only = (void *)parts->data;
    struct diagnosis *whole = parts->len ? g_steal_pointer(&only->diagnosis) : NULL;
    if (whole && (are_several || only->is_stored))
        diagnosis_conclude(whole);
    g_array_set_size(parts, 0);
    return whole;
}

struct player {
    struct model *model;
    uint64_t events; /* of the window */
};

static void play(void *pointer, enum st_event_type type, const union st_event *event)
{
    struct player *player = pointer;
    player->events += model_counts_span(player->model, event->common.time);
    model_add(player->model, type, event);
}

struct model *model_of_buffers(struct event_buffer *const *buffers, struct interval time, uint64_t began,
                               const struct recording *recording)
{
    struct player player = {model_of_part(time, began), 0};
    for (; *buffers; buffers++)
        event_buffer_play(*buffers, play, &player);
    if (recording)
        model_take_recording(player.model, recording);
    model_finish(player.model);
    player.model->events = player.events;
    return player.model;
}

static void add_part(struct cutter *cutter, uint64_t end, const struct recording *recording)
{
    struct interval time = {cutter->left.begin, end};
    struct model *model =
        model_of_buffers((struct event_buffer *[]){cutter->buffer, NULL}, time, cutter->began, recording);
    struct diagnosis *diagnosis = diagnose(model, NULL);
    predict(model, diagnosis);
    model_free(model);
    parts_add(cutter->parts, (struct part_of_run){time, diagnosis, false});
    cutter->left.begin = end;
    cutter->events = 0;
}

static void forget(struct cutter *cutter)
{
    event_buffer_forget(cutter->buffer,
                        cutter->held_from ? MIN(cutter->held_from, cutter->left.begin) : cutter->left.begin);
}

void cutter_cut(struct cutter *cutter)
{
    uint64_t end = start_of(event_buffer_latest(cutter->buffer), LEAD_OUT_NS);
    if (end < cutter->left.begin + SECOND_NS || end + LEAD_OUT_NS >= cutter->left.end)
        return;
    add_part(cutter, end, NULL);
    forget(cutter);
}

void cutter_cut_all(struct cutter *cutter)
{
    if (event_buffer_latest(cutter->buffer) > cutter->left.begin)
        add_part(cutter, event_buffer_latest(cutter->buffer), NULL);
}

void cutter_add(void *pointer, enum st_event_type type, const union st_event *event)
{
    struct cutter *cutter = pointer;
    event_buffer_add(cutter->buffer, type, event);
    uint64_t length = start_of(event_buffer_latest(cutter->buffer), cutter->left.begin);
    if (++cutter->events % FORGET_EVERY == 0 && !length) { /* all of it is before the first part */
        event_buffer_forget(cutter->buffer, event_buffer_latest(cutter->buffer));
        cutter->events = 0;
    }
    if (cutter->events >= cutter->most_events || length >= cutter->longest_ns)
        cutter_cut(cutter);
}

void cutter_finish(struct cutter *cutter, const struct recording *recording)
{
    if (event_buffer_latest(cutter->buffer) >= cutter->left.begin)
        add_part(cutter, cutter->left.end, recording);
}
