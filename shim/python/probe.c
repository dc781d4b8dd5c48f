/* Probes: callables that stand in for a Python function. They are written in C so that they add no frame, and the
 * job's tracebacks and warnings stay as they were. A probe's `self` is a tuple: the function, then its settings. */
#include "api.h"
#include "wrap/span.h"
#include "wrap/steps.h"

static PyObject *setting(PyObject *probe, int position)
{
    return py.PyTuple_GetItem(probe, position);
}

static PyObject *call_through(PyObject *probe, PyObject *arguments, PyObject *keywords)
{
    return py.PyObject_Call(setting(probe, 0), arguments, keywords);
}

/* Calls after(token, result, error), and returns what the probed call should now return. */
static PyObject *run_after(PyObject *after, PyObject *token, PyObject *result)
{
    PyObject *type = NULL;
    PyObject *error = NULL;
    PyObject *traceback = NULL;
    if (!result) {
        py.PyErr_Fetch(&type, &error, &traceback);
        py.PyErr_NormalizeException(&type, &error, &traceback);
    }
    PyObject *done =
        py.PyObject_CallFunctionObjArgs(after, token, result ? result : py.none, error ? error : py.none, NULL);
    if (!done && !st_marks_give_up()) {
        PyObject *dropped[] = {result, type, error, traceback};
        for (size_t i = 0; i < ST_COUNT(dropped); i++)
            py.Py_DecRef(dropped[i]);
        return NULL;
    }
    py.Py_DecRef(done);
    if (!result)
        py.PyErr_Restore(type, error, traceback);
    return result;
}

/* (function, before, after): `before` gets the arguments, and `after` runs unless `before` returned None. */
static PyObject *call_around(PyObject *probe, PyObject *arguments, PyObject *keywords)
{
    if (st_marks_broken)
        return call_through(probe, arguments, keywords);
    PyObject *before = setting(probe, 1);
    if (before == py.none)
        return run_after(setting(probe, 2), arguments, call_through(probe, arguments, keywords));
    bool outermost = !st_span_is_open();
    PyObject *token = py.PyObject_Call(before, arguments, keywords);
    PyObject *result = token || st_marks_give_up() ? call_through(probe, arguments, keywords) : NULL;
    if (token && token != py.none)
        result = run_after(setting(probe, 2), token, result);
    py.Py_DecRef(token);
    /* A mark that was cut short, as by Ctrl-C, must not leave its span open: that would read as a hang. */
    if (outermost && (!result || st_marks_broken))
        st_span_leave(result ? ST_DONE : ST_ERROR, -1, 0, 0);
    return result;
}

/* (function, aside) */
static PyObject *call_aside(PyObject *probe, PyObject *arguments, PyObject *keywords)
{
    enum st_aside previous = st_aside_enter((enum st_aside)py.PyLong_AsLong(setting(probe, 1)));
    PyObject *result = call_through(probe, arguments, keywords);
    st_aside_leave(previous);
    return result;
}

/* (function, step) */
static PyObject *call_step(PyObject *probe, PyObject *arguments, PyObject *keywords)
{
    struct st_step_timer timer = st_step_begin();
    PyObject *result = call_through(probe, arguments, keywords);
    st_step_end((int)py.PyLong_AsLong(setting(probe, 1)), timer);
    return result;
}

/* (function, loader, report): times one sample, and calls report((index,), duration) for a slow one. */
static PyObject *call_item(PyObject *probe, PyObject *arguments, PyObject *keywords)
{
    st_item_begin();
    PyObject *result = call_through(probe, arguments, keywords);
    uint64_t duration = result ? st_item_end((uint32_t)py.PyLong_AsLong(setting(probe, 1))) : 0;
    PyObject *token = duration ? py.Py_BuildValue("(OK)", arguments, (unsigned long long)duration) : NULL;
    if (token)
        result = run_after(setting(probe, 2), token, result);
    py.Py_DecRef(token);
    return result;
}

#define PROBE_MAKER(kind)                                                                                \
    static PyObject *make_##kind(PyObject *module, PyObject *settings)                                   \
    {                                                                                                    \
        static struct py_method method = {"probe", (void *)call_##kind, PY_VARARGS | PY_KEYWORDS, NULL}; \
        (void)module;                                                                                    \
        return py.PyCFunction_NewEx(&method, settings, NULL);                                            \
    }
PROBE_MAKER(around)
PROBE_MAKER(aside)
PROBE_MAKER(step)
PROBE_MAKER(item)

static PyObject *as_method(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *function = setting(arguments, 0);
    return function ? py.PyInstanceMethod_New(function) : NULL;
}

struct py_method st_probe_methods[] = {
    {"around_probe", (void *)make_around, PY_VARARGS, NULL}, {"aside_probe", (void *)make_aside, PY_VARARGS, NULL},
    {"step_probe", (void *)make_step, PY_VARARGS, NULL},     {"item_probe", (void *)make_item, PY_VARARGS, NULL},
    {"as_method", (void *)as_method, PY_VARARGS, NULL},      {NULL, NULL, 0, NULL},
};
