/* The marks, as functions of the embedded Python. native.pyi gives their signatures. */
#include "api.h"
#include "wrap/call.h"
#include "wrap/span.h"
#include "wrap/steps.h"

#include <string.h>

#define MARK(name) static PyObject *mark_##name(__attribute__((unused)) PyObject *module, PyObject *arguments)

MARK(enter)
{
    struct st_span span = {0};
    int exact = 0;
    if (!py.PyArg_ParseTuple(arguments, "bIIiip", &span.phase, &span.loader, &span.epoch, &span.index, &span.peer,
                             &exact))
        return NULL;
    span.exact = exact;
    return py.Py_BuildValue("i", st_span_enter(span));
}

/* Says whose the current span is, where finding that out is part of the span. */
MARK(label)
{
    if (st_self && !py.PyArg_ParseTuple(arguments, "II", &st_self->span.loader, &st_self->span.epoch))
        return NULL;
    return py_none();
}

MARK(leave)
{
    int outcome = 0;
    int index = -1;
    int peer = 0;
    unsigned samples = 0;
    if (!py.PyArg_ParseTuple(arguments, "i|iiI", &outcome, &index, &peer, &samples))
        return NULL;
    st_span_leave((enum st_outcome)outcome, index, peer, samples);
    return py_none();
}

MARK(activate)
{
    (void)arguments;
    st_marks_active = true;
    return py_none();
}

MARK(become_worker)
{
    (void)arguments;
    st_span_become_worker();
    if (st_self)
        st_self->python_base = st_frames_current();
    return py_none();
}

/* A callback of the collector. */
MARK(on_collection)
{
    static ST_TLS enum st_aside interrupted;
    const char *moment = NULL;
    PyObject *details = NULL;
    if (!py.PyArg_ParseTuple(arguments, "sO", &moment, &details))
        return NULL;
    if (strcmp(moment, "start") == 0)
        interrupted = st_aside_enter(ST_ASIDE_GC);
    else
        st_aside_leave(interrupted);
    return py_none();
}

MARK(write_loader)
{
    struct st_loader event = {0};
    unsigned long long skipped = 0;
    if (!py.PyArg_ParseTuple(arguments, "IyyIssIIIppppsIIIKp", &event.loader, &event.dataset, &event.file, &event.line,
                             &event.role, &event.framework, &event.num_workers, &event.prefetch_factor,
                             &event.batch_size, &event.persistent_workers, &event.in_order, &event.pin_memory,
                             &event.iterable, &event.start_method, &event.shards, &event.source_shards,
                             &event.shuffle_buffer, &skipped, &event.dispatches))
        return NULL;
    event.skipped = skipped;
    st_emit(ST_EVENT_loader, &event);
    return py_none();
}

MARK(write_worker)
{
    struct st_worker event = {0};
    if (!py.PyArg_ParseTuple(arguments, "Iii", &event.loader, &event.worker, &event.worker_pid))
        return NULL;
    st_emit(ST_EVENT_worker, &event);
    return py_none();
}

MARK(write_section)
{
    struct st_section event = {0};
    if (!py.PyArg_ParseTuple(arguments, "sp", &event.name, &event.begins))
        return NULL;
    st_emit(ST_EVENT_section, &event);
    return py_none();
}

MARK(write_note)
{
    struct st_note event = {0};
    if (!py.PyArg_ParseTuple(arguments, "ss", &event.topic, &event.text))
        return NULL;
    st_emit(ST_EVENT_note, &event);
    return py_none();
}

MARK(take_census)
{
    (void)arguments;
    st_tracer_census(ST_CENSUS_DESCRIPTORS);
    st_tracer_census(ST_CENSUS_SHM);
    return py_none();
}

MARK(find_step)
{
    unsigned loader = 0;
    const char *name = NULL;
    if (!py.PyArg_ParseTuple(arguments, "Iy", &loader, &name))
        return NULL;
    return py.Py_BuildValue("i", st_step_find(loader, name));
}

static ST_TLS struct {
    uint64_t began, read_ns;
} timed_fetch;

MARK(begin_timing)
{
    (void)arguments;
    st_item_begin();
    timed_fetch.began = st_now();
    timed_fetch.read_ns = st_read_ns();
    return py_none();
}

/* Returns the fetch's duration, and that again if it was timed as one item and is among the slowest. */
MARK(end_timing)
{
    unsigned loader = 0;
    int total = -1;
    int read = -1;
    unsigned samples = 0;
    if (!py.PyArg_ParseTuple(arguments, "IiiI", &loader, &total, &read, &samples))
        return NULL;
    unsigned long long duration = st_now() - timed_fetch.began;
    st_step_add(total, samples, duration);
    st_step_add(read, samples, st_read_ns() - timed_fetch.read_ns);
    return py.Py_BuildValue("KK", duration, (unsigned long long)st_item_end(loader));
}

MARK(write_item)
{
    unsigned loader = 0;
    unsigned samples = 0;
    unsigned long long duration = 0;
    const char *indices = NULL;
    if (!py.PyArg_ParseTuple(arguments, "IKIs", &loader, &duration, &samples, &indices))
        return NULL;
    st_item_write(loader, duration, samples, indices);
    return py_none();
}

/* Holds the frame reader to the interpreter's own answer for the calling frame and its depth. */
MARK(check_frames)
{
    const char *function = NULL;
    unsigned line = 0;
    int depth = 0;
    struct st_python_stack stack;
    struct st_python_line read;
    if (!py.PyArg_ParseTuple(arguments, "sIi", &function, &line, &depth))
        return NULL;
    const struct st_python_reader *reader = st_shim.python;
    st_python_own_stack(&stack);
    if (reader &&
        !(stack.depth == (depth < ST_MAX_DEPTH ? depth : ST_MAX_DEPTH) && reader->describe(stack.frames, &read) &&
          read.line == line && strcmp(read.function, function) == 0)) {
        st_shim.python = NULL;
        st_note("frames", "Python frames could not be read in this process, so there are none.");
    }
    return py_none();
}

#define ROW(name)                                    \
    {                                                \
#name, (void *)mark_##name, PY_VARARGS, NULL \
    }
struct py_method st_mark_methods[] = {
    ROW(enter),
    ROW(label),
    ROW(leave),
    ROW(activate),
    ROW(become_worker),
    ROW(on_collection),
    ROW(write_loader),
    ROW(write_worker),
    ROW(write_section),
    ROW(write_note),
    ROW(take_census),
    ROW(find_step),
    ROW(begin_timing),
    ROW(end_timing),
    ROW(write_item),
    ROW(check_frames),
    {NULL, NULL, 0, NULL},
};
