/* What the marks of iterators, feeds, fetches and steps share. */
#ifndef STALLTRACE_FETCH_H
#define STALLTRACE_FETCH_H

#include "preload/python/watch.h"

/* What is kept between the fetches of one worker, or of one epoch without workers. */
struct st_fetcher {
    uint32_t loader; /* that its steps are written for */
    uint32_t fetches, plans, skip;
    int total, read; /* steps */
    bool by_sample;  /* it calls the dataset once for each index */
};

/* fetch_marks.c: this thread's next fetch is for this fetcher; NULL takes that back. */
void st_fetch_expect(struct st_fetcher *fetcher);
enum st_outcome st_outcome_of(PyObject *error);

/* feed_marks.c. A DataLoader is about to be asked: a feed or wrapper that the thread is in wraps it. */
void st_feeds_give_way(void);
bool st_feeds_take_restart(void); /* whether a subclass's `__iter__` has begun to run since this was last asked */
void st_feeds_forget(void);

/* step_marks.c. Only as many fetches are timed as costs next to nothing, and one at a time in a process. */
void st_timing_begin(struct st_fetcher *fetcher, struct st_visit *visit, PyObject *dataset);
void st_timing_end(struct st_fetcher *fetcher, PyObject *indices, uint32_t samples);
void st_native_step_begin(PyObject *callable);
void st_native_step_end(PyObject *callable);

#endif
