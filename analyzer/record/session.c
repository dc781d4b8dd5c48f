#include "record/session.h"

#include "base/problem.h"
#include "record/identity.h"
#include "record/task.h"
#include "record/tree.h"

#include <dlfcn.h>
#include <glib.h>
#include <lttng/lttng.h>
#include <unistd.h>

#define NAME "stalltrace"
#define CHANNEL "events"
#define READ_TIMER_US 50000
#define START_LIMIT_MS 20000
#define ROTATE_LIMIT_MS 5000
#define POLL_US 5000

static bool succeeded(int result, const char *what)
{
    return result >= 0 || problem_set("LTTng could not %s: %s", what, lttng_strerror(result));
}

static bool become_client(const struct session *session)
{
    setenv("LTTNG_HOME", session->home, 1);
    /* A member of the real tracing group would be sent to the system's daemon. */
    lttng_set_tracing_group("stalltrace-no-group");
    bool assumed = identity_assume();
    task_die_with_parent();
    return assumed;
}

/* The switch timers, on the metadata too, are what makes a running recording readable. */
static bool enable_channels(struct lttng_handle *handle, const struct buffers *buffers)
{
    struct lttng_channel *events = lttng_channel_create(&handle->domain);
    struct lttng_channel *metadata = lttng_channel_create(&handle->domain);
    if (!events || !metadata)
        return problem_set("out of memory");
    g_strlcpy(metadata->name, "metadata", sizeof metadata->name);
    metadata->attr.subbuf_size = (uint64_t)sysconf(_SC_PAGESIZE);
    metadata->attr.num_subbuf = 2;
    metadata->attr.switch_timer_interval = SESSION_SWITCH_TIMER_US / 4;

    g_strlcpy(events->name, CHANNEL, sizeof events->name);
    events->attr.overwrite = 0;
    events->attr.subbuf_size = buffers->subbuffer_bytes;
    events->attr.num_subbuf = buffers->subbuffers;
    events->attr.switch_timer_interval = SESSION_SWITCH_TIMER_US;
    events->attr.read_timer_interval = READ_TIMER_US;
    lttng_channel_set_monitor_timer_interval(events, 0);

    bool enabled = succeeded(lttng_enable_channel(handle, metadata), "set up the metadata") &&
                   succeeded(lttng_enable_channel(handle, events), "make a channel");
    lttng_channel_destroy(events);
    lttng_channel_destroy(metadata);
    return enabled;
}

static bool configure(const void *argument)
{
    const struct session *session = argument;
    /* By this name the daemon reaches the trace even below a folder that is closed to its user. */
    g_autofree char *url = g_strconcat("file:///proc/self/cwd/", session->output, NULL);
    g_autofree char *buffers = g_build_filename(session->home, SESSION_BUFFER_FOLDER, NULL);
    struct lttng_domain domain = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID};
    struct lttng_event all = {.type = LTTNG_EVENT_TRACEPOINT, .name = "stalltrace:*", .loglevel = -1};

    if (!become_client(session) || !succeeded(lttng_create_session(NAME, url), "create a session"))
        return false;
    if (!session->buffers.in_shm && !succeeded(lttng_set_session_shm_path(NAME, buffers), "place its buffers"))
        return false;
    struct lttng_handle *handle = lttng_create_handle(NAME, &domain);
    bool started = enable_channels(handle, &session->buffers) &&
                   succeeded(lttng_enable_event(handle, &all, CHANNEL), "enable the events") &&
                   succeeded(lttng_start_tracing(NAME), "start the session");
    lttng_destroy_handle(handle);
    return started;
}

/* LTTng makes buffers when the first program registers, and tells nobody if it cannot. So be that program. */
static bool probe(const void *argument)
{
    const struct session *session = argument;
    setenv("LTTNG_HOME", session->home, 1);
    setenv("LTTNG_UST_REGISTER_TIMEOUT", "15000", 1);
    setenv("LTTNG_UST_WITHOUT_BADDR_STATEDUMP", "1", 1);
    if (!dlopen("liblttng-ust.so.1", RTLD_NOW))
        return problem_set("%s. Install the package liblttng-ust1.", dlerror());

    g_autofree char *users = g_strconcat(session->output, "/ust/uid", NULL);
    g_auto(GStrv) user = tree_list(session->recording, users); /* as the daemon's namespace calls this one */
    g_autofree char *folder = g_strdup_printf("%s/%s/%zu-bit", users, *user ? *user : "", sizeof(void *) * 8);
    g_autofree char *metadata = g_strconcat(folder, "/metadata", NULL);
    g_autofree char *stream = g_strdup_printf("%s/" CHANNEL "_%u", folder, session->buffers.cpus - 1);
    if (faccessat(session->recording, metadata, F_OK, 0) == 0 && faccessat(session->recording, stream, F_OK, 0) == 0)
        return true;
    return problem_set("LTTng could not make its buffers. For %u CPUs they take %u descriptors (see `ulimit -Hn`) and "
                       "%" G_GUINT64_FORMAT " MB in %s",
                       session->buffers.cpus, session->buffers.descriptors, (session->buffers.total_bytes >> 20) + 1,
                       session->buffers.in_shm ? "/dev/shm" : session->home);
}

bool session_start(const struct session *session)
{
    return task_run(configure, session, START_LIMIT_MS, "setting up the LTTng session") &&
           task_run(probe, session, START_LIMIT_MS, "waiting for LTTng's buffers");
}

static bool stop(const void *session)
{
    if (!become_client(session) || !succeeded(lttng_stop_tracing_no_wait(NAME), "stop the session"))
        return false;
    int pending;
    while ((pending = lttng_data_pending(NAME)) > 0)
        g_usleep(POLL_US);
    return succeeded(pending, "write its buffers");
}

bool session_stop(const struct session *session, int limit_ms)
{
    return task_run(stop, session, limit_ms, "waiting for LTTng to write its buffers");
}

static bool rotate(const void *session)
{
    struct lttng_rotation_handle *handle = NULL;
    bool begun = become_client(session) && succeeded(lttng_rotate_session(NAME, NULL, &handle), "begin a new chunk");
    lttng_rotation_handle_destroy(handle);
    return begun;
}

bool session_rotate(const struct session *session)
{
    return task_run(rotate, session, ROTATE_LIMIT_MS, "beginning a new chunk");
}
