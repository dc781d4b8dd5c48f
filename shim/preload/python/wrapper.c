/* Before CPython 3.12: the wrapper that stands in for a library's function.
 *
 * It binds, pickles and prints as the function does, and every attribute that is read or set is the function's own,
 * `__class__` and `__code__` included. A wrapper written in Python would add a frame, which tracebacks, the stack
 * levels of warnings, debuggers and profilers all show.
 */
#include "preload/python/watch.h"

struct wrapper {
    ssize_t references;
    PyObject *type;
    PyObject *function, *weak_references;
    struct st_watched *watched;
};

/* As in CPython's stable ABI. */
struct py_member {
    const char *name;
    int type;
    ssize_t offset;
    int flags;
    const char *doc;
};
struct py_slot {
    int slot;
    void *value;
};
struct py_type_spec {
    const char *name;
    int size, item_size;
    unsigned flags;
    struct py_slot *slots;
};
enum { SLOT_CALL = 50, SLOT_BIND = 54, SLOT_GET = 58, SLOT_METHODS = 64, SLOT_REPR = 66, SLOT_SET = 69 };
enum { SLOT_MEMBERS = 72, MEMBER_IS_SIZE = 19, MEMBER_READ_ONLY = 1 };

static PyObject *end_with_error(struct st_visit *visit)
{
    PY_OWNED *type = NULL;
    PY_OWNED *error = NULL;
    PY_OWNED *traceback = NULL;
    py.PyErr_Fetch(&type, &error, &traceback);
    py.PyErr_NormalizeException(&type, &error, &traceback);
    if (error && traceback) /* as the interpreter does once the exception is caught */
        py.PyException_SetTraceback(error, traceback);
    if (st_visit_end(visit, NULL, error))
        py.PyErr_Restore(py_keep(type), py_keep(error), py_keep(traceback));
    return NULL;
}

static PyObject *call(struct wrapper *wrapper, PyObject *arguments, PyObject *keywords)
{
    struct st_visit visit = {.watched = wrapper->watched, .arguments = arguments, .keywords = keywords};
    PY_OWNED *result = st_visit_begin(&visit) ? py.PyObject_Call(wrapper->function, visit.arguments, keywords) : NULL;
    if (!result)
        return end_with_error(&visit);
    return st_visit_end(&visit, result, NULL) ? py_keep(result) : NULL;
}

static PyObject *bind_to(PyObject *wrapper, PyObject *instance, PyObject *owner)
{
    (void)owner;
    return instance && instance != py.none ? py.PyMethod_New(wrapper, instance) : py_keep(wrapper);
}

static PyObject *get(struct wrapper *wrapper, PyObject *name)
{
    if (py.PyUnicode_CompareWithASCIIString(name, "__reduce_ex__") == 0)
        return py.PyObject_GenericGetAttr((PyObject *)wrapper, name);
    return py.PyObject_GetAttr(wrapper->function, name);
}

static int set(struct wrapper *wrapper, PyObject *name, PyObject *value)
{
    return py.PyObject_SetAttr(wrapper->function, name, value);
}

static PyObject *represent(struct wrapper *wrapper)
{
    return py.PyObject_Repr(wrapper->function);
}

static PyObject *pickle_by_name(struct wrapper *wrapper, PyObject *protocol)
{
    (void)protocol;
    return py.PyObject_GetAttrString(wrapper->function, "__qualname__");
}

static PyObject *wrapper_type(void)
{
    static struct py_method methods[] = {{"__reduce_ex__", (void *)pickle_by_name, PY_ONE_ARGUMENT, NULL}, {0}};
    static struct py_member members[] = {
        {"__weaklistoffset__", MEMBER_IS_SIZE, offsetof(struct wrapper, weak_references), MEMBER_READ_ONLY, NULL}, {0}};
    static struct py_slot slots[] = {
        {SLOT_CALL, (void *)call},      {SLOT_BIND, (void *)bind_to}, {SLOT_GET, (void *)get}, {SLOT_SET, (void *)set},
        {SLOT_REPR, (void *)represent}, {SLOT_METHODS, methods},      {SLOT_MEMBERS, members}, {0}};
    static struct py_type_spec spec = {"stalltrace.function", sizeof(struct wrapper), 0, 0, slots};
    static PyObject *type;
    return type ? type : (type = py.PyType_FromSpec(&spec));
}

NATIVE(wrap)
{
    PyObject *function = NULL;
    PyObject *code = NULL;
    if (!py.PyArg_ParseTuple(arguments, "OO", &function, &code) || !wrapper_type())
        return NULL;
    struct st_watched *watched = st_watched_find(code);
    if (!watched)
        return py_keep(function);
    struct wrapper *wrapper = (struct wrapper *)py.PyType_GenericAlloc(wrapper_type(), 0);
    if (!wrapper)
        return NULL;
    wrapper->function = py_keep(function);
    wrapper->watched = watched;
    return py_keep((PyObject *)wrapper); /* it is never freed */
}

struct py_method st_wrapper_natives[] = {NATIVE_ROW(wrap), {0}};
