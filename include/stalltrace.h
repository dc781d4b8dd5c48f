/* stalltrace's API for C and C++ programs: two calls around the wait for the next batch.
 *
 *     stalltrace_wait_begin("train");
 *     bool got = next_batch(&batch);
 *     stalltrace_wait_end(got);
 *
 * There is nothing to link. Without the shim the calls do nothing. They keep errno, and may be made on any thread,
 * but not in a signal handler.
 */
#ifndef STALLTRACE_H
#define STALLTRACE_H

#include <errno.h>

/* This thread begins to wait for the loader called `name`. */
#define stalltrace_wait_begin(name) stalltrace_wait_begin_at(name, __FILE__, __LINE__)

/* The calls of one version of this header. A later version gets a table with a new name. */
struct stalltrace_api_v1 {
    void (*wait_begin)(const char *name, const char *file, unsigned line);
    void (*wait_end)(int got_batch);
};

#ifdef __cplusplus
extern "C" {
#endif
/* Weak, so that glibc before 2.34 needs no -ldl. */
static void *stalltrace_dlsym(void *, const char *) __attribute__((weakref("dlsym")));
static char *stalltrace_dlerror(void) __attribute__((weakref("dlerror")));
#ifdef __cplusplus
}
#endif

static inline const struct stalltrace_api_v1 *stalltrace_api(void)
{
    static const struct stalltrace_api_v1 absent = {0, 0};
    static const struct stalltrace_api_v1 *known;
    const struct stalltrace_api_v1 *api = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!api) {
        int saved = errno;
        if (stalltrace_dlsym && stalltrace_dlerror) {
            api = (const struct stalltrace_api_v1 *)stalltrace_dlsym(0 /* RTLD_DEFAULT */, "stalltrace_calls_v1");
            if (!api)
                stalltrace_dlerror();
        }
        api = api ? api : &absent;
        __atomic_store_n(&known, api, __ATOMIC_RELAXED);
        errno = saved;
    }
    return api;
}

static inline void stalltrace_wait_begin_at(const char *name, const char *file, unsigned line)
{
    const struct stalltrace_api_v1 *api = stalltrace_api();
    if (api->wait_begin)
        api->wait_begin(name, file, line);
}

/* The wait is over. `got_batch` is 0 if the loader had no more, which ends its epoch. */
static inline void stalltrace_wait_end(int got_batch)
{
    const struct stalltrace_api_v1 *api = stalltrace_api();
    if (api->wait_end)
        api->wait_end(got_batch);
}

#endif
