/* A stack as its user sees it: from its innermost frame out to their own line. */
#ifndef DIAGNOSIS_STACK_VIEW_H
#define DIAGNOSIS_STACK_VIEW_H

#include "model/model.h"

struct stack_view {
    const struct model *model;
    uint32_t stack;
    enum st_state state;
    struct frame frames[MAX_FRAMES];
    int depth;                /* up to a DataLoader's fetch */
    int below;                /* frames that are a library's */
    const struct frame *own;  /* NULL if there is none, or a DataLoader's fetch lies below it */
    const struct frame *call; /* the outermost of the library's that says something, or NULL */
    tag_set tags;             /* of the library's frames, and of the native function that runs */
    tag_set call_tags;        /* of what the user's line calls, with or without frames */
};

void stack_view_of(struct stack_view *into, const struct model *model, const struct profile_entry *entry);
bool frame_names_work(const struct frame *frame);

/* The entries that pass, as a new profile. */
typedef bool stack_view_test(const struct stack_view *view);
profile *profile_select(const struct model *model, profile *from, stack_view_test *test);

#endif
