#include "preload/core/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

extern struct st_real first_real[] __asm__("__start_st_reals") __attribute__((visibility("hidden")));
extern struct st_real last_real[] __asm__("__stop_st_reals") __attribute__((visibility("hidden")));

/* Before glibc 2.36, dlsym(RTLD_NEXT) gives a name's oldest version. Only this one's behaves differently. */
static void *current_version_of(const char *name)
{
    void *address = strcmp(name, "quick_exit") == 0 ? dlvsym(RTLD_NEXT, name, "GLIBC_2.24") : NULL;
    return address ? address : dlsym(RTLD_NEXT, name);
}

void *st_real_resolve(struct st_real *real)
{
    /* New glibc keeps __xstat and its kin only under the first version of each architecture. */
    static const char *const first_versions[] = {"GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.4", "GLIBC_2.27"};
    int saved = errno;
    void *address = current_version_of(real->name);
    for (size_t i = 0; !address && i < ST_COUNT(first_versions); i++)
        address = dlvsym(RTLD_NEXT, real->name, first_versions[i]);
    if (!address) {
        dlerror();
        address = st_stand_in_for(real->name);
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
