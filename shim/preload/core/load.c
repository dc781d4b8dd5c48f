#include "preload/core/load.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stalltrace/close_range.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRACER_LIBRARY "libstalltrace-tracer.so"
#define MOST_CLOSED 65536

static char tracer_path[PATH_MAX];

bool st_load_locate(void)
{
    Dl_info self;
    if (!dladdr((void *)st_load_locate, &self) || !realpath(self.dli_fname, tracer_path))
        return false;
    char *name = strrchr(tracer_path, '/') + 1;
    size_t room = sizeof tracer_path - (size_t)(name - tracer_path);
    return snprintf(name, room, TRACER_LIBRARY) < (int)room;
}

bool st_load_failed(const char *why)
{
    if (st_shim.shared && st_shim.shared->untraced++ == 0)
        snprintf(st_shim.shared->untraced_why, sizeof st_shim.shared->untraced_why, "%s", why ? why : "");
    return false;
}

bool st_load_own_descriptors(void)
{
    if (!st_unshare_and_close_from(0)) {
        if (unshare(CLONE_FILES) != 0)
            return st_load_failed("both close_range and unshare are refused");
        long limit = sysconf(_SC_OPEN_MAX);
        for (long fd = 0; fd < limit && fd < MOST_CLOSED; fd++)
            syscall(SYS_close, fd);
    }
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (open("/dev/null", O_RDWR) != fd)
            return st_load_failed("/dev/null cannot be opened");
    return true;
}

st_tracer_main_fn *st_load_tracer(void)
{
    if (dlopen("liblttng-ust.so.1", RTLD_LAZY | RTLD_NOLOAD)) { /* that copy's descriptors are the host's */
        st_load_failed("the program uses lttng-ust itself");
        return NULL;
    }
    void *library = dlopen(tracer_path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void *entry = library ? dlsym(library, "stalltrace_tracer_main") : NULL;
    if (!entry)
        st_load_failed(dlerror());
    return (st_tracer_main_fn *)entry;
}
