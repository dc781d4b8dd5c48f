/* Sleeps. */
#include "preload/core/call.h"
#include "preload/lttng/lttng.h"

#define SLEEPS st_on_state(call, ST_EVENT_sleep, ST_SLEEP)

/* clang-format off */
ST_WRAP(int, nanosleep, (const void *time, void *left), (time, left), SLEEPS)
ST_WRAP(int, clock_nanosleep, (clockid_t clock, int flags, const void *time, void *left), (clock, flags, time, left), SLEEPS)
ST_WRAP(int, usleep, (useconds_t time), (time), SLEEPS)
/* clang-format on */

ST_DEFINE(unsigned, sleep, (unsigned seconds))
{
    struct st_call call;
    if (st_on_tracer)
        return st_lttng_sleep(ST_REAL(sleep), seconds);
    if (!ST_CALL_OPEN(&call, sleep))
        return ST_REAL(sleep)(seconds);
    st_on_state(&call, ST_EVENT_sleep, ST_SLEEP);
    unsigned left = ST_REAL(sleep)(seconds);
    st_call_close(&call, left);
    return left;
}
