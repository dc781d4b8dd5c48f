/* What the samples of a thread without probes show: its main loop, and the places at which that may wait for data. */
#ifndef MODEL_LOOP_H
#define MODEL_LOOP_H

#include "model/model.h"

/* Samples in a row that saw the same thing. */
struct run {
    struct interval time;
    uint32_t stack, looks;
    int32_t followed; /* the thread whose frames continue the stack, or 0 */
    uint8_t state;
};

/* The user's loop that took longest, outside imports. */
struct main_loop {
    struct interval time; /* empty if there is none */
    uint32_t frame;       /* a stack that ends in the loop's frame; 0 if only one line was ever seen */
    double halted_s;      /* at its end, in which it stayed at one line */
};

struct main_loop loop_find(struct frames *frames, const GArray *runs);

enum site_kind {
    SITE_NAMED,    /* a function that the user named */
    SITE_ITERATOR, /* a line that asks an iterator */
    SITE_FUNCTION, /* a function of the user's that the loop calls */
};

struct site {
    struct frame frame; /* the asking line, or the function */
    const char *name;   /* of the function or of the iterator; NULL for a native iterator */
    uint32_t calling_line;
    double seconds;
    profile *stacks;
    uint32_t visits;
    GArray *runs; /* of guint: their positions */
};

/* A place that holds the steps themselves gives way to those inside it. `names` is for SITE_NAMED. */
GPtrArray *sites_find(const struct model *model, const struct thread *thread, struct main_loop loop,
                      enum site_kind kind, const GPtrArray *names);

#endif
