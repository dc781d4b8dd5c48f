/* The probes of a worker's cycle, and of a fetch wherever it runs. A worker may be a process or a thread. */
#include "preload/core/span.h"
#include "preload/python/fetch.h"

#define PLANNED_FETCHES 2     /* the first may import a decoder, which the second then finds */
#define WORKER_ID_POSITION 10 /* among the parameters of `_worker_loop` */

static ST_TLS struct {
    PyObject *loop_code; /* set in a worker */
    PyObject *loop_frame;
    struct st_fetcher own;
    int32_t task;
    uint32_t opens, epoch; /* the epoch counts from its first; the tracer adds the rest */
} worker;

static ST_TLS struct {
    struct st_fetcher *expected, *running;
    PyObject *indices;
} fetch;

void st_fetch_expect(struct st_fetcher *fetcher)
{
    fetch.expected = fetcher;
}

enum st_outcome st_outcome_of(PyObject *error)
{
    if (!error)
        return ST_BATCH;
    return py.PyErr_GivenExceptionMatches(error, *py.stop_iteration) ? ST_EXHAUSTED : ST_ERROR;
}

static bool begin_loop(struct st_visit *visit)
{
    PY_OWNED *dataset = st_visit_argument(visit, 1);
    bool is_process = st_self == &st_shim.threads[0];
    PY_OWNED *id = st_visit_argument(visit, WORKER_ID_POSITION);
    if (is_process)
        st_shim.worker_id = id && py_type_of(id) == py.int_type ? (int32_t)py.PyLong_AsLongLong(id) : -1;
    worker.opens = worker.epoch = 0;
    st_custom_loaders_forget();
    st_span_become_worker();
    st_self->python_base = st_frames_caller(py_has_monitoring());
    if (is_process)
        st_steps_forget();
    fetch.expected = fetch.running = NULL;
    worker.loop_code = visit->watched->code;
    worker.loop_frame = NULL;
    PY_OWNED *loader =
        st_call_embedded("loaders", "start_worker", py.Py_BuildValue("(Oi)", dataset ? dataset : py.none, is_process));
    worker.own = (struct st_fetcher){.loader = loader ? (uint32_t)py.PyLong_AsLongLong(loader) : 0};
    return true;
}

/* The loop's variables are freed with its frame, and that is part of the worker's end. */
static void end_loop(struct st_visit *visit, PyObject *result, PyObject *error)
{
    (void)visit, (void)result, (void)error;
    PyObject *frame = worker.loop_frame;
    worker.loop_code = worker.loop_frame = NULL;
    st_span_enter((struct st_span){.phase = ST_PHASE_EXIT, .exact = true, .epoch = worker.epoch, .index = -1});
    py.Py_DecRef(frame);
}

static PyObject *find_loop_frame(void)
{
    PyObject *frame = py_keep(py.PyEval_GetFrame());
    while (frame && frame != py.none) {
        PY_OWNED *code = py.PyObject_GetAttr(frame, PY_NAME("f_code"));
        if (code == worker.loop_code)
            return frame;
        PY_OWNED *callee = frame;
        frame = code ? py.PyObject_GetAttr(callee, PY_NAME("f_back")) : NULL;
    }
    py.Py_DecRef(frame);
    return NULL;
}

/* The index of the batch that the worker's loop has in hand, or -1. */
static int32_t current_task(void)
{
    if (!worker.loop_frame)
        worker.loop_frame = find_loop_frame();
    PY_OWNED *index = worker.loop_frame ? st_frame_variable(worker.loop_frame, PY_NAME("idx")) : NULL;
    return index ? (int32_t)py.PyLong_AsLongLong(index) : -1;
}

static bool enter_task(void)
{
    return st_span_enter(
        (struct st_span){.phase = ST_PHASE_FETCH, .exact = true, .epoch = worker.epoch, .index = worker.task});
}

static bool begin_open(struct st_visit *visit)
{
    (void)visit;
    if (!worker.loop_code ||
        !st_span_enter((struct st_span){.phase = ST_PHASE_OPEN, .exact = true, .epoch = worker.opens, .index = -1}))
        return false;
    worker.epoch = worker.opens++;
    worker.own.plans = worker.own.fetches ? PLANNED_FETCHES - 1 : 0; /* the job may have changed its transforms */
    return true;
}

