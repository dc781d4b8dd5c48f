/* The table of watched functions, the course of a visit, and the probes that the embedded Python supplies. */
#include "preload/python/watch.h"
#include "preload/core/call.h"
#include "preload/core/span.h"

#include <stdio.h>
#include <string.h>

#define WATCHED_SLOTS 1024 /* by the address of the code, which the table keeps alive; a function it does not */
#define MOST_PROBES 32
#define DATALOADER_MODULE "torch.utils.data.dataloader"

static struct st_watched table[WATCHED_SLOTS];
static bool all_off;

static struct st_watched *slot_of(PyObject *code, int probe)
{
    return &table[((st_mix(0, (uintptr_t)code) >> 32) + (uint64_t)probe) % WATCHED_SLOTS];
}

struct st_watched *st_watched_find(PyObject *code)
{
    for (int probe = 0; probe < MOST_PROBES; probe++) {
        struct st_watched *slot = slot_of(code, probe);
        PyObject *held = slot->code;
        if (held == code || !held)
            return held && slot->probe ? slot : NULL;
    }
    return NULL;
}

/* NULL if the code is watched already, or there is no room. */
static struct st_watched *claim(PyObject *code)
{
    for (int probe = 0; probe < MOST_PROBES; probe++) {
        PyObject *held = NULL;
        if (atomic_compare_exchange_strong(&slot_of(code, probe)->code, &held, code))
            return slot_of(code, probe);
        if (held == code)
            break;
    }
    return NULL;
}

static void switch_adapter_off(PyObject *adapter)
{
    for (struct st_watched *each = table; each < table + WATCHED_SLOTS; each++)
        each->off |= each->probe && each->adapter == adapter;
    if (py.PyUnicode_CompareWithASCIIString(adapter, DATALOADER_MODULE) == 0)
        st_probes_active = false; /* its batches are inferred from here on */
}

static void switch_off(struct st_watched *watched, PyObject *error_type)
{
    char text[ST_MAX_TEXT];
    PY_OWNED *name = py.PyObject_GetAttrString(error_type, "__name__");
    PY_OWNED *function = watched ? py.PyObject_GetAttrString(watched->code, "co_name") : NULL;
    const char *cause = name ? py.PyUnicode_AsUTF8(name) : "";
    bool was_off = all_off || (watched && watched->off);
    if (!watched) {
        snprintf(text, sizeof text, "The probes do not fit this CPython (%s) and are off.", cause);
        all_off = true, st_probes_active = false;
    } else if (watched->vital) {
        snprintf(text, sizeof text, "The probes for %s do not fit its version (%s) and are off.",
                 py.PyUnicode_AsUTF8(watched->adapter), cause);
        switch_adapter_off(watched->adapter);
    } else {
        snprintf(text, sizeof text, "The probe on %s() does not fit this version of its library (%s) and is off.",
                 function ? py.PyUnicode_AsUTF8(function) : "", cause);
        watched->off = true;
    }
    py.PyErr_Clear();
    if (!was_off)
        st_note("marks", text);
}

bool st_probe_failed(struct st_watched *watched)
{
    PY_OWNED *type = NULL;
    PY_OWNED *error = NULL;
    PY_OWNED *traceback = NULL;
    py.PyErr_Fetch(&type, &error, &traceback);
    bool ours = py.PyErr_GivenExceptionMatches(type, *py.exception);
    if (ours && traceback) {
        PY_OWNED *handler = st_call_embedded("watching", "signal_handler_in", py.Py_BuildValue("(O)", traceback));
        ours = !handler || handler == py.none;
        py.PyErr_Clear();
    }
    if (ours)
        switch_off(watched, type);
    else
        py.PyErr_Restore(py_keep(type), py_keep(error), py_keep(traceback));
    return ours;
}

/* A probe that was cut short, as by Ctrl-C, must not leave its span open: that would read as a hang. */
static bool settle(struct st_visit *visit)
{
    if (!py.PyErr_Occurred())
        return true;
    bool ours = st_probe_failed(visit->watched);
    if (!visit->inside_span)
        st_span_leave(ours ? ST_DONE : ST_ERROR, -1, 0, 0);
    return ours;
}

bool st_visit_begin(struct st_visit *visit)
{
    const struct st_probe *probe = visit->watched->probe;
    if (all_off || visit->watched->off || !st_self)
        return true;
    visit->inside_span = st_span_is_open();
    visit->active = !probe->begin || probe->begin(visit);
    return settle(visit);
}

bool st_visit_end(struct st_visit *visit, PyObject *result, PyObject *error)
{
    const struct st_probe *probe = visit->watched->probe;
    bool fine = true;
    if (visit->active && probe->end) {
        probe->end(visit, result, error);
        fine = settle(visit);
    }
    if (visit->kept)
        py.Py_DecRef(visit->kept);
    return fine;
}

