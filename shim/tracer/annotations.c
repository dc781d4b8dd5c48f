/* Adds to an event what a person needs to read it by itself: the worker, the line, and what a call was for. */
#include "tracer/sample.h"

#include <string.h>

#define SLOW_SPAN (10 * ST_MS)
#define SLOW_CALL (1 * ST_MS)
#define LASTING_LOOKS 3

static bool is_function(const struct st_python_line *line, const char *function, const char *file)
{
    const char *dot = strrchr(line->function, '.');
    return strstr(line->file, file) && strcmp(dot ? dot + 1 : line->function, function) == 0;
}

enum st_thread_role st_thread_role_from(const struct st_python_stack *creator)
{
    const struct st_python_reader *reader = shim->python;
    struct st_python_line line;
    for (int i = 0; reader && i < creator->depth && reader->describe(&creator->frames[i], &line); i++) {
        if (is_function(&line, "__init__", "dataloader.py"))
            return ST_THREAD_ROLE_RECEIVES;
        if (is_function(&line, "_start_thread", "multiprocessing/queues.py") ||
            is_function(&line, "_start", "multiprocessing/resource_sharer.py"))
            return shim->is_worker ? ST_THREAD_ROLE_SENDS : ST_THREAD_ROLE_NONE;
        if (!strstr(line.file, "/threading.py"))
            break;
    }
    return ST_THREAD_ROLE_NONE;
}

static enum st_thread_role thread_role_of(pid_t tid)
{
    for (uint32_t i = 0; i < shim->thread_count; i++)
        if (st_watches[i].tid == tid)
            return st_watches[i].thread_role;
    return ST_THREAD_ROLE_NONE;
}

/* A batch comes through a pipe, and the descriptors of its shared memory through a socket. */
static const char *purpose_of(enum st_thread_role thread_role, enum st_phase phase, enum st_state state)
{
    if (state != ST_SUBPROCESS && state != ST_NETWORK)
        return NULL;
    if (phase == ST_PHASE_IDLE)
        return state == ST_SUBPROCESS ? "await task" : NULL;
    if (thread_role == ST_THREAD_ROLE_NONE)
        return NULL;
    return thread_role == ST_THREAD_ROLE_RECEIVES && state == ST_SUBPROCESS ? "await batch" : "hand over batch";
}

const char *st_purpose_of_sample(const struct st_thread *thread, const struct st_sample *sample)
{
    bool receives = sample->phase == ST_PHASE_NEXT && thread->span.peer && sample->aside == ST_ASIDE_NONE;
    return purpose_of(receives ? ST_THREAD_ROLE_RECEIVES : ST_THREAD_ROLE_NONE, sample->phase, sample->waits_in);
}

void st_fire_sample(struct st_watch *watch)
{
    struct st_annotations annotations = {.purpose = watch->held_purpose};
    if (watch->held.looks >= LASTING_LOOKS)
        st_place_spell(watch->held_place, &annotations);
    st_fire_with(st_is_python() ? ST_EVENT_sample : ST_EVENT_native_sample, &watch->held, &annotations);
}

static bool is_workers(enum st_phase phase)
{
    return phase >= ST_PHASE_SETUP && phase <= ST_PHASE_EXIT;
}

static void fire_span(enum st_event_type type, struct st_wait *span)
{
    struct st_annotations annotations = {.worker = -1};
    if (is_workers(span->phase)) {
        struct st_worker_identity identity = st_identity_of(span->tid);
        annotations.worker = identity.worker;
        span->loader = identity.loader;
        span->epoch = identity.worker < 0 ? 0 : identity.epoch + span->epoch; /* a worker counts from its first */
    } else {
        if (span->phase != ST_PHASE_BLOCKED)
            st_definitions_use(span->loader);
        annotations.worker = st_identity_of(span->peer).worker;
    }
    if (span->duration_ns >= SLOW_SPAN && !span->grouped)
        st_place_spell(st_place_during(span->tid, span->time - span->duration_ns, span->time, true), &annotations);
    st_fire_with(type, span, &annotations);
}

static void fire_call(enum st_event_type type, struct st_call_event *call)
{
    struct st_annotations annotations = {.worker = -1};
    if (is_workers(call->phase) || shim->is_worker) {
        struct st_worker_identity identity = st_identity_of(shim->is_worker ? shim->pid : call->tid);
        annotations.worker = identity.worker;
        call->loader = identity.loader;
    } else {
        annotations.worker = st_identity_of(call->peer).worker;
    }
    if (call->kind == ST_FD_PIPE || call->kind == ST_FD_UNIX) {
        bool receives = call->phase == ST_PHASE_NEXT && call->peer;
        annotations.purpose =
            purpose_of(receives ? ST_THREAD_ROLE_RECEIVES : thread_role_of(call->tid), call->phase, call->state);
    }
    if (call->duration_ns >= SLOW_CALL)
        st_place_spell(st_place_during(call->tid, call->time - call->duration_ns, call->time, false), &annotations);
    st_fire_with(type, call, &annotations);
}

void st_fire_annotated(enum st_event_type type, void *event)
{
    if (type == ST_EVENT_worker)
        st_identity_post(event);
    if (type == ST_EVENT_wait || type == ST_EVENT_work)
        fire_span(type, event);
    else if (st_is_call(type))
        fire_call(type, event);
    else
        st_fire(type, event);
}
