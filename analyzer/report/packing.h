/* The compact forms that html/data.js reads: numbers as text, and stacks as a tree. */
#ifndef REPORT_PACKING_H
#define REPORT_PACKING_H

#include "report/json.h"

/* Every stack that the page names. A node is its caller's node and its frame, two numbers in a row. */
struct stack_tree {
    json_t *frames, *nodes;
    GHashTable *frame_numbers, *node_numbers;
};

struct stack_tree stack_tree_new(void);
void stack_tree_clear(struct stack_tree *tree);

/* Writes one text after another, of one recording. Times are whole microseconds since its start. */
struct packer {
    const struct model *model;
    struct stack_tree *tree;
    GHashTable *stack_nodes;
    GString *text;
    uint64_t cursor_us;
};

struct packer packer_new(const struct model *model, struct stack_tree *tree);
void packer_clear(struct packer *packer);
json_t *packer_take(struct packer *packer);

uint64_t packer_us(const struct packer *packer, uint64_t time);
json_t *packer_seconds(const struct packer *packer, uint64_t time);
guint packer_node(struct packer *packer, uint32_t stack); /* from 1; 0 for no stack */

void pack(struct packer *packer, uint64_t number);
void pack_seconds(struct packer *packer, double seconds);
uint64_t pack_span(struct packer *packer, struct interval time); /* gives the length that the page will see */
void pack_shares(struct packer *packer, const double *seconds, int count, double whole);

#endif