PyObject *st_frame_variable(PyObject *frame, PyObject *name)
{
    PyObject *value = NULL;
    if (py.PyFrame_GetVar) {
        value = py.PyFrame_GetVar(frame, name);
    } else {
        PY_OWNED *snapshot = py.PyObject_GetAttr(frame, PY_NAME("f_locals"));
        value = snapshot ? py_keep(py.PyDict_GetItem(snapshot, name)) : NULL;
        if (snapshot) /* the frame keeps it, and it would keep every variable's value alive */
            py.PyDict_Clear(snapshot);
    }
    if (!value)
        py.PyErr_Clear();
    return value;
}

PyObject *st_visit_argument(const struct st_visit *visit, int position)
{
    if (position >= py.PyTuple_Size(visit->watched->parameters))
        return NULL;
    PyObject *name = py.PyTuple_GetItem(visit->watched->parameters, position);
    if (!visit->arguments) {
        PyObject *frame = py.PyEval_GetFrame();
        return frame ? st_frame_variable(frame, name) : NULL;
    }
    if (position < py.PyTuple_Size(visit->arguments))
        return py_keep(py.PyTuple_GetItem(visit->arguments, position));
    return visit->keywords ? py_keep(py.PyDict_GetItem(visit->keywords, name)) : NULL;
}

/* before(first argument, second argument) returns the token that `after` gets, or None to have it left out. */
static bool call_before(struct st_visit *visit)
{
    PY_OWNED *first = st_visit_argument(visit, 0);
    PY_OWNED *second = st_visit_argument(visit, 1);
    PY_OWNED *arguments = py.Py_BuildValue("(OO)", first ? first : py.none, second ? second : py.none);
    PY_OWNED *token = arguments ? st_call_unseen(visit->watched->before, arguments) : NULL;
    visit->kept = visit->watched->after != py.none && token != py.none ? py_keep(token) : NULL;
    return visit->kept != NULL;
}

static void call_after(struct st_visit *visit, PyObject *result, PyObject *error)
{
    PY_OWNED *arguments = py.Py_BuildValue("(OOO)", visit->kept ? visit->kept : py.none, result ? result : py.none,
                                           error ? error : py.none);
    if (arguments)
        py.Py_DecRef(st_call_unseen(visit->watched->after, arguments));
}

static const struct st_probe embedded_probes[] = {{.name = "around", .begin = call_before, .end = call_after},
                                                  {.name = "before", .begin = call_before},
                                                  {.name = "after", .end = call_after},
                                                  {0}};

static const struct st_probe *probe_named(const char *name)
{
    const struct st_probe *const tables[] = {embedded_probes, st_iterator_probes, st_fetch_probes, st_step_probes,
                                             st_custom_loader_probes};
    for (size_t i = 0; i < ST_COUNT(tables); i++)
        for (const struct st_probe *probe = tables[i]; probe->name; probe++)
            if (strcmp(probe->name, name) == 0)
                return probe;
    return NULL;
}

/* Returns whether the probe needs to hear of a call's beginning and of its end: neither, if it was not added. */
NATIVE(add_probe)
{
    PyObject *code = NULL;
    PyObject *parameters = NULL;
    PyObject *before = NULL;
    PyObject *after = NULL;
    PyObject *adapter = NULL;
    const char *name = NULL;
    int vital = 0;
    int suspends = 0;
    if (!py.PyArg_ParseTuple(arguments, "OOsOOUpp", &code, &parameters, &name, &before, &after, &adapter, &vital,
                             &suspends))
        return NULL;
    const struct st_probe *probe = probe_named(name);
    struct st_watched *watched = probe ? claim(code) : NULL;
    if (!watched)
        return py.Py_BuildValue("ii", false, false);
    py.Py_IncRef(code);
    watched->parameters = py_keep(parameters);
    watched->before = py_keep(before);
    watched->after = py_keep(after);
    watched->adapter = py_keep(adapter);
    watched->vital = vital;
    watched->suspends = suspends;
    watched->probe = probe;
    return py.Py_BuildValue("ii", probe->begin != NULL, probe->end != NULL);
}

NATIVE(drop_probes)
{
    PyObject *adapter = NULL;
    if (!py.PyArg_ParseTuple(arguments, "U", &adapter))
        return NULL;
    switch_adapter_off(adapter);
    return py_none();
}

NATIVE(variable_of)
{
    PyObject *frame = NULL;
    PyObject *name = NULL;
    if (!py.PyArg_ParseTuple(arguments, "OO", &frame, &name))
        return NULL;
    PyObject *value = st_frame_variable(frame, name);
    return value ? value : py_none();
}

struct py_method st_watch_natives[] = {NATIVE_ROW(add_probe), NATIVE_ROW(drop_probes), NATIVE_ROW(variable_of), {0}};
