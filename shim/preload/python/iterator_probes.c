/* The probes of a DataLoader's iterator, in the trainer: next(), the arrival of a batch, and the end. */
#include "preload/core/span.h"
#include "preload/python/fetch.h"

#include <stdlib.h>

/* One pass over a loader. It holds nothing of the job's. */
struct epoch {
    uint32_t loader, number;
    int64_t to_replay;
    bool in_order, asked;
    PyObject *pids;       /* a tuple, by worker */
    PyObject *makers;     /* a dict: the worker's pid for each batch that has arrived */
    PyObject *death_bell; /* without workers: a weak reference to the iterator, which has no shutdown to watch */
    int32_t index, peer;  /* of the batch that is awaited */
    int32_t last_arrived;
    uint32_t delivered;
    struct st_fetcher fetcher;
};

static PyObject *_Atomic epochs; /* a dict: a capsule for the address of each iterator */

static ST_TLS struct {
    PyObject *iterator; /* that this thread is in next() of, with its capsule */
    PyObject *capsule;
    bool asked_stranger; /* called next() of an iterator that has no epoch */
} asking;

static struct epoch *epoch_in(PyObject *capsule)
{
    return py.PyCapsule_GetPointer(capsule, NULL);
}

static bool has_workers(const struct epoch *epoch)
{
    return py.PyTuple_Size(epoch->pids) > 0;
}

static PyObject *capsule_of(PyObject *iterator)
{
    PY_OWNED *address = epochs && iterator ? py.PyLong_FromVoidPtr(iterator) : NULL;
    return address ? py_item(epochs, address) : NULL;
}

/* Each of these gives -1 or 0 once an exception is set. */
static int32_t number_in(PyObject *iterator, PyObject *name)
{
    PY_OWNED *value = py.PyErr_Occurred() ? NULL : py.PyObject_GetAttr(iterator, name);
    return value ? (int32_t)py.PyLong_AsLongLong(value) : -1;
}

/* The pid of the worker that a batch was asked of, while the iterator remembers it. */
static int32_t worker_asked(PyObject *iterator, const struct epoch *epoch, int32_t index)
{
    PY_OWNED *tasks = py.PyErr_Occurred() ? NULL : py.PyObject_GetAttr(iterator, PY_NAME("_task_info"));
    PY_OWNED *key = tasks ? py.PyLong_FromLong(index) : NULL;
    PY_OWNED *task = key ? py_item(tasks, key) : NULL;
    PyObject *worker = task ? py.PyTuple_GetItem(task, 0) : NULL;
    PyObject *pid = worker ? py.PyTuple_GetItem(epoch->pids, (ssize_t)py.PyLong_AsLongLong(worker)) : NULL;
    return pid ? (int32_t)py.PyLong_AsLongLong(pid) : 0;
}

static int32_t take_maker(const struct epoch *epoch, int32_t index)
{
    PY_OWNED *key = py.PyErr_Occurred() ? NULL : py.PyLong_FromLong(index);
    PY_OWNED *pid = key ? py_item(epoch->makers, key) : NULL;
    return pid && py.PyDict_DelItem(epoch->makers, key) == 0 ? (int32_t)py.PyLong_AsLongLong(pid) : 0;
}

static void find_awaited(PyObject *iterator, struct epoch *epoch)
{
    epoch->index = number_in(iterator, has_workers(epoch) ? PY_NAME("_rcvd_idx") : PY_NAME("_num_yielded"));
    epoch->peer = has_workers(epoch) ? worker_asked(iterator, epoch, epoch->index) : 0;
}

/* A worker's exception arrives as its batch would have, and the iterator has moved on by the time that it is raised. */
static void find_failed(PyObject *iterator, struct epoch *epoch)
{
    int32_t awaited = epoch->index;
    find_awaited(iterator, epoch);
    int32_t maker = has_workers(epoch) && epoch->index == awaited + 1 ? take_maker(epoch, awaited) : 0;
    if (maker)
        epoch->index = awaited, epoch->peer = maker;
}

/* The loop asks for an epoch's first batch. An iterator that has been asked before is kept across epochs. */
static void begin_pass(struct epoch *epoch)
{
    PY_OWNED *number = st_call_embedded("loaders", "begin_pass",
                                        py.Py_BuildValue("(IIi)", epoch->loader, epoch->number, epoch->asked));
    epoch->number = number ? (uint32_t)py.PyLong_AsLongLong(number) : epoch->number;
    epoch->asked = true;
}