static void end_open(struct st_visit *visit, PyObject *result, PyObject *error)
{
    (void)visit, (void)result, (void)error;
    st_span_leave(ST_DONE, -1, 0, 0);
}

static void plan_steps(struct st_fetcher *fetcher, PyObject *object)
{
    int by_sample = 0;
    PY_OWNED *plan = st_call_embedded("steps", "plan_steps", py.Py_BuildValue("(IO)", fetcher->loader, object));
    fetcher->total = fetcher->read = -1;
    fetcher->plans++;
    if (plan)
        py.PyArg_ParseTuple(plan, "iip", &fetcher->total, &fetcher->read, &by_sample);
    fetcher->by_sample = by_sample;
}

/* A fetch inside a fetch is of a loader that the dataset uses, and is part of the outer one. */
static bool begin_fetch(struct st_visit *visit)
{
    struct st_fetcher *fetcher = worker.loop_code ? &worker.own : fetch.expected;
    if (!fetcher || fetch.running)
        return false;
    if (worker.loop_code && (worker.task = current_task(), !enter_task()))
        return false;
    PY_OWNED *object = st_visit_argument(visit, 0);
    fetch.running = fetcher;
    fetch.indices = st_visit_argument(visit, 1);
    if (object && fetcher->plans < PLANNED_FETCHES)
        plan_steps(fetcher, object);
    if (!fetcher->fetches && !py.PyErr_Occurred())
        py.Py_DecRef(st_call_embedded("conditions", "before_first_fetch", py.Py_BuildValue("(I)", fetcher->loader)));
    PY_OWNED *dataset = object && !py.PyErr_Occurred() ? py.PyObject_GetAttr(object, PY_NAME("dataset")) : NULL;
    if (dataset)
        st_timing_begin(fetcher, visit, dataset);
    return true;
}

static uint32_t count_samples(PyObject *indices)
{
    PyObject *type = indices ? py_type_of(indices) : NULL;
    return type == py.list_type || type == py.tuple_type ? (uint32_t)py.PyObject_Size(indices) : 1;
}

static void end_fetch(struct st_visit *visit, PyObject *result, PyObject *error)
{
    (void)visit;
    struct st_fetcher *fetcher = fetch.running;
    if (!fetcher)
        return;
    PY_OWNED *indices = fetch.indices;
    uint32_t samples = result ? count_samples(indices) : 0;
    fetch.running = NULL;
    st_timing_end(fetcher, indices, samples);
    if (!fetcher->fetches++ && result && !py.PyErr_Occurred())
        py.Py_DecRef(st_call_embedded("conditions", "after_first_fetch", py.Py_BuildValue("(I)", fetcher->loader)));
    if (!worker.loop_code)
        return;
    st_span_leave(st_outcome_of(error), worker.task, 0, samples);
    if (st_outcome_of(error) == ST_ERROR && !py.PyErr_Occurred()) /* the trainer gets only its text */
        py.Py_DecRef(st_call_embedded("errors", "tell_exception", py.Py_BuildValue("(O)", error)));
}

/* StatefulDataLoader's worker takes its state after a fetch, and the batch waits for that. */
static bool begin_state(struct st_visit *visit)
{
    if (!worker.loop_code || visit->inside_span || (worker.task = current_task()) < 0 || !enter_task())
        return false;
    visit->interrupted = st_aside_enter(ST_ASIDE_SNAPSHOT);
    return true;
}

static void end_state(struct st_visit *visit, PyObject *result, PyObject *error)
{
    (void)result, (void)error;
    st_aside_leave(visit->interrupted);
    st_span_leave(ST_DONE, worker.task, 0, 0);
}

const struct st_probe st_fetch_probes[] = {
    {.name = "worker loop", .begin = begin_loop, .end = end_loop},
    {.name = "open", .begin = begin_open, .end = end_open},
    {.name = "fetch", .begin = begin_fetch, .end = end_fetch},
    {.name = "worker state", .begin = begin_state, .end = end_state},
    {0},
};

/* The loader that this thread is fetching for, or None. */
NATIVE(fetching_for)
{
    (void)arguments;
    return fetch.running ? py.PyLong_FromLong(fetch.running->loader) : py_none();
}

struct py_method st_fetch_natives[] = {NATIVE_ROW(fetching_for), {0}};
