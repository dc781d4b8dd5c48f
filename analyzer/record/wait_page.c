/* The recorder's own processes load lttng-ust too, which talks to a daemon only if it can open that daemon's page in
 * /dev/shm. The page is named after the user id, and in a container another user's may have that name. So they get a
 * private one, which says "try now", and none for the system's daemon. The shim does the same for the job. */
#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SYSTEM_PAGE "/lttng-ust-wait-8"

int shm_open(const char *name, int flags, mode_t mode)
{
    const int32_t awake = 1;
    if (!g_str_has_prefix(name, SYSTEM_PAGE))
        return ((__typeof__(&shm_open))dlsym(RTLD_NEXT, "shm_open"))(name, flags, mode);
    int fd = g_str_equal(name, SYSTEM_PAGE) ? -1 : memfd_create("wait page", MFD_CLOEXEC);
    if (fd >= 0 && pwrite(fd, &awake, sizeof awake, 0) == sizeof awake)
        return fd;
    errno = EACCES;
    return -1;
}