static bool begin_next(struct st_visit *visit)
{
    PY_OWNED *iterator = st_visit_argument(visit, 0);
    visit->kept = capsule_of(iterator);
    asking.asked_stranger |= !visit->kept;
    if (visit->kept)
        st_custom_loaders_give_way();
    if (!visit->kept || (visit->inside_span = st_span_is_open()))
        return false;
    struct epoch *epoch = epoch_in(visit->kept);
    if (st_custom_loaders_take_restart() || !epoch->asked)
        begin_pass(epoch);
    find_awaited(iterator, epoch);
    struct st_span span = {.phase = ST_PHASE_NEXT,
                           .exact = !has_workers(epoch),
                           .loader = epoch->loader,
                           .epoch = epoch->number,
                           .index = epoch->index,
                           .peer = epoch->peer};
    if (py.PyErr_Occurred() || !st_span_enter(span))
        return false;
    asking.iterator = iterator; /* the call keeps it alive */
    asking.capsule = visit->kept;
    if (!has_workers(epoch))
        st_fetch_expect(&epoch->fetcher);
    return true;
}

static void end_next(struct st_visit *visit, PyObject *result, PyObject *error)
{
    struct epoch *epoch = epoch_in(visit->kept);
    PyObject *iterator = asking.capsule == visit->kept ? asking.iterator : NULL;
    enum st_outcome outcome = st_outcome_of(error);
    asking.iterator = asking.capsule = NULL;
    st_fetch_expect(NULL);
    if (iterator && has_workers(epoch) && result) {
        epoch->index = epoch->in_order ? number_in(iterator, PY_NAME("_rcvd_idx")) - 1 : epoch->last_arrived;
        epoch->peer = take_maker(epoch, epoch->index);
    } else if (outcome == ST_EXHAUSTED) {
        epoch->index = -1, epoch->peer = 0;
    } else if (iterator && error) {
        find_failed(iterator, epoch);
    }
    bool replayed = epoch->to_replay-- > 0;
    st_span_leave(result && replayed ? ST_REPLAY : outcome, epoch->index, epoch->peer, 0);
    if (outcome == ST_ERROR && !py.PyErr_Occurred())
        py.Py_DecRef(st_call_embedded("loaders", "tell_error", py.Py_BuildValue("(O)", error)));
    if (result && st_is_worth_measuring(++epoch->delivered) && !py.PyErr_Occurred())
        py.Py_DecRef(st_call_embedded("batches", "measure_batch", py.Py_BuildValue("(IO)", epoch->loader, result)));
}

/* The result is a worker's message: a batch's index and the batch. */
static void end_arrival(struct st_visit *visit, PyObject *result, PyObject *error)
{
    (void)visit, (void)error;
    PyObject *index = result && asking.iterator ? py.PyTuple_GetItem(result, 0) : NULL;
    if (!index || py_type_of(index) != py.int_type)
        return;
    struct epoch *epoch = epoch_in(asking.capsule);
    int32_t number = (int32_t)py.PyLong_AsLongLong(index);
    int32_t maker = has_workers(epoch) ? worker_asked(asking.iterator, epoch, number) : 0;
    PY_OWNED *pid = maker ? py.PyLong_FromLong(maker) : NULL;
    if (pid && py.PyDict_SetItem(epoch->makers, index, pid) == 0)
        epoch->last_arrived = number;
}

/* Forgets the epoch, and begins the span of its end. */
static bool begin_ending(PyObject *address)
{
    PY_OWNED *capsule = epochs && address ? py_item(epochs, address) : NULL;
    if (!capsule || py.PyDict_DelItem(epochs, address) != 0)
        return false;
    const struct epoch *epoch = epoch_in(capsule);
    return st_span_enter(
        (struct st_span){.phase = ST_PHASE_SHUTDOWN, .loader = epoch->loader, .epoch = epoch->number, .index = -1});
}

static bool begin_shutdown(struct st_visit *visit)
{
    PY_OWNED *iterator = st_visit_argument(visit, 0);
    PY_OWNED *address = py.PyLong_FromVoidPtr(iterator);
    return begin_ending(address);
}

static void end_shutdown(struct st_visit *visit, PyObject *result, PyObject *error)
{
    (void)visit, (void)result, (void)error;
    st_span_leave(ST_DONE, -1, 0, 0);
}

