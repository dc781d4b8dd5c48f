#include "preload/start/start.h"
#include "preload/core/call.h"
#include "preload/core/ticks.h"
#include "preload/lttng/lttng.h"
#include "preload/python/python.h"

#include <errno.h>
#include <stdlib.h>

/* Also runs for a fork that no wrapper saw, whose child stays untraced. */
static void in_child(void)
{
    st_threads_forget();
    st_call_forget();
}

/* A program without Python gets no tracer until it starts a thread, marks a batch, waits for long or ends: a shell or
 * a container launcher stays single-threaded, as unshare(2) requires. */
__attribute__((constructor)) void st_init(void)
{
    static atomic_flag once = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&once))
        return;
    int saved = errno;
    st_real_resolve_all();
    st_shim.pid = getpid();
    bool wanted = !getenv(ST_HELPER_VARIABLE) && st_daemon_find() && st_tracer_init(st_lttng_prepare);
    if (wanted)
        st_ticks_init();
    if (wanted && st_queue_open() && st_threads_init()) {
        st_shim.started = st_now() - st_clock(CLOCK_THREAD_CPUTIME_ID); /* the dynamic linker's time counts */
        pthread_atfork(NULL, NULL, in_child);
        if (st_python_init())
            st_tracer_start();
    }
    errno = saved;
}
