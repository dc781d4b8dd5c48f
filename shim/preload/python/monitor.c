/* The callbacks of sys.monitoring, from CPython 3.12 on. They see calls of watched code, and replace nothing. */
#include "preload/python/fetch.h"
#include "preload/python/watch.h"

#define MOST_NESTED 16

/* A thread's visits that have begun and not ended. Those that did not fit are only counted. */
static ST_TLS struct {
    struct st_visit visits[MOST_NESTED];
    unsigned depth, too_deep;
} open_calls;

/* Each callback gets the code, an offset in it, and then what its event has to tell. */
enum { CODE, OFFSET, VALUE, FIRST_ARGUMENT };
#define CALLBACK(name) \
    static PyObject *name(__attribute__((unused)) PyObject *self, PyObject *const *event, ssize_t count)

static PyObject *answer(bool fine)
{
    return fine ? py_none() : NULL;
}

static PyObject *begin_call(PyObject *code, bool resumes)
{
    struct st_watched *watched = st_watched_find(code);
    if (!watched || (watched->probe->wanted && !watched->probe->wanted()))
        return py_none();
    struct st_visit visit = {.watched = watched, .resumes = resumes};
    bool ends = watched->probe->end != NULL;
    if (ends && open_calls.depth == MOST_NESTED) {
        open_calls.too_deep++;
        return py_none();
    }
    bool fine = st_visit_begin(&visit);
    if (ends)
        open_calls.visits[open_calls.depth++] = visit;
    return answer(fine);
}

CALLBACK(on_start)
{
    return count > CODE ? begin_call(event[CODE], false) : py_none();
}

CALLBACK(on_resume)
{
    return count > CODE ? begin_call(event[CODE], true) : py_none();
}

/* A call that was running before it was watched has no visit. Greenlets take turns on a thread, so a visit that ends
 * need not be the last that began. */
static bool take_visit(const struct st_watched *watched, struct st_visit *visit)
{
    if (open_calls.too_deep) {
        open_calls.too_deep--;
        return false;
    }
    unsigned after = open_calls.depth;
    while (after && open_calls.visits[after - 1].watched != watched)
        after--;
    if (!after)
        return false;
    *visit = open_calls.visits[after - 1];
    for (; after < open_calls.depth; after++)
        open_calls.visits[after - 1] = open_calls.visits[after];
    open_calls.depth--;
    return true;
}

static PyObject *end_call(PyObject *code, PyObject *result, PyObject *error, bool yields)
{
    struct st_visit visit = {.watched = st_watched_find(code)};
    if (!visit.watched || !visit.watched->probe->end)
        return py_none();
    if (!visit.watched->probe->begin)
        return answer(st_visit_begin(&visit) && st_visit_end(&visit, result, error));
    if (!take_visit(visit.watched, &visit))
        return py_none();
    visit.yields = yields;
    return answer(st_visit_end(&visit, result, error));
}

CALLBACK(on_return)
{
    return count > VALUE ? end_call(event[CODE], event[VALUE], NULL, false) : py_none();
}

CALLBACK(on_yield)
{
    return count > VALUE ? end_call(event[CODE], event[VALUE], NULL, true) : py_none();
}

/* CPython has this event for all code or none. */
CALLBACK(on_unwind)
{
    return count > VALUE && open_calls.depth ? end_call(event[CODE], NULL, event[VALUE], false) : py_none();
}

/* A native function has no code to watch, so the code that calls it is watched for its calls. */
CALLBACK(on_call)
{
    return answer(count <= FIRST_ARGUMENT || st_native_step_begin(event[VALUE], event[FIRST_ARGUMENT]));
}

CALLBACK(on_native_end)
{
    if (count > VALUE)
        st_native_step_end(event[VALUE]);
    return py_none();
}

/* clang-format off */
#define CALLBACK_ROW(name) {#name, (void *)name, PY_FASTCALL, NULL}
/* clang-format on */
struct py_method st_monitor_natives[] = {
    CALLBACK_ROW(on_start),  CALLBACK_ROW(on_resume), CALLBACK_ROW(on_yield),      CALLBACK_ROW(on_return),
    CALLBACK_ROW(on_unwind), CALLBACK_ROW(on_call),   CALLBACK_ROW(on_native_end), {0}};
