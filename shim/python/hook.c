/* Finds CPython, and runs the embedded marks when PyTorch is first imported. */
#include "api.h"
#include "wrap/call.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OLDEST_MINOR 7

struct py_api py;
bool st_marks_broken;
static atomic_bool awaiting_torch;

bool st_marks_give_up(void)
{
    static const char *const ours[] = {"PyExc_AttributeError", "PyExc_TypeError",      "PyExc_LookupError",
                                       "PyExc_ValueError",     "PyExc_ImportError",    "PyExc_NameError",
                                       "PyExc_SyntaxError",    "PyExc_RecursionError", "PyExc_OverflowError"};
    for (size_t i = 0; i < ST_COUNT(ours); i++) {
        PyObject **type = dlsym(RTLD_DEFAULT, ours[i]);
        if (!type || !py.PyErr_ExceptionMatches(*type))
            continue;
        char text[200];
        py.PyErr_Clear();
        snprintf(text, sizeof text, "The batch marks do not fit this PyTorch or CPython (%s) and were switched off.",
                 ours[i] + strlen("PyExc_"));
        st_note("marks", text);
        st_marks_broken = true;
        st_marks_active = false;
        return true;
    }
    return false;
}

static bool define(PyObject *names, struct py_method *methods)
{
    for (; methods->name; methods++) {
        PyObject *function = py.PyCFunction_NewEx(methods, NULL, NULL);
        int error = function ? py.PyDict_SetItemString(names, methods->name, function) : -1;
        py.Py_DecRef(function);
        if (error)
            return false;
    }
    return true;
}

static int install(void *unused)
{
    (void)unused;
    PyObject *names = py.PyDict_New(); /* lives as long as the probes do: for good */
    bool fine = names && py.PyDict_SetItemString(names, "__builtins__", py.PyEval_GetBuiltins()) == 0 &&
                define(names, st_probe_methods) && define(names, st_mark_methods);
    PyObject *codes = fine ? st_marks_code() : NULL;
    fine = codes != NULL;
    for (ssize_t i = 0; fine && i < py.PyTuple_Size(codes); i++) {
        PyObject *result = py.PyEval_EvalCode(py.PyTuple_GetItem(codes, i), names, names);
        fine = result != NULL;
        py.Py_DecRef(result);
    }
    py.Py_DecRef(codes);
    return fine || st_marks_give_up() ? 0 : -1;
}

void st_python_saw_path(const char *path)
{
    if (!awaiting_torch || !strstr(path, "/torch/__init__.") || !py.Py_IsInitialized() ||
        !py.PyGILState_GetThisThreadState() || !atomic_exchange(&awaiting_torch, false))
        return;
    if (st_self == &st_shim.threads[0]) {
        awaiting_torch = py.Py_AddPendingCall(install, NULL) != 0;
        return;
    }
    /* Pending calls run on the main thread alone, which may be waiting for this one. */
    int state = py.PyGILState_Ensure();
    if (install(NULL) != 0)
        py.PyErr_Clear();
    py.PyGILState_Release(state);
}

static bool find_api(void)
{
    bool whole = true;
#define PY_FIND(type, name, parameters) whole &= (py.name = (__typeof__(py.name))dlsym(RTLD_DEFAULT, #name)) != NULL;
    PY_FUNCTIONS(PY_FIND)
    py.none = dlsym(RTLD_DEFAULT, "_Py_NoneStruct");
    py.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    py.text_type = dlsym(RTLD_DEFAULT, "PyUnicode_Type");
    py.bytes_type = dlsym(RTLD_DEFAULT, "PyBytes_Type");
    return whole && py.none && py.code_type && py.text_type && py.bytes_type;
}

bool st_python_init(void)
{
    bool is_python = dlsym(RTLD_DEFAULT, "Py_GetVersion") != NULL;
    bool usable = is_python && find_api();
    dlerror();
    if (!is_python)
        return false;
    const char *version = py.Py_GetVersion();
    snprintf(st_shim.python_version, sizeof st_shim.python_version, "%.*s", (int)strcspn(version, " "), version);
    int minor = strncmp(version, "3.", 2) == 0 ? (int)strtol(version + 2, NULL, 10) : 0;
    if (!usable || strstr(version, "free-threading") || !st_frames_init(minor)) {
        char text[120];
        snprintf(text, sizeof text, "This build of CPython %s is unknown to stalltrace, so there are no Python frames.",
                 st_shim.python_version);
        st_note("frames", text);
    }
    const char *marks = getenv("STALLTRACE_MARKS");
    awaiting_torch = usable && minor >= OLDEST_MINOR && !(marks && strcmp(marks, "0") == 0);
    return true;
}
