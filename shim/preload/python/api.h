/* The part of CPython's API that the probes use, found at run time so that one library serves every version. */
#ifndef STALLTRACE_API_H
#define STALLTRACE_API_H

#include "preload/python/python.h"

typedef struct py_object PyObject;

struct py_method {
    const char *name;
    void *function;
    int flags;
    const char *doc;
};
enum { PY_VARARGS = 1, PY_KEYWORDS = 2, PY_ONE_ARGUMENT = 8, PY_FASTCALL = 0x80, PY_FILE_INPUT = 257 };

struct py_type_spec;

/* clang-format off */
#define PY_FUNCTIONS(F) \
    F(int, Py_AddPendingCall, (int (*)(void *), void *)) \
    F(const char *, Py_GetVersion, (void)) \
    F(int, Py_IsInitialized, (void)) \
    F(void, Py_IncRef, (PyObject *)) \
    F(void, Py_DecRef, (PyObject *)) \
    F(PyObject *, Py_BuildValue, (const char *, ...)) \
    F(PyObject *, Py_CompileString, (const char *, const char *, int)) \
    F(int, PyArg_ParseTuple, (PyObject *, const char *, ...)) \
    F(char *, PyBytes_AsString, (PyObject *)) \
    F(int, PyBytes_AsStringAndSize, (PyObject *, char **, ssize_t *)) \
    F(void *, PyCapsule_GetPointer, (PyObject *, const char *)) \
    F(PyObject *, PyCapsule_New, (void *, const char *, void (*)(PyObject *))) \
    F(PyObject *, PyCFunction_NewEx, (struct py_method *, PyObject *, PyObject *)) \
    F(void, PyDict_Clear, (PyObject *)) \
    F(int, PyDict_DelItem, (PyObject *, PyObject *)) \
    F(PyObject *, PyDict_GetItem, (PyObject *, PyObject *)) \
    F(PyObject *, PyDict_GetItemString, (PyObject *, const char *)) \
    F(PyObject *, PyDict_New, (void)) \
    F(int, PyDict_SetItem, (PyObject *, PyObject *, PyObject *)) \
    F(int, PyDict_SetItemString, (PyObject *, const char *, PyObject *)) \
    F(void, PyErr_Clear, (void)) \
    F(void, PyErr_Fetch, (PyObject **, PyObject **, PyObject **)) \
    F(int, PyErr_GivenExceptionMatches, (PyObject *, PyObject *)) \
    F(PyObject *, PyErr_NoMemory, (void)) \
    F(void, PyErr_NormalizeException, (PyObject **, PyObject **, PyObject **)) \
    F(int, PyException_SetTraceback, (PyObject *, PyObject *)) \
    F(PyObject *, PyErr_Occurred, (void)) \
    F(void, PyErr_Restore, (PyObject *, PyObject *, PyObject *)) \
    F(PyObject *, PyEval_EvalCode, (PyObject *, PyObject *, PyObject *)) \
    F(PyObject *, PyEval_GetBuiltins, (void)) \
    F(PyObject *, PyEval_GetFrame, (void)) \
    F(int, PyGILState_Ensure, (void)) \
    F(void *, PyGILState_GetThisThreadState, (void)) \
    F(void, PyGILState_Release, (int)) \
    F(PyObject *, PyInstanceMethod_New, (PyObject *)) \
    F(void *, PyInterpreterState_Main, (void)) \
    F(void *, PyInterpreterState_ThreadHead, (void *)) \
    F(long long, PyLong_AsLongLong, (PyObject *)) \
    F(PyObject *, PyLong_FromLong, (long)) \
    F(PyObject *, PyLong_FromVoidPtr, (void *)) \
    F(PyObject *, PyMarshal_ReadObjectFromString, (const char *, ssize_t)) \
    F(PyObject *, PyMarshal_WriteObjectToString, (PyObject *, int)) \
    F(PyObject *, PyMethod_New, (PyObject *, PyObject *)) \
    F(PyObject *, PyObject_Call, (PyObject *, PyObject *, PyObject *)) \
    F(PyObject *, PyObject_GenericGetAttr, (PyObject *, PyObject *)) \
    F(PyObject *, PyObject_GetAttr, (PyObject *, PyObject *)) \
    F(PyObject *, PyObject_GetAttrString, (PyObject *, const char *)) \
    F(PyObject *, PyObject_Repr, (PyObject *)) \
    F(int, PyObject_SetAttr, (PyObject *, PyObject *, PyObject *)) \
    F(ssize_t, PyObject_Size, (PyObject *)) \
    F(PyObject *, PyObject_Type, (PyObject *)) \
    F(void *, PyThreadState_Get, (void)) \
    F(PyObject *, PyTuple_GetItem, (PyObject *, ssize_t)) \
    F(PyObject *, PyTuple_New, (ssize_t)) \
    F(int, PyTuple_SetItem, (PyObject *, ssize_t, PyObject *)) \
    F(ssize_t, PyTuple_Size, (PyObject *)) \
    F(PyObject *, PyType_FromSpec, (struct py_type_spec *)) \
    F(PyObject *, PyType_GenericAlloc, (PyObject *, ssize_t)) \
    F(const char *, PyUnicode_AsUTF8, (PyObject *)) \
    F(int, PyUnicode_CompareWithASCIIString, (PyObject *, const char *)) \
    F(PyObject *, PyImport_GetModuleDict, (void)) \
    F(PyObject *, PyUnicode_InternFromString, (const char *)) \
    F(PyObject *, PyWeakref_NewRef, (PyObject *, PyObject *))

