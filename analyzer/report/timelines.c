/* Packs each loader's waits and its workers' spans for html/data.js, in about 45 bytes per batch. */
#include "report/timelines.h"

#include <math.h>

#define MOST_WAITS 400000
#define LEAST_FLAME 1e-4 /* of a cause's samples */
#define NAME(constant, label) #label,

struct timelines {
    json_t *list, *frames, *nodes; /* a node is a stack: its caller's node and its frame, two numbers in a row */
    GHashTable *frame_numbers, *node_numbers;
    bool cut; /* there was no room for all waits */
};

struct packer {
    struct timelines *all;
    const struct model *model;
    const struct loader *loader;
    GHashTable *stack_nodes, *first_works; /* by stack; by life, its first span's place in its lane */
    uint64_t until;
    GString *text;
    uint64_t cursor_us;
    const struct wait *previous;
};

/* Five bits a character, low bits first: "]" and up if more follow, else "(" and up, without "<". */
static void pack(struct packer *packer, uint64_t number)
{
    for (; number >= 32; number /= 32)
        g_string_append_c(packer->text, (char)(']' + number % 32));
    g_string_append_c(packer->text, (char)('(' + number + ('(' + number >= '<')));
}

static void pack_time(struct packer *packer, uint64_t time)
{
    uint64_t origin = packer->model->time.begin;
    uint64_t us = MAX((MAX(time, origin) - origin) / 1000, packer->cursor_us);
    pack(packer, us - packer->cursor_us);
    packer->cursor_us = us;
}

static uint64_t percent(double part, double whole)
{
    return whole > 0 ? (uint64_t)CLAMP(round(100 * part / whole), 0, 100) : 0;
}

static void pack_shares(struct packer *packer, const double *seconds, int count, double whole)
{
    uint64_t listed = 0;
    for (int i = 0; i < count; i++)
        listed += percent(seconds[i], whole) > 0;
    pack(packer, listed);
    for (int i = 0; i < count; i++)
        if (percent(seconds[i], whole)) {
            pack(packer, (uint64_t)i);
            pack(packer, percent(seconds[i], whole));
        }
}

static json_t *take_text(struct packer *packer)
{
    json_t *text = json_stringn(packer->text->str, packer->text->len);
    g_string_truncate(packer->text, 0);
    packer->cursor_us = 0;
    return text;
}

/* Counts from 1 in the order of first asking, and takes the key. */
static guint number_of(GHashTable *numbers, char *key, bool *is_new)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
    *is_new = !number;
    number = number ? number : g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number));
    return number;
}

static guint node_of(struct packer *packer, uint32_t stack)
{
    struct timelines *all = packer->all;
    struct frame frames[MAX_FRAMES];
    guint node = GPOINTER_TO_UINT(g_hash_table_lookup(packer->stack_nodes, GUINT_TO_POINTER(stack)));
    for (int i = node ? 0 : frames_expand(packer->model->frames, stack, frames); i-- > 0;) {
        bool is_new = false;
        guint caller = node;
        char *key = g_strdup_printf("%p %p %u", (void *)frames[i].function, (void *)frames[i].file, frames[i].line);
        guint frame = number_of(all->frame_numbers, key, &is_new) - 1;
        if (is_new) {
            json_array_append_new(all->frames, json_frame(frames[i].function, frames[i].file, frames[i].line));
            json_object_set_new(json_array_get(all->frames, frame), "own",
                                json_boolean(frames[i].origin == ORIGIN_USER));
        }
        node = number_of(all->node_numbers, g_strdup_printf("%u %u", caller, frame), &is_new);
        if (is_new) {
            json_array_append_new(all->nodes, json_integer(caller));
            json_array_append_new(all->nodes, json_integer(frame));
        }
    }
    g_hash_table_insert(packer->stack_nodes, GUINT_TO_POINTER(stack), GUINT_TO_POINTER(node));
    return node;
}

static void pack_work(struct packer *packer, const struct work *work, const double states[STATE_COUNT])
{
    pack_time(packer, work->begin);
    pack_time(packer, work->end);
    pack(packer, work->phase);
    pack(packer, work->phase == ST_PHASE_FETCH && work->outcome == ST_BATCH ? (uint64_t)MAX(work->index, -1) + 1 : 0);
    pack(packer, node_of(packer, work_hottest_stack(packer->model, work)));
    pack_shares(packer, states, STATE_COUNT, seconds_between(work->begin, work->end));
}

static json_t *lane_of(struct packer *packer, const struct worker *worker)
{
    guint count = 0;
    EACH_POINTER(struct thread, life, worker->lives) {
        g_hash_table_insert(packer->first_works, life, GUINT_TO_POINTER(count));
        EACH(struct work, work, life->works) {
            double parts[PART_COUNT];
            double states[STATE_COUNT] = {0};
            if (work->begin > packer->until)
                break;
            work_parts(work, parts);
            for (int part = 0; part < PART_COUNT; part++)
                states[part_state(part)] += parts[part];
            pack_work(packer, work, states);
            count++;
        }
    }
    const struct timeline *timeline = worker->thread ? worker->thread->timeline : NULL;
    for (uint64_t bin = 0; timeline && bin < TIMELINE_BINS; bin++) {
        double states[STATE_COUNT];
        uint64_t begin = timeline->begin + bin * timeline->width;
        for (int state = 0; state < STATE_COUNT; state++)
            states[state] = timeline->seconds[bin][state];
        pack_work(packer, &(struct work){.begin = begin, .end = begin + timeline->width}, states);
    }
    return take_text(packer);
}

