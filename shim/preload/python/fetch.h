/* What the probes of iterators, custom loaders, fetches and steps share. */
#ifndef STALLTRACE_FETCH_H
#define STALLTRACE_FETCH_H

#include "preload/python/watch.h"

/* What is kept between the fetches of one worker, or of one epoch without workers. */
struct st_fetcher {
    uint32_t loader; /* that its steps are written for */
    uint32_t fetches, timed_fetches, plans, skip;
    int total, read; /* steps */
    bool by_sample;  /* it calls the dataset once for each index */
};

/* fetch_probes.c: this thread's next fetch is for this fetcher; NULL takes that back. */
void st_fetch_expect(struct st_fetcher *fetcher);
enum st_outcome st_outcome_of(PyObject *error);

/* The 1st, 4th, 16th and so on: of batches or fetches, those whose sizes are measured. */
static inline bool st_is_worth_measuring(uint32_t number)
{
    return (number & (number - 1)) == 0 && __builtin_ctz(number | 1U << 31) % 2 == 0;
}

/* custom_loader_probes.c. A DataLoader is about to be asked: a custom loader or wrapper that the thread is in wraps it.
 */
void st_custom_loaders_give_way(void);
bool st_custom_loaders_take_restart(
    void); /* whether a subclass's `__iter__` has begun to run since this was last asked */
void st_custom_loaders_forget(void);

/* step_probes.c. Only as many fetches are timed as costs next to nothing, and one at a time in a process. */
void st_timing_begin(struct st_fetcher *fetcher, struct st_visit *visit, PyObject *dataset);
void st_timing_end(struct st_fetcher *fetcher, PyObject *indices, uint32_t samples);
bool st_native_step_begin(PyObject *callable, PyObject *first_argument); /* false as st_visit_begin is */
void st_native_step_end(PyObject *callable);

#endif
