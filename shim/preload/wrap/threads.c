/* New threads. */
#include "preload/core/real.h"
#include "preload/lttng/lttng.h"
#include "preload/python/python.h"
#include "preload/start/start.h"

ST_DEFINE(int, pthread_create,
          (pthread_t * thread, const pthread_attr_t *options, void *(*routine)(void *), void *argument))
{
    if (st_on_tracer)
        return st_lttng_pthread_create(ST_REAL(pthread_create), thread, routine, argument);
    st_init(); /* another library's constructor may run before ours */
    st_tracer_start_unless_short();
    return st_thread_create(ST_REAL(pthread_create), st_python_own_stack, thread, options, routine, argument);
}
