/* Times the steps of a fetch and its samples.
 *
 * From CPython 3.12 on, both are watched calls. Before, nothing of the user's is wrapped: the sampler counts the steps,
 * and a sample lasts from one index that the fetcher draws to the next.
 */
#include "preload/python/fetch.h"

#include <string.h>

#define ALWAYS_TIMED 4 /* the first fetches */
#define MOST_SKIPPED 200
#define TIMING_SHARE 0.001
#define FETCH_COST_NS 400
#define DRAWING_COST_NS 4000
#define CALL_COST_NS 400 /* of timing a step or a sample */
#define WORTH_MUTING 500 /* calls that nobody will time: hearing of them costs more than switching that off and on */

static struct {
    struct st_thread *_Atomic owner;
    pid_t pid;
    struct st_fetcher *fetcher;
    uint64_t began, read_ns, calls;
    PyObject *dataset, *index; /* `index` is that of the sample in progress */
    PyObject *native_step;
    struct st_step_timer native_timer;
} timed;

/* What is known of the images that the timed fetch decodes, if it is one of those that are measured. */
static struct {
    bool on, counted_any;
    unsigned depth;    /* of decoders */
    bool saw_picture;  /* in the outermost of them */
    bool awaits_array; /* a native decoder's result is seen only as the next call's argument */
} images;

static bool is_timing(void)
{
    return st_self && timed.owner == st_self && timed.pid == st_shim.pid;
}

static bool is_counting_images(void)
{
    return is_timing() && images.on;
}

static void count_image(const char *counter, PyObject *image)
{
    images.counted_any = true;
    py.Py_DecRef(st_call_embedded("images", counter, py.Py_BuildValue("(O)", image)));
}

static bool begin_picture(struct st_visit *visit)
{
    PY_OWNED *picture = is_counting_images() ? st_visit_argument(visit, 0) : NULL;
    if (picture) {
        images.saw_picture = true;
        count_image("count_picture", picture);
    }
    return false;
}

static bool is_counted_decoder(int step)
{
    return is_counting_images() && strcmp(st_shim.steps[step].name, "decode") == 0;
}

static void write_item(uint64_t duration, uint32_t samples, PyObject *indices)
{
    PY_OWNED *shown = st_call_embedded("steps", "show_indices", py.Py_BuildValue("(O)", indices ? indices : py.none));
    const char *text = shown ? py.PyBytes_AsString(shown) : NULL;
    if (text)
        st_item_write(timed.fetcher->loader, duration, samples, text);
}

static void begin_item(PyObject *index)
{
    timed.index = py_keep(index);
    timed.calls++;
    st_item_begin();
}

static void end_item(bool delivered)
{
    PY_OWNED *index = timed.index;
    timed.index = NULL;
    uint64_t slow = index && delivered ? st_item_end(timed.fetcher->loader) : 0;
    if (slow)
        write_item(slow, 1, index);
}

static bool begin_sample(struct st_visit *visit)
{
    if (!timed.fetcher->by_sample || timed.index)
        return false;
    PY_OWNED *dataset = st_visit_argument(visit, 0);
    PY_OWNED *index = dataset == timed.dataset ? st_visit_argument(visit, 1) : NULL;
    if (index)
        begin_item(index);
    return index != NULL;
}

static void end_sample(struct st_visit *visit, PyObject *result, PyObject *error)
{
    (void)visit, (void)error;
    if (is_timing())
        end_item(result != NULL);
}

/* The fetcher has drawn this index, or with no argument has found that there are no more. */
NATIVE(on_draw)
{
    PyObject *index = py.PyTuple_Size(arguments) ? py.PyTuple_GetItem(arguments, 0) : NULL;
    if (is_timing())
        end_item(true);
    if (py.PyErr_Occurred() && !st_probe_failed(NULL))
        return NULL;
    if (index && is_timing())
        begin_item(index);
    return py_keep(index ? index : py.none);
}

NATIVE(draw_unseen)
{
    return st_call_embedded("steps", "draw", py_keep(arguments));
}

NATIVE(as_method)
{
    PyObject *function = py.PyTuple_GetItem(arguments, 0);
    return function ? py.PyInstanceMethod_New(function) : NULL;
}

/* Hands the fetcher its indices in a list that tells when each is drawn. */
static void time_draws(struct st_visit *visit)
{
    PyObject *indices = py.PyTuple_Size(visit->arguments) == 2 ? py.PyTuple_GetItem(visit->arguments, 1) : NULL;
    if (!indices || py_type_of(indices) != py.list_type)
        return;
    PyObject *drawn = st_call_embedded("steps", "Indices", py.Py_BuildValue("(O)", indices));
    visit->kept = py.Py_BuildValue("(ON)", py.PyTuple_GetItem(visit->arguments, 0), drawn);
    if (visit->kept)
        visit->arguments = visit->kept;
}

static bool begin_step(struct st_visit *visit)
{
    uintptr_t code = (uintptr_t)visit->watched->code;
    const struct st_step_rule *rule = st_rule_next(&st_shim, NULL, timed.fetcher->loader, code);
    PY_OWNED *subject = rule && rule->subject ? st_visit_argument(visit, 0) : NULL;
    while (rule && !st_rule_fits(rule, (uintptr_t)subject, subject ? (uintptr_t)py_type_of(subject) : 0))
        rule = st_rule_next(&st_shim, rule, timed.fetcher->loader, code);
    if (!rule)
        return false;
    timed.calls++;
    if (is_counted_decoder(rule->step) && !images.depth++)
        images.saw_picture = false;
    visit->timer = st_step_begin(rule->step);
    return true;
}

