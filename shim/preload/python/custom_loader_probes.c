/* The probes of a loader that is no DataLoader, and of the code that wraps a loader.
 *
 * A custom loader is a function or generator in which a loop waits: each call, or each stretch up to a yield, is one
 * batch. A wrapper takes its batches from a loader, and its own time is added to that loader's next wait. A custom
 * loader that turns out to use a DataLoader becomes its wrapper.
 */
#include "preload/core/span.h"
#include "preload/python/fetch.h"

#define KEPT_PASSES 8
#define ALWAYS_EXACT 16             /* the first batches of a pass */
#define BRIEF_ITERATION (1 * ST_MS) /* waits that come faster are written in groups */
#define PACE_MEMORY 8               /* iterations */

enum role { UNKNOWN, CUSTOM_LOADER, WRAPPER, IGNORED };

/* One run of a generator, or the calls of a function for one iterator. The key is an address that keeps nothing. */
struct pass {
    struct st_watched *watched;
    const void *key;
    enum role role; /* a wrapper's is unknown until it asks a loader */
    uint32_t loader, epoch;
    int32_t index;
    uint64_t last_began, pace;
};

static ST_TLS struct {
    struct pass kept[KEPT_PASSES];
    unsigned replaced;
    struct pass *wrapping, *producing; /* the outermost of each kind that this thread is in */
    bool restarted;
} passes;

static struct pass *pass_of(struct st_watched *watched, const void *key, bool restart)
{
    struct pass *pass = passes.kept;
    while (pass < passes.kept + KEPT_PASSES && (pass->watched != watched || pass->key != key))
        pass++;
    if (pass < passes.kept + KEPT_PASSES && !restart)
        return pass;
    while (pass == passes.kept + KEPT_PASSES || pass == passes.wrapping || pass == passes.producing)
        pass = &passes.kept[passes.replaced++ % KEPT_PASSES];
    *pass = (struct pass){.watched = watched, .key = key};
    return pass;
}

static struct pass *pass_of_generator(const struct st_visit *visit)
{
    return pass_of(visit->watched, py.PyEval_GetFrame(), !visit->resumes);
}

static void start_wrapping(struct pass *pass)
{
    passes.wrapping = pass;
    if (pass->role == WRAPPER)
        st_aside_enter(ST_ASIDE_WRAPPER);
}

static void wrapper_heard_loader(void)
{
    if (passes.wrapping && passes.wrapping->role != WRAPPER) {
        passes.wrapping->role = WRAPPER;
        st_aside_enter(ST_ASIDE_WRAPPER);
    }
}

void st_custom_loaders_give_way(void)
{
    if (passes.producing) {
        st_span_abandon();
        passes.producing->role = passes.wrapping ? IGNORED : WRAPPER;
        if (!passes.wrapping)
            start_wrapping(passes.producing);
        passes.producing = NULL;
    }
    if (!st_span_is_open())
        wrapper_heard_loader();
}

bool st_custom_loaders_take_restart(void)
{
    bool restarted = passes.restarted;
    passes.restarted = false;
    return restarted;
}

void st_custom_loaders_forget(void)
{
    passes.wrapping = passes.producing = NULL;
    st_aside_leave(ST_ASIDE_NONE);
}

static bool begin_wrapper(struct st_visit *visit)
{
    if (passes.wrapping || visit->inside_span)
        return false;
    start_wrapping(visit->pass =
                       visit->watched->suspends ? pass_of_generator(visit) : pass_of(visit->watched, NULL, false));
    return true;
}

/* The `__iter__` of a DataLoader's subclass: an iterator that it keeps begins a new epoch with each run. */
static bool begin_loader_pass(struct st_visit *visit)
{
    passes.restarted |= !visit->resumes && !visit->inside_span;
    return begin_wrapper(visit);
}

/* The embedded Python says which loader and epoch this is, or None if it is none of the loop's. */
static void identify(struct pass *pass, PyObject *subject)
{
    PY_OWNED *arguments = py.Py_BuildValue("(O)", subject ? subject : py.none);
    PY_OWNED *found = arguments ? st_call_unseen(pass->watched->before, arguments) : NULL;
    bool is_custom_loader = found && found != py.none && py.PyArg_ParseTuple(found, "II", &pass->loader, &pass->epoch);
    pass->role = is_custom_loader ? CUSTOM_LOADER : IGNORED;
}

