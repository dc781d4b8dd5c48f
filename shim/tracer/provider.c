#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tracer/provider.h"

#include "tracer/emit.h"

#define NEVER_ZERO (1U << 31) /* set in every ticket */

uint64_t st_written;

bool st_recording(void)
{
    return lttng_ust_tracepoint_enabled(stalltrace, process);
}

#define FIRE(name, layout)                                          \
    case ST_EVENT_##name:                                           \
        lttng_ust_tracepoint(stalltrace, name, event, annotations); \
        break;

static void fire(enum st_event_type type, void *event, const struct st_annotations *annotations)
{
    switch (type) {
        ST_EVENTS(FIRE)
    case ST_EVENT_COUNT:
        break;
    }
}

/* Only a death inside a tracepoint can wedge a buffer, so a ticket is held for no longer than one. */
static _Atomic uint32_t *take_ticket(void)
{
    if (!shim->shared)
        return NULL;
    uint32_t ticket = ++shim->shared->tickets | NEVER_ZERO;
    for (uint32_t i = 0; i < ST_SHARED_WRITERS; i++) {
        _Atomic uint32_t *place = &shim->shared->writers[((uint32_t)shim->pid + i) % ST_SHARED_WRITERS];
        uint32_t empty = 0;
        if (atomic_compare_exchange_strong(place, &empty, ticket))
            return place;
    }
    return NULL;
}

void st_fire(enum st_event_type type, void *event)
{
    st_fire_with(type, event, &(struct st_annotations){.worker = -1});
}

void st_fire_with(enum st_event_type type, void *event, const struct st_annotations *annotations)
{
    struct st_common *common = event;
    common->pid = shim->pid;
    if (!common->tid)
        common->tid = shim->pid;
    if (!common->time)
        common->time = st_now();
    st_written++;
    _Atomic uint32_t *ticket = take_ticket();
    fire(type, event, annotations);
    if (ticket)
        *ticket = 0;
}

/* For the recorder's own events. It loads this library without the shim. */
ST_EXPORT void stalltrace_fire(enum st_event_type type, void *event);
void stalltrace_fire(enum st_event_type type, void *event)
{
    fire(type, event, &(struct st_annotations){.worker = -1});
}
