/* Time by step (a transform, a decoder, collate), and the slowest samples with the files that they opened. */
#ifndef STALLTRACE_STEPS_H
#define STALLTRACE_STEPS_H

#include "preload/core/host.h"

struct st_step_timer {
    int step;
    uint64_t began, outer_children;
};

/* Returns the step's number, or -1 if the table is full. Callers take turns. */
int st_step_find(uint32_t loader, const char *name);
void st_step_add(int step, uint64_t calls, uint64_t ns);
void st_rule_add(struct st_step_rule rule);
void st_steps_forget(void);

/* A step's time leaves out the steps inside it, and reads, which are a step of their own. */
struct st_step_timer st_step_begin(int step);
void st_step_end(struct st_step_timer timer);
uint64_t st_read_ns(void);

void st_item_begin(void);
void st_item_opened(const char *path);
/* Returns the item's duration if it is among the ten slowest lately, else 0. */
uint64_t st_item_end(uint32_t loader);
void st_item_write(uint32_t loader, uint64_t duration, uint32_t samples, const char *indices);

#endif
