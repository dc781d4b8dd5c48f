#include "preload/core/call.h"
#include "preload/core/ticks.h"

#include <errno.h>
#include <string.h>

#define SUSPECT_CALL (50 * ST_US) /* slow enough to pay for checking the cached kind of its descriptor */
#define INSPECT_EVERY (20 * ST_MS)
#define FIRST_CALLS 4 /* of each family, written however fast they are */
#define CONTROL_BYTES 256
#define RETRY_WITHIN (2 * ST_MS)

bool st_probes_active;
void (*st_path_listener)(const char *path);

static ST_TLS struct {
    enum st_state state;
    uint64_t at;
} tried;

static struct st_allowance slow_calls = {.interval = 500 * ST_MS, .burst = 200};
static struct st_allowance long_calls = {.interval = 500 * ST_MS, .burst = 50};
static struct st_allowance channel_calls = {.interval = 100 * ST_US, .burst = 20000};
static struct st_allowance failed_calls = {.interval = ST_SECOND, .burst = 5};
static uint8_t written[ST_EVENT_COUNT];
static ST_TLS uint64_t inspected_at;

void st_call_forget(void)
{
    memset(written, 0, sizeof written);
    st_failures_forget();
    slow_calls.due = long_calls.due = channel_calls.due = failed_calls.due = 0;
}

static enum st_state state_of(enum st_kind kind)
{
    switch (kind) {
    case ST_FD_NONE:
        return ST_SLEEP;
    case ST_FD_FILE:
        return ST_STORAGE;
    case ST_FD_PIPE:
        return ST_SUBPROCESS;
    case ST_FD_UNIX:
    case ST_FD_INET:
        return ST_NETWORK;
    case ST_FD_OTHER:
    case ST_KIND_COUNT:
        break;
    }
    return ST_UNKNOWN;
}

void st_tried_in_vain(enum st_state state)
{
    tried.state = state;
    tried.at = st_now();
}

static enum st_state purpose_of_sleep(void)
{
    enum st_state state = tried.state && st_now() - tried.at < RETRY_WITHIN ? tried.state : ST_SLEEP;
    tried.state = ST_UNKNOWN;
    return state;
}

/* A semaphore's wrapper can tell for itself. */
static bool may_wait(enum st_event_type event, enum st_state state)
{
    return state != ST_STORAGE && state != ST_UNKNOWN && state != ST_THREAD && event != ST_EVENT_write;
}

void st_on_state(struct st_call *call, enum st_event_type event, enum st_state state)
{
    if (state == ST_SLEEP)
        state = purpose_of_sleep();
    if (st_starts_at_first_wait && may_wait(event, state))
        st_tracer_before_wait();
    call->event = event;
    call->state = state;
    st_self->call_state = state;
    call->ticks = st_ticks();
}

void st_on_kind(struct st_call *call, enum st_event_type event, int fd, enum st_kind kind)
{
    call->fd = fd;
    call->kind = kind;
    st_on_state(call, event, state_of(kind));
}

void st_on_fd(struct st_call *call, enum st_event_type event, int fd)
{
    st_on_kind(call, event, fd, st_fd_kind(fd));
}

void st_on_path(struct st_call *call, const char *path)
{
    call->target = path;
    st_on_kind(call, ST_EVENT_file, -1, ST_FD_FILE);
}

static bool is_control_message(const struct st_call *call, long size)
{
    static const char *const names[] = {"_IterableDatasetStopIteration", "_ResumeIteration", "_AckStartup"};
    for (size_t i = 0; call->payload && size > 0 && size <= CONTROL_BYTES && i < ST_COUNT(names); i++)
        if (memmem(call->payload, (size_t)size, names[i], strlen(names[i])))
            return true;
    return false;
}

__attribute__((noinline)) static void write_event(const struct st_call *call, long result, int error)
{
    char name[ST_MAX_TEXT];
    struct st_call_event event = {
        .time = call->ended,
        .function = call->function,
        .duration_ns = call->ended - call->began,
        .state = call->state,
        .fd = call->fd,
        .kind = call->kind,
        .target = error == EFAULT ? NULL : call->target,
        .result = result,
        .error = error,
        .control = call->kind == ST_FD_PIPE && is_control_message(call, result),
        .native_stack = st_self->stall_stack,
        .phase = st_self->span.phase,
        .index = -1,
    };
    if (event.phase != ST_PHASE_NONE && event.phase != ST_PHASE_IDLE) {
        event.loader = st_self->span.loader;
        event.index = st_self->span.index;
        event.peer = st_self->aside == ST_ASIDE_NONE ? st_self->span.peer : 0;
    }
    if (call->fd >= 0 && !call->target) {
        event.kind = st_fd_inspect(call->fd, &event.inode);
        st_fd_name(call->fd, event.kind, name, sizeof name);
        event.target = name;
    }
    st_emit(call->event, &event);
}

