/* The part of CPython's API that the marks use, found at run time so that one library serves every version. */
#ifndef STALLTRACE_API_H
#define STALLTRACE_API_H

#include "python.h"

typedef struct py_object PyObject;

struct py_method {
    const char *name;
    void *function;
    int flags;
    const char *doc;
};
enum { PY_VARARGS = 1, PY_KEYWORDS = 2, PY_FILE_INPUT = 257 };

/* clang-format off */
#define PY_FUNCTIONS(F) \
    F(int, Py_AddPendingCall, (int (*)(void *), void *)) \
    F(const char *, Py_GetVersion, (void)) \
    F(int, Py_IsInitialized, (void)) \
    F(void, Py_DecRef, (PyObject *)) \
    F(PyObject *, Py_BuildValue, (const char *, ...)) \
    F(PyObject *, Py_CompileString, (const char *, const char *, int)) \
    F(int, PyArg_ParseTuple, (PyObject *, const char *, ...)) \
    F(int, PyBytes_AsStringAndSize, (PyObject *, char **, ssize_t *)) \
    F(PyObject *, PyCFunction_NewEx, (struct py_method *, PyObject *, PyObject *)) \
    F(PyObject *, PyDict_New, (void)) \
    F(int, PyDict_SetItemString, (PyObject *, const char *, PyObject *)) \
    F(void, PyErr_Clear, (void)) \
    F(int, PyErr_ExceptionMatches, (PyObject *)) \
    F(void, PyErr_Fetch, (PyObject **, PyObject **, PyObject **)) \
    F(void, PyErr_NormalizeException, (PyObject **, PyObject **, PyObject **)) \
    F(void, PyErr_Restore, (PyObject *, PyObject *, PyObject *)) \
    F(PyObject *, PyEval_EvalCode, (PyObject *, PyObject *, PyObject *)) \
    F(PyObject *, PyEval_GetBuiltins, (void)) \
    F(int, PyGILState_Ensure, (void)) \
    F(void *, PyGILState_GetThisThreadState, (void)) \
    F(void, PyGILState_Release, (int)) \
    F(PyObject *, PyInstanceMethod_New, (PyObject *)) \
    F(void *, PyInterpreterState_Main, (void)) \
    F(void *, PyInterpreterState_ThreadHead, (void *)) \
    F(long, PyLong_AsLong, (PyObject *)) \
    F(PyObject *, PyMarshal_ReadObjectFromString, (const char *, ssize_t)) \
    F(PyObject *, PyMarshal_WriteObjectToString, (PyObject *, int)) \
    F(PyObject *, PyObject_Call, (PyObject *, PyObject *, PyObject *)) \
    F(PyObject *, PyObject_CallFunctionObjArgs, (PyObject *, ...)) \
    F(PyObject *, PyTuple_GetItem, (PyObject *, ssize_t)) \
    F(PyObject *, PyTuple_New, (ssize_t)) \
    F(int, PyTuple_SetItem, (PyObject *, ssize_t, PyObject *)) \
    F(ssize_t, PyTuple_Size, (PyObject *)) \
    F(const char *, PyUnicode_AsUTF8, (PyObject *))
/* clang-format on */

#define PY_POINTER(type, name, parameters) type(*name) parameters;
struct py_api {
    PY_FUNCTIONS(PY_POINTER)
    PyObject *none, *code_type, *text_type, *bytes_type;
};
extern struct py_api py;

/* The functions that the embedded Python calls, each table ending with an empty row. */
extern struct py_method st_probe_methods[], st_mark_methods[];

/* code.c: a tuple of the code objects to run, or NULL with an exception. */
PyObject *st_marks_code(void);

/* The marks failed in a way that only a mismatch with this PyTorch or CPython explains: switch them off, with a note.
 * Returns false, and leaves the exception, if it may be the host's: one raised by a signal handler. */
bool st_marks_give_up(void);
extern bool st_marks_broken;

static inline PyObject *py_none(void)
{
    return py.Py_BuildValue("");
}

#endif
