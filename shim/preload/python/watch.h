/* A probe is what happens around each call of a watched Python function.
 *
 * monitor.c reports the calls from CPython 3.12 on, and wrapper.c before. A probe does not know which.
 */
#ifndef STALLTRACE_WATCH_H
#define STALLTRACE_WATCH_H

#include "preload/core/steps.h"
#include "preload/python/api.h"

struct st_visit;

/* Either may be NULL, and either fails by leaving a Python exception. */
struct st_probe {
    const char *name;
    bool (*begin)(struct st_visit *visit);                                  /* false: this call needs no `end` */
    void (*end)(struct st_visit *visit, PyObject *result, PyObject *error); /* one of the two is NULL */
    bool (*wanted)(void); /* if not NULL, whether this thread has any use for the probe now */
};

struct st_watched {
    PyObject *_Atomic code;
    PyObject *parameters; /* a tuple of their names */
    PyObject *before, *after;
    PyObject *adapter; /* the name of the module whose import put the probe here, or an empty string */
    const struct st_probe *_Atomic probe;
    bool vital;    /* its adapter's others tell nothing true without it */
    bool suspends; /* a generator: each stretch from a start or a resumption to a yield is a visit */
    bool off;
};

/* One call of a watched function. */
struct st_visit {
    struct st_watched *watched;
    PyObject *arguments, *keywords; /* under a wrapper; else the frame has them */
    PyObject *kept;                 /* released when the call ends */
    bool active, inside_span, resumes, yields;
    union {
        struct st_step_timer timer;
        enum st_aside interrupted;
        void *pass;
    };
};

struct st_watched *st_watched_find(PyObject *code);

/* Each returns false with an exception that is the job's own: a signal handler raised it while the probe ran. */
bool st_visit_begin(struct st_visit *visit);
bool st_visit_end(struct st_visit *visit, PyObject *result, PyObject *error);

/* New references, or NULL with no exception where there is none. Arguments can be read only in `begin`. */
PyObject *st_visit_argument(const struct st_visit *visit, int position);
PyObject *st_frame_variable(PyObject *frame, PyObject *name);

/* Clears the exception and switches the probe off with a note: with its adapter's others if it is vital, and all probes
 * if `watched` is NULL. Returns false, and does neither, if the exception is the job's own. */
bool st_probe_failed(struct st_watched *watched);

/* Each in the file of its name, and ending with an empty row. */
extern const struct st_probe st_iterator_probes[], st_fetch_probes[], st_step_probes[], st_custom_loader_probes[];

#endif
