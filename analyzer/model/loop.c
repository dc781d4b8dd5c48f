/* Finds a thread's main loop in its samples: a frame of the user's that keeps going back to earlier lines. */
#include "model/loop.h"

#define FEWEST_TURNS 3 /* a statement of several lines also goes back, once or twice */

struct lines {
    uint32_t first, last, turns;
    struct interval time;
};

/* One call of a function, or all its calls from one line. */
struct activation {
    uint32_t stack, line;
    guint last_run, depth;
    GArray *loops; /* of struct lines, which do not overlap */
};

static void free_activation(void *pointer)
{
    g_array_unref(((struct activation *)pointer)->loops);
    g_free(pointer);
}

static void add_turn(GArray *loops, struct lines turn)
{
    for (guint i = loops->len; i-- > 0;) {
        const struct lines *known = &g_array_index(loops, struct lines, i);
        if (known->first > turn.last || known->last < turn.first)
            continue;
        turn.first = MIN(turn.first, known->first);
        turn.last = MAX(turn.last, known->last);
        turn.turns += known->turns;
        g_array_remove_index_fast(loops, i);
    }
    g_array_append_val(loops, turn);
}

typedef void frame_visitor(struct activation *activation, uint32_t line, const struct run *run, guint position);

static void note_turn(struct activation *activation, uint32_t line, const struct run *run, guint position)
{
    (void)run;
    if (line && line < activation->line && activation->last_run + 1 == position)
        add_turn(activation->loops, (struct lines){.first = line, .last = activation->line, .turns = 1});
    activation->line = line;
    activation->last_run = position;
}

static void note_time(struct activation *activation, uint32_t line, const struct run *run, guint position)
{
    (void)position;
    EACH(struct lines, loop, activation->loops)
        if (line >= loop->first && line <= loop->last)
            loop->time = (struct interval){loop->time.begin ? loop->time.begin : run->time.begin, run->time.end};
}

static void visit_frames(struct frames *frames, const GArray *runs, GHashTable *activations, frame_visitor *visitor)
{
    for (guint position = 0; position < runs->len; position++) {
        const struct run *run = &g_array_index(runs, struct run, position);
        struct frame all[MAX_FRAMES];
        int depth = frames_expand(frames, run->stack, all);
        for (int i = depth - 1; i >= 0 && !frame_is_import(&all[i]); i--) {
            if (all[i].origin != ORIGIN_USER)
                continue;
            void *key = frames_activation(frames, all[i].stack);
            struct activation *activation = g_hash_table_lookup(activations, key);
            if (!activation) {
                activation = g_new(struct activation, 1);
                *activation =
                    (struct activation){all[i].stack, 0, position, (guint)(depth - i), ARRAY_OF(struct lines)};
                g_hash_table_insert(activations, key, activation);
            }
            visitor(activation, all[i].line, run, position);
        }
    }
}

/* A function that a loop calls seems to go back as well, so the outer of two that are as long is the loop. */
static struct main_loop longest_loop(GHashTable *activations)
{
    struct main_loop longest = {0};
    guint depth = 0;
    g_autoptr(GList) all = g_hash_table_get_values(activations);
    for (const GList *each = all; each; each = each->next) {
        const struct activation *activation = each->data;
        EACH(struct lines, loop, activation->loops) {
            double gain = length_of(loop->time) - length_of(longest.time);
            if (loop->turns >= FEWEST_TURNS && (gain > 0 || (gain == 0 && activation->depth < depth))) {
                longest = (struct main_loop){loop->time, activation->stack, 0};
                depth = activation->depth;
            }
        }
    }
    return longest;
}

/* The innermost line of the user's, or 0 in an import. */
static uint32_t own_line(struct frames *frames, uint32_t stack)
{
    struct frame all[MAX_FRAMES];
    uint32_t own = 0;
    for (int i = frames_expand(frames, stack, all); i-- > 0;) {
        if (frame_is_import(&all[i]))
            return 0;
        own = all[i].origin == ORIGIN_USER ? all[i].stack : own;
    }
    return own;
}

/* A loop whose whole time is in one line shows no turns. It is the line that outweighs all the others together. */
static struct interval only_line(struct frames *frames, const GArray *runs)
{
    profile *lines = NULL;
    EACH(struct run, run, runs)
        if (own_line(frames, run->stack))
            profile_add(&lines, own_line(frames, run->stack), ST_UNKNOWN, length_of(run->time));
    g_autoptr(GArray) entries = profile_entries(lines);
    const struct profile_entry *top = (void *)entries->data;
    struct interval time = {0, 0};
    EACH(struct run, run, runs)
        if (top && 2 * top->seconds > profile_seconds(lines) && own_line(frames, run->stack) == top->stack)
            time = (struct interval){time.begin ? time.begin : run->time.begin, run->time.end};
    profile_clear(&lines);
    return time;
}

struct main_loop loop_find(struct frames *frames, const GArray *runs)
{
    g_autoptr(GHashTable) activations = g_hash_table_new_full(NULL, NULL, NULL, free_activation);
    visit_frames(frames, runs, activations, note_turn);
    visit_frames(frames, runs, activations, note_time);
    struct main_loop loop = longest_loop(activations);
    struct interval line = only_line(frames, runs);
    return length_of(line) > length_of(loop.time) ? (struct main_loop){line, 0, 0} : loop;
}