/* The end of an iterator without workers is where a loop that was left early ends. */
static PyObject *on_death(PyObject *address, PyObject *reference)
{
    (void)reference;
    if (begin_ending(address))
        st_span_leave(ST_DONE, -1, 0, 0);
    return py_none();
}

static bool begin_sampler(struct st_visit *visit)
{
    visit->interrupted = st_aside_enter(ST_ASIDE_SAMPLER);
    return true;
}

static bool begin_snapshot(struct st_visit *visit)
{
    visit->interrupted = st_aside_enter(ST_ASIDE_SNAPSHOT);
    return true;
}

static void end_aside(struct st_visit *visit, PyObject *result, PyObject *error)
{
    (void)result, (void)error;
    st_aside_leave(visit->interrupted);
}

const struct st_probe st_iterator_probes[] = {
    {.name = "next", .begin = begin_next, .end = end_next},
    {.name = "arrival", .end = end_arrival},
    {.name = "shutdown", .begin = begin_shutdown, .end = end_shutdown},
    {.name = "sampler", .begin = begin_sampler, .end = end_aside},
    {.name = "snapshot", .begin = begin_snapshot, .end = end_aside},
    {0},
};

static void free_epoch(PyObject *capsule)
{
    struct epoch *epoch = epoch_in(capsule);
    py.Py_DecRef(epoch->pids);
    py.Py_DecRef(epoch->makers);
    py.Py_DecRef(epoch->death_bell);
    free(epoch);
}

static PyObject *new_capsule(const struct epoch *values)
{
    struct epoch *epoch = malloc(sizeof *epoch);
    if (!epoch)
        return py.PyErr_NoMemory();
    PyObject *capsule = py.PyCapsule_New(epoch, NULL, free_epoch);
    if (!capsule) {
        free(epoch);
        return NULL;
    }
    *epoch = *values;
    py.Py_IncRef(epoch->pids);
    return capsule;
}

static bool make_epochs(void)
{
    PyObject *none = NULL;
    PyObject *made = epochs ? NULL : py.PyDict_New();
    if (made && !atomic_compare_exchange_strong(&epochs, &none, made))
        py.Py_DecRef(made);
    return epochs != NULL;
}

/* Ties an iterator to its epoch. Returns whether it had one before, as one with persistent workers does. */
NATIVE(begin_epoch)
{
    st_custom_loaders_take_restart(); /* this iterator is the restart */
    static struct py_method bell = {"on_death", (void *)on_death, PY_ONE_ARGUMENT, NULL};
    struct epoch values = {.last_arrived = -1};
    PyObject *iterator = NULL;
    long long to_replay = 0;
    int in_order = 0;
    if (!py.PyArg_ParseTuple(arguments, "OIIO!Lp", &iterator, &values.loader, &values.number, py.tuple_type,
                             &values.pids, &to_replay, &in_order))
        return NULL;
    values.to_replay = to_replay;
    values.in_order = in_order;
    values.fetcher.loader = values.loader;
    PY_OWNED *earlier = capsule_of(iterator);
    PY_OWNED *address = py.PyLong_FromVoidPtr(iterator);
    PY_OWNED *capsule = address ? new_capsule(&values) : NULL;
    if (!capsule || !make_epochs())
        return NULL;
    struct epoch *epoch = epoch_in(capsule);
    if (has_workers(epoch)) {
        epoch->makers = py.PyDict_New();
    } else {
        PY_OWNED *callback = py.PyCFunction_NewEx(&bell, address, NULL);
        epoch->death_bell = callback ? py.PyWeakref_NewRef(iterator, callback) : NULL;
    }
    if (py.PyErr_Occurred() || py.PyDict_SetItem(epochs, address, capsule) != 0)
        return NULL;
    return py.PyLong_FromLong(earlier && epoch_in(earlier)->loader == epoch->loader);
}

/* Whether, since this was last asked, the thread has called next() of an iterator that had no epoch yet. */
NATIVE(asked_stranger)
{
    (void)arguments;
    bool asked = asking.asked_stranger;
    asking.asked_stranger = false;
    return py.PyLong_FromLong(asked);
}

struct py_method st_iterator_natives[] = {NATIVE_ROW(begin_epoch), NATIVE_ROW(asked_stranger), {0}};