static void pack_wait(void *pointer, const struct wait *wait, const double seconds[CAUSE_COUNT])
{
    struct packer *packer = pointer;
    struct thread *life = NULL;
    if (wait->end > packer->until)
        return;
    const struct work *fetch = wait_fetch(packer->model, wait, &life);
    int32_t lane = loader_worker_id(packer->loader, life);
    double held = loader_exposure(packer->loader, wait->begin, wait->end);
    uint64_t first = GPOINTER_TO_UINT(g_hash_table_lookup(packer->first_works, life));
    pack_time(packer, wait->begin);
    pack_time(packer, wait->end);
    pack(packer, wait->phase);
    pack(packer, packer->previous && intervals_within(packer->loader->loops, packer->previous->end, wait->begin) > 0);
    pack(packer, wait->epoch);
    pack(packer, wait->outcome == ST_BATCH ? (uint64_t)MAX(wait->index, -1) + 1 : 0);
    pack(packer, (uint64_t)lane + 1);
    pack(packer, fetch && lane >= 0 ? first + (uint64_t)(fetch - (struct work *)(void *)life->works->data) + 1 : 0);
    pack(packer, percent(held, seconds_between(wait->begin, wait->end)));
    pack_shares(packer, seconds, CAUSE_COUNT, held);
    packer->previous = wait;
}

static json_t *flame_of(struct packer *packer, const struct attribution *attribution)
{
    json_t *flame = json_array();
    for (int cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct charge *charge = &attribution->charges[cause];
        if (charge->seconds <= 0)
            continue;
        g_autoptr(GArray) entries = profile_entries(charge->stacks);
        double sampled = profile_seconds(charge->stacks);
        json_t *stacks = json_array();
        EACH(struct profile_entry, entry, entries)
            if (entry->seconds > LEAST_FLAME * sampled)
                json_array_append_new(stacks, json_pack("[Io]", (json_int_t)node_of(packer, entry->stack),
                                                        json_figure(entry->seconds / sampled)));
        json_array_append_new(flame, json_pack("{ss so so}", "cause", cause_name(cause), "seconds",
                                               json_figure(charge->seconds), "stacks", stacks));
    }
    return flame;
}

/* Of the first `share` of the loader's waits. */
static json_t *timeline_of(struct timelines *all, const struct attribution *attribution, int number, double share)
{
    const struct model *model = attribution->model;
    const struct loader *loader = attribution->loader;
    g_autoptr(GHashTable) stack_nodes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) first_works = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    guint last = (guint)(share * loader->waits->len);
    uint64_t until = last < loader->waits->len ? g_array_index(loader->waits, struct wait, last).end : UINT64_MAX;
    struct packer packer = {all, model, loader, stack_nodes, first_works, until, text, 0, NULL};
    json_t *lanes = json_array();
    EACH(struct worker, worker, loader->workers)
        json_array_append_new(lanes, lane_of(&packer, worker));
    attribution_visit(attribution, pack_wait, &packer);
    return json_pack("{si so so so}", "loader", number, "lanes", lanes, "waits", take_text(&packer), "flame",
                     flame_of(&packer, attribution));
}

struct timelines *timelines_new(void)
{
    struct timelines *all = g_new(struct timelines, 1);
    *all = (struct timelines){.list = json_array(),
                              .frames = json_array(),
                              .nodes = json_array(),
                              .frame_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                              .node_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return all;
}

void timelines_add(struct timelines *all, const struct writer *writer, const struct examined *examined)
{
    const struct attribution *attributions = (const void *)examined->attributions->data;
    double room = (double)MOST_WAITS / (writer->only_loader == NO_LOADER ? examined->recordings : 1);
    double batches = 0;
    for (int i = 0; i < (int)examined->attributions->len; i++)
        batches += writer_wants(writer, examined->first_loader + i) ? (double)attributions[i].loader->batches : 0;
    all->cut |= batches > room;
    for (int i = 0; i < (int)examined->attributions->len; i++)
        if (writer_wants(writer, examined->first_loader + i))
            json_array_append_new(
                all->list, timeline_of(all, &attributions[i], examined->first_loader + i, room / MAX(batches, room)));
}

static json_t *names_json(const char *const *names, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_string(names[i]));
    return list;
}

/* The page knows a cause by its position, and only those of waiting are charged. */
static json_t *causes_json(void)
{
    const char *names[CAUSE_COUNT];
    int count = 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        names[cause] = cause_name(cause);
        count = cause_kind(cause) == KIND_WAIT ? (int)cause + 1 : count;
    }
    return names_json(names, count);
}

json_t *timelines_json(const struct timelines *all)
{
    static const char *const phases[] = {ST_PHASES(NAME)};
    return json_pack("{sO sO sO so so so sb}", "timelines", all->list, "frames", all->frames, "nodes", all->nodes,
                     "states", names_json(state_names, STATE_COUNT), "causes", causes_json(), "phases",
                     names_json(phases, ST_PHASE_COUNT), "cut", all->cut);
}

void timelines_free(struct timelines *all)
{
    json_decref(all->list);
    json_decref(all->frames);
    json_decref(all->nodes);
    g_hash_table_unref(all->frame_numbers);
    g_hash_table_unref(all->node_numbers);
    g_free(all);
}