/* NULL before the version that added them: 3.11, 3.11, 3.12 and 3.13. */
#define PY_NEWER_FUNCTIONS(F) \
    F(void, PyThreadState_EnterTracing, (void *)) \
    F(void, PyThreadState_LeaveTracing, (void *)) \
    F(PyObject *, PyFrame_GetVar, (PyObject *, PyObject *)) \
    F(int, PyDict_GetItemRef, (PyObject *, PyObject *, PyObject **))

#define PY_OBJECTS(O) \
    O(none, _Py_NoneStruct) O(code_type, PyCode_Type) O(text_type, PyUnicode_Type) O(bytes_type, PyBytes_Type) \
    O(int_type, PyLong_Type) O(list_type, PyList_Type) O(tuple_type, PyTuple_Type)
/* clang-format on */

#define PY_POINTER(type, name, parameters) type(*name) parameters;
#define PY_OBJECT(name, symbol) PyObject *name;
struct py_api {
    PY_FUNCTIONS(PY_POINTER)
    PY_NEWER_FUNCTIONS(PY_POINTER)
    PY_OBJECTS(PY_OBJECT)
    PyObject **exception, **stop_iteration;
    int minor;
};
extern struct py_api py;

#define PY_FIRST_MONITORING_MINOR 12

static inline bool py_has_monitoring(void)
{
    return py.minor >= PY_FIRST_MONITORING_MINOR;
}

static inline PyObject *py_keep(PyObject *object)
{
    py.Py_IncRef(object);
    return object;
}

/* A new reference, or NULL. Without a GIL, a borrowed one could be freed by another thread before it is kept. */
static inline PyObject *py_item(PyObject *dict, PyObject *key)
{
    PyObject *value = NULL;
    if (!py.PyDict_GetItemRef)
        return py_keep(py.PyDict_GetItem(dict, key));
    py.PyDict_GetItemRef(dict, key, &value);
    return value;
}

static inline PyObject *py_none(void)
{
    return py_keep(py.none);
}

static inline void py_release(PyObject **object)
{
    py.Py_DecRef(*object);
}

/* A reference, or NULL, that is released at the end of its block. */
#define PY_OWNED __attribute__((cleanup(py_release))) PyObject

static inline PyObject *py_type_of(PyObject *object)
{
    PY_OWNED *type = py.PyObject_Type(object);
    return type; /* the object keeps it alive */
}

/* An interned string, made on first use. */
#define PY_NAME(text)                                               \
    ({                                                              \
        static PyObject *name;                                      \
        name ? name : (name = py.PyUnicode_InternFromString(text)); \
    })

/* The functions that the embedded Python calls. native.pyi gives their signatures. Each table ends with an empty row.
 */
#define NATIVE(name) static PyObject *native_##name(__attribute__((unused)) PyObject *self, PyObject *arguments)
/* clang-format off */
#define NATIVE_ROW(name) {#name, (void *)native_##name, PY_VARARGS, NULL}
/* clang-format on */
extern struct py_method st_trace_natives[], st_watch_natives[], st_monitor_natives[], st_wrapper_natives[],
    st_iterator_natives[], st_fetch_natives[], st_step_natives[], st_custom_loader_natives[];

/* code.c: a tuple of the code objects to run, or NULL with an exception. */
PyObject *st_probes_code(void);
extern const char *const st_probe_modules[]; /* the name of each */

/* hook.c. Both hide the call from debuggers and profilers, and return its result or NULL with an exception. */
PyObject *st_call_unseen(PyObject *function, PyObject *arguments);
PyObject *st_call_embedded(const char *module, const char *function,
                           PyObject *arguments); /* takes the reference to `arguments` */

#endif
