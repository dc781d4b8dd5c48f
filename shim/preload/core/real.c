#include "preload/core/real.h"

#include <dlfcn.h>
#include <errno.h>

extern struct st_real first_real[] __asm__("__start_st_reals") __attribute__((visibility("hidden")));
extern struct st_real last_real[] __asm__("__stop_st_reals") __attribute__((visibility("hidden")));

static long missing(void)
{
    errno = ENOSYS;
    return -1;
}

void *st_real_resolve(struct st_real *real)
{
    /* New glibc keeps __xstat and its kin only under the first version of each architecture. */
    static const char *const first_versions[] = {"GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.4", "GLIBC_2.27"};
    int saved = errno;
    void *address = dlsym(RTLD_NEXT, real->name);
    for (size_t i = 0; !address && i < ST_COUNT(first_versions); i++)
        address = dlvsym(RTLD_NEXT, real->name, first_versions[i]);
    if (!address) {
        dlerror();
        address = (void *)missing;
    }
    real->address = address;
    errno = saved;
    return address;
}

void st_real_resolve_all(void)
{
    for (struct st_real *real = first_real; real != last_real; real++)
        st_real_address(real);
}