static bool enter_wait(struct st_visit *visit, struct pass *pass)
{
    visit->pass = pass;
    if (pass->role == WRAPPER && !passes.wrapping) {
        start_wrapping(pass);
        return true;
    }
    if (pass->role != CUSTOM_LOADER)
        return false;
    wrapper_heard_loader();
    bool brief = pass->index >= ALWAYS_EXACT && pass->pace < BRIEF_ITERATION;
    if (!st_span_enter((struct st_span){.phase = ST_PHASE_NEXT,
                                        .exact = !brief,
                                        .brief = brief,
                                        .of_custom_loader = true,
                                        .loader = pass->loader,
                                        .epoch = pass->epoch,
                                        .index = pass->index}))
        return false;
    uint64_t began = st_self->span.began;
    if (pass->last_began)
        pass->pace = (pass->pace * (PACE_MEMORY - 1) + began - pass->last_began) / PACE_MEMORY;
    pass->last_began = began;
    passes.producing = pass;
    return true;
}

static bool begin_custom_loader_of(struct st_visit *visit, bool by_subject)
{
    if (visit->inside_span)
        return false;
    bool is_generator = visit->watched->suspends;
    PY_OWNED *iterator = by_subject && !is_generator ? st_visit_argument(visit, 0) : NULL;
    struct pass *pass = is_generator ? pass_of_generator(visit) : pass_of(visit->watched, iterator, false);
    if (pass->role == UNKNOWN) {
        PY_OWNED *subject = st_visit_argument(visit, 0);
        identify(pass, subject);
    }
    return !py.PyErr_Occurred() && enter_wait(visit, pass);
}

static bool begin_custom_loader(struct st_visit *visit)
{
    return begin_custom_loader_of(visit, true);
}

static bool begin_named_loader(struct st_visit *visit)
{
    return begin_custom_loader_of(visit, false);
}

static void end_custom_loader(struct st_visit *visit, PyObject *result, PyObject *error)
{
    struct pass *pass = visit->pass;
    enum st_outcome outcome =
        result && visit->watched->suspends && !visit->yields ? ST_EXHAUSTED : st_outcome_of(error);
    if (pass == passes.wrapping) {
        passes.wrapping = NULL;
        st_span_leave_wrapper(outcome == ST_EXHAUSTED && pass->role == WRAPPER);
    } else if (pass == passes.producing) {
        passes.producing = NULL;
        st_span_leave(outcome, outcome == ST_BATCH ? pass->index++ : -1, 0, outcome == ST_BATCH);
        if (outcome == ST_EXHAUSTED)
            pass->watched = NULL;
        if (outcome == ST_ERROR)
            py.Py_DecRef(st_call_embedded("loaders", "tell_error", py.Py_BuildValue("(O)", error)));
    }
}

static bool is_in_wrapper(void)
{
    return passes.wrapping != NULL;
}

/* Code that has run a backward pass is the step, from now on and in this turn too. What the user named stays data. */
static bool begin_training(struct st_visit *visit)
{
    if (!passes.wrapping || visit->inside_span || passes.wrapping->watched->before != py.none)
        return false;
    passes.wrapping->watched->off = true;
    passes.wrapping = NULL;
    st_span_discard_wrapper();
    return false;
}

const struct st_probe st_custom_loader_probes[] = {
    {.name = "training", .begin = begin_training, .wanted = is_in_wrapper},
    {.name = "custom loader", .begin = begin_custom_loader, .end = end_custom_loader},
    {.name = "named custom loader", .begin = begin_named_loader, .end = end_custom_loader},
    {.name = "wrapper", .begin = begin_wrapper, .end = end_custom_loader},
    {.name = "loader pass", .begin = begin_loader_pass, .end = end_custom_loader},
    {0},
};

/* The iterator's next call begins a new epoch. */
NATIVE(restart_custom_loader)
{
    PyObject *iterator = py.PyTuple_GetItem(arguments, 0);
    for (struct pass *pass = passes.kept; iterator && pass < passes.kept + KEPT_PASSES; pass++)
        if (pass->key == iterator && pass != passes.producing && pass != passes.wrapping)
            pass->watched = NULL;
    return iterator ? py_none() : NULL;
}

/* An audit hook. Every module, script and notebook cell passes here before it runs. */
NATIVE(on_audit)
{
    PyObject *event = NULL;
    PyObject *details = NULL;
    if (py.PyArg_ParseTuple(arguments, "OO", &event, &details) &&
        py.PyUnicode_CompareWithASCIIString(event, "exec") == 0)
        py.Py_DecRef(st_call_embedded("custom_loaders", "probe_named_in", py_keep(details)));
    return !py.PyErr_Occurred() || st_probe_failed(NULL) ? py_none() : NULL;
}

struct py_method st_custom_loader_natives[] = {NATIVE_ROW(restart_custom_loader), NATIVE_ROW(on_audit), {0}};
