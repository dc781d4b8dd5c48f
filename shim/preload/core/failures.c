/* Calls that fail. Each thread counts them, and writes one now and then as an example of the rest. */
#include "preload/core/call.h"

#include <errno.h>

#define EXAMPLE_EVERY (500 * ST_MS)

/* A look-up that fails is often only a question, so it must not crowd out an attempt that does. */
static ST_TLS struct {
    uint64_t due;
    uint32_t count;
} failed[2];

static struct st_allowance examples = {.interval = 100 * ST_MS, .burst = 20};

static bool will_pass(int error)
{
    return error == EAGAIN || error == EINTR || error == EINPROGRESS || error == EALREADY;
}

static bool moves_data(const struct st_call *call)
{
    return call->kind == ST_FD_FILE || call->kind == ST_FD_INET || call->event == ST_EVENT_connect;
}

void st_call_failed(const struct st_call *call, int error)
{
    char name[ST_MAX_TEXT] = "";
    if (will_pass(error) || error == EFAULT || !moves_data(call) || call->event == ST_EVENT_lock)
        return;
    bool looks_up = call->event == ST_EVENT_file && !call->creates;
    uint64_t now = st_now();
    failed[looks_up].count++;
    if (now < failed[looks_up].due || !st_allow(&examples, now))
        return;
    if (!call->target && call->fd >= 0)
        st_fd_name(call->fd, call->kind, name, sizeof name);
    st_emit(ST_EVENT_failure, &(struct st_failure){.time = now,
                                                   .function = call->function,
                                                   .target = call->target ? call->target : name,
                                                   .error = error,
                                                   .count = failed[looks_up].count,
                                                   .looks_up = looks_up,
                                                   .phase = st_self->span.phase});
    failed[looks_up].count = 0;
    failed[looks_up].due = now + EXAMPLE_EVERY;
}

void st_failures_forget(void)
{
    failed[false] = failed[true] = (typeof(failed[0])){0};
    examples.due = 0;
}