static void end_step(struct st_visit *visit, PyObject *result, PyObject *error)
{
    (void)error;
    st_step_end(visit->timer);
    if (is_counted_decoder(visit->timer.step) && images.depth && !--images.depth && result && !images.saw_picture)
        count_image("count_array", result);
}

bool st_native_step_begin(PyObject *callable, PyObject *first_argument)
{
    if (is_counting_images() && images.awaits_array) {
        images.awaits_array = false;
        count_image("count_array", first_argument);
        if (py.PyErr_Occurred())
            return st_probe_failed(NULL);
    }
    const struct st_step_rule *rule = is_timing() && !timed.native_step
                                          ? st_rule_next(&st_shim, NULL, timed.fetcher->loader, (uintptr_t)callable)
                                          : NULL;
    if (!rule)
        return true;
    timed.calls++;
    timed.native_step = callable;
    timed.native_timer = st_step_begin(rule->step);
    return true;
}

void st_native_step_end(PyObject *callable)
{
    if (!is_timing() || timed.native_step != callable)
        return;
    timed.native_step = NULL;
    st_step_end(timed.native_timer);
    images.awaits_array = !images.depth;
}

const struct st_probe st_step_probes[] = {{"step", begin_step, end_step, is_timing},
                                          {"sample", begin_sample, end_sample, is_timing},
                                          {"picture", begin_picture, NULL, is_counting_images},
                                          {0}};

static void mute_steps(bool mute)
{
    static bool muted;
    if (mute != muted && py_has_monitoring() && !py.PyErr_Occurred()) {
        muted = mute;
        py.Py_DecRef(st_call_embedded("watching", "mute_steps", py.Py_BuildValue("(i)", mute)));
    }
}

static bool take_turn(struct st_fetcher *fetcher)
{
    struct st_thread *owner = timed.pid == st_shim.pid ? NULL : timed.owner; /* that of a parent process is none */
    if (fetcher->skip) {
        fetcher->skip--;
        return false;
    }
    return atomic_compare_exchange_strong(&timed.owner, &owner, st_self);
}

void st_timing_begin(struct st_fetcher *fetcher, struct st_visit *visit, PyObject *dataset)
{
    if (!py_has_monitoring())
        st_self->counted_fetch = (struct st_counted_fetch){true, fetcher->loader, fetcher->total, fetcher->read};
    if (!take_turn(fetcher))
        return;
    timed.pid = st_shim.pid;
    timed.fetcher = fetcher;
    timed.dataset = dataset;
    timed.index = timed.native_step = NULL;
    timed.calls = 0;
    memset(&images, 0, sizeof images);
    images.on = st_is_worth_measuring(++fetcher->timed_fetches);
    mute_steps(false);
    if (fetcher->by_sample && visit->arguments)
        time_draws(visit);
    st_item_begin();
    timed.read_ns = st_read_ns();
    timed.began = st_now();
}

void st_timing_end(struct st_fetcher *fetcher, PyObject *indices, uint32_t samples)
{
    if (!py_has_monitoring() && st_self) {
        st_self->counted_fetch.running = false;
        st_step_add(fetcher->total, samples, 0);
    }
    if (!is_timing())
        return;
    uint64_t duration = st_now() - timed.began;
    if (py_has_monitoring()) {
        st_step_add(fetcher->total, samples, duration);
        st_step_add(fetcher->read, samples, st_read_ns() - timed.read_ns);
    }
    end_item(false);
    uint64_t slow = samples ? st_item_end(fetcher->loader) : 0; /* of the whole fetch, if no sample was timed */
    if (slow)
        write_item(slow, samples, indices);
    if (images.counted_any && !py.PyErr_Occurred())
        py.Py_DecRef(st_call_embedded("images", "tell_decoded", py.Py_BuildValue("(II)", fetcher->loader, samples)));
    double cost = (py_has_monitoring() ? FETCH_COST_NS : DRAWING_COST_NS) + (double)timed.calls * CALL_COST_NS;
    double skip = fetcher->fetches < ALWAYS_TIMED ? 0 : cost / (TIMING_SHARE * (double)duration + 1);
    fetcher->skip = skip < MOST_SKIPPED ? (uint32_t)skip : MOST_SKIPPED;
    mute_steps(fetcher->skip * timed.calls >= WORTH_MUTING);
    timed.owner = NULL;
}

NATIVE(find_step)
{
    unsigned loader = 0;
    const char *name = NULL;
    return py.PyArg_ParseTuple(arguments, "Iy", &loader, &name) ? py.PyLong_FromLong(st_step_find(loader, name)) : NULL;
}

NATIVE(add_rule)
{
    struct st_step_rule rule = {0};
    int in_cell = 0;
    if (!py.PyArg_ParseTuple(arguments, "ikkIIp", &rule.step, &rule.code, &rule.subject, &rule.line, &rule.subject_slot,
                             &in_cell))
        return NULL;
    rule.subject_in_cell = in_cell;
    st_rule_add(rule);
    return py_none();
}

struct py_method st_step_natives[] = {NATIVE_ROW(find_step),   NATIVE_ROW(add_rule),  NATIVE_ROW(on_draw),
                                      NATIVE_ROW(draw_unseen), NATIVE_ROW(as_method), {0}};
