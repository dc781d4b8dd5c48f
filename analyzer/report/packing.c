#include "report/packing.h"

#include <math.h>

#define WHOLE_SHARE 1000
#define DIGIT_VALUES 32

struct stack_tree stack_tree_new(void)
{
    return (struct stack_tree){json_array(), json_array(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void stack_tree_clear(struct stack_tree *tree)
{
    json_decref(tree->frames);
    json_decref(tree->nodes);
    g_hash_table_unref(tree->frame_numbers);
    g_hash_table_unref(tree->node_numbers);
}

struct packer packer_new(const struct model *model, struct stack_tree *tree)
{
    return (struct packer){model, tree, g_hash_table_new(NULL, NULL), g_string_new(NULL), 0};
}

void packer_clear(struct packer *packer)
{
    g_hash_table_unref(packer->stack_nodes);
    g_string_free(packer->text, TRUE);
}

json_t *packer_take(struct packer *packer)
{
    json_t *text = json_stringn(packer->text->str, packer->text->len);
    g_string_truncate(packer->text, 0);
    packer->cursor_us = 0;
    return text;
}

uint64_t packer_us(const struct packer *packer, uint64_t time)
{
    uint64_t origin = packer->model->time.begin;
    return (MAX(time, origin) - origin) / 1000;
}

json_t *packer_seconds(const struct packer *packer, uint64_t time)
{
    return json_figure((double)packer_us(packer, time) / 1e6);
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

guint packer_node(struct packer *packer, uint32_t stack)
{
    struct stack_tree *tree = packer->tree;
    struct frame frames[MAX_FRAMES];
    guint node = GPOINTER_TO_UINT(g_hash_table_lookup(packer->stack_nodes, GUINT_TO_POINTER(stack)));
    for (int i = node ? 0 : frames_expand(packer->model->frames, stack, frames); i-- > 0;) {
        bool is_new = false;
        guint caller = node;
        char *key = g_strdup_printf("%p %p %u", (void *)frames[i].function, (void *)frames[i].file, frames[i].line);
        guint frame = number_of(tree->frame_numbers, key, &is_new) - 1;
        if (is_new) {
            json_array_append_new(tree->frames, json_frame(frames[i].function, frames[i].file, frames[i].line));
            PUT(json_array_get(tree->frames, frame), "own", json_boolean(frames[i].origin == ORIGIN_USER));
        }
        node = number_of(tree->node_numbers, g_strdup_printf("%u %u", caller, frame), &is_new);
        if (is_new) {
            json_array_append_new(tree->nodes, json_integer(caller));
            json_array_append_new(tree->nodes, json_integer(frame));
        }
    }
    g_hash_table_insert(packer->stack_nodes, GUINT_TO_POINTER(stack), GUINT_TO_POINTER(node));
    return node;
}

/* Five bits a character, low bits first: "]" and up if more follow, else "(" and up, without "<". */
void pack(struct packer *packer, uint64_t number)
{
    for (; number >= DIGIT_VALUES; number /= DIGIT_VALUES)
        g_string_append_c(packer->text, (char)(']' + number % DIGIT_VALUES));
    g_string_append_c(packer->text, (char)('(' + number + ('(' + number >= '<')));
}

void pack_seconds(struct packer *packer, double seconds)
{
    pack(packer, (uint64_t)round(MAX(seconds, 0) * 1e6));
}

static uint64_t pack_time(struct packer *packer, uint64_t time)
{
    uint64_t later_by = MAX(packer_us(packer, time), packer->cursor_us) - packer->cursor_us;
    pack(packer, later_by);
    packer->cursor_us += later_by;
    return later_by;
}

uint64_t pack_span(struct packer *packer, struct interval time)
{
    pack_time(packer, time.begin);
    return pack_time(packer, time.end);
}

static uint64_t share_of(double part, double whole)
{
    return whole > 0 ? (uint64_t)CLAMP(round(WHOLE_SHARE * part / whole), 0, WHOLE_SHARE) : 0;
}

void pack_shares(struct packer *packer, const double *seconds, int count, double whole)
{
    uint64_t listed = 0;
    for (int i = 0; i < count; i++)
        listed += share_of(seconds[i], whole) > 0;
    pack(packer, listed);
    for (int i = 0; i < count; i++)
        if (share_of(seconds[i], whole)) {
            pack(packer, (uint64_t)i);
            pack(packer, share_of(seconds[i], whole));
        }
}
