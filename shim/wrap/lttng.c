/* Keeps lttng-ust in bounds. These wrappers change a call only on the tracer's own threads. */
#include "lttng.h"
#include "real.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define SYSTEM_WAIT_PAGE "/lttng-ust-wait-8"
#define MAX_DESCRIPTORS 65536

static char **environment;

/* lttng-ust starts a listener for each wait page that it can open, and forks the host to create a missing one. It gets
 * a private page that says "try now" for each daemon that we want, and none for the others. */
int st_lttng_wait_page(const char *name)
{
    bool system = strcmp(name, SYSTEM_WAIT_PAGE) == 0;
    bool wanted = st_shim.board ? system : (system ? st_daemons.system : st_daemons.user);
    const int32_t awake = 1;
    int fd = wanted ? memfd_create("stalltrace", MFD_CLOEXEC) : -1;
    if (fd >= 0 && pwrite(fd, &awake, sizeof awake, 0) == sizeof awake)
        return fd;
    if (fd >= 0)
        close(fd);
    errno = EACCES;
    return -1;
}

void st_lttng_redirect(struct sockaddr_un *address)
{
    if (st_shim.board)
        snprintf(address->sun_path, sizeof address->sun_path, "%s", st_daemons.private_socket);
}

/* The host's setenv frees the list that getenv walks, so the tracer's threads read a copy. It never frees a string. */
void st_lttng_keep_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    environment = calloc(count + 1, sizeof *environment);
    if (environment && count)
        memcpy(environment, environ, count * sizeof *environment);
}

ST_DEFINE(char *, getenv, (const char *name))
{
    static char set[] = "1";
    if (!st_on_tracer)
        return ST_REAL(getenv)(name);
    /* The state dump would read every loaded library, under the dynamic linker's lock. */
    if (strcmp(name, "LTTNG_UST_WITHOUT_BADDR_STATEDUMP") == 0)
        return set;
    size_t length = strlen(name);
    for (char **entry = environment; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

/* lttng-ust clears a bit for each descriptor up to the hard limit, which some containers set to a billion. */
ST_DEFINE(int, getrlimit, (int resource, struct rlimit *limit))
{
    int result = ST_REAL(getrlimit)(resource, limit);
    if (st_on_tracer && result == 0 && resource == RLIMIT_NOFILE && limit->rlim_max > MAX_DESCRIPTORS)
        limit->rlim_max = MAX_DESCRIPTORS;
    return result;
}