static bool is_exhaustion(const struct st_call *call, int error)
{
    return (call->creates && (error == EMFILE || error == ENFILE)) || error == ENOSPC;
}

/* Without probes, a DataLoader's batches are inferred from the traffic on pipes and from the hand-over of descriptors.
 */
static bool is_channel(const struct st_call *call)
{
    return !st_probes_active && st_shim.has_torch &&
           (call->kind == ST_FD_PIPE || call->event == ST_EVENT_recvmsg || call->event == ST_EVENT_child_wait);
}

static bool deserves_event(const struct st_call *call, int error)
{
    uint64_t duration = call->ended - call->began;
    if (is_exhaustion(call, error))
        return st_allow(&failed_calls, call->ended);
    if (is_channel(call) && st_allow(&channel_calls, call->ended))
        return true;
    if (written[call->event] < FIRST_CALLS) {
        written[call->event]++;
        return true;
    }
    return duration >= ST_SLOW_CALL &&
           (st_allow(&slow_calls, call->ended) || (st_self->stall_stack && st_allow(&long_calls, call->ended)));
}

static bool transfers(const struct st_call *call)
{
    return call->event == ST_EVENT_read || call->event == ST_EVENT_recvmsg;
}

static inline void add_to_totals(struct st_thread *self, const struct st_call *call, long result, uint64_t duration)
{
    self->calls++;
    self->sleeps_in_a_row = call->state == ST_SLEEP ? self->sleeps_in_a_row + 1 : 0;
    self->call_ns[call->state] += duration;
    if (transfers(call) && result > 0 && call->kind != ST_FD_UNIX)
        self->bytes[call->state] += (uint64_t)result;
    self->replies += transfers(call) && result > 0 && call->kind != ST_FD_FILE;
    if (call->kind == ST_FD_INET && call->event == ST_EVENT_write && result > 0)
        self->sent_bytes += (uint64_t)result;
    self->call_state = ST_UNKNOWN;
    self->stall_stack = 0;
    self->call_frame = 0;
}

__attribute__((noinline)) static void close_with_care(struct st_thread *self, struct st_call *call, long result)
{
    int saved = errno;
    int error = result < 0 ? saved : 0;
    uint64_t duration = st_ticks_since(call->ticks, &call->ended);
    call->began = call->ended - duration;

    /* glibc closes and reuses descriptors without us, so the cache can be stale. */
    if (duration >= SUSPECT_CALL && transfers(call) && call->ended - inspected_at > INSPECT_EVERY) {
        inspected_at = call->ended;
        call->kind = st_fd_inspect(call->fd, NULL);
        call->state = state_of(call->kind);
    }
    if (deserves_event(call, error))
        write_event(call, result, error);
    if (error)
        st_call_failed(call, error);
    add_to_totals(self, call, result, duration);

    if (is_exhaustion(call, error))
        st_tracer_measure(error == ENOSPC ? ST_USAGE_SHM : ST_USAGE_DESCRIPTORS);
    else
        st_tracer_after_call(call->event, call->ended);
    errno = saved;
}

void st_call_close(struct st_call *call, long result)
{
    struct st_thread *self = st_self;
    if (!self)
        return;
    float duration =
        (float)(int64_t)(st_ticks() - call->ticks) * atomic_load_explicit(&st_tick_ns, memory_order_relaxed);
    if (duration > 0 && duration < SUSPECT_CALL && result >= 0 && written[call->event] >= FIRST_CALLS &&
        !is_channel(call))
        add_to_totals(self, call, result, (uint32_t)duration);
    else
        close_with_care(self, call, result);
    if (call->event == ST_EVENT_file && call->target && result >= 0 && st_path_listener) {
        int saved = errno;
        st_path_listener(call->target);
        errno = saved;
    }
}
