/* Every override that steers lttng-ust, with its reason. lttng.h names the versions that they were checked against. */
#include "preload/core/footprint.h"
#include "preload/core/real.h"
#include "preload/lttng/lttng.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/un.h>

#define SYSTEM_WAIT_PAGE "/lttng-ust-wait-8"
#define MAX_DESCRIPTORS 65536
#define RETRY_DAEMON_US 200000

static char **environment;
static ST_TLS jmp_buf *thread_end;

/* A listener never ends by itself. Once the tracer has shut its socket down, it tries again or sleeps. */
static void end_if_leaving(void)
{
    if (st_shim.leaving)
        longjmp(*thread_end, 1);
}

/* lttng-ust starts a listener for each wait page that it can open, and forks the host to create a missing one. It gets
 * a private page that says "try now" for each daemon that we want, and none for the others. */
int st_lttng_shm_open(const char *name)
{
    bool system = strcmp(name, SYSTEM_WAIT_PAGE) == 0;
    bool wanted = st_shim.shared ? system : (system ? st_daemons.system : st_daemons.user);
    const int32_t awake = 1;
    int fd = wanted ? memfd_create("stalltrace", MFD_CLOEXEC) : -1;
    if (fd >= 0 && pwrite(fd, &awake, sizeof awake, 0) == sizeof awake)
        return fd;
    if (fd >= 0)
        close(fd);
    errno = EACCES;
    return -1;
}

/* lttng-ust looks for a daemon at fixed paths. Under a recorder, it gets the private one. */
int st_lttng_connect(int (*real)(int, const struct sockaddr *, socklen_t), int fd, const struct sockaddr *address,
                     socklen_t size)
{
    end_if_leaving();
    if (!st_shim.shared || address->sa_family != AF_UNIX || size != sizeof(struct sockaddr_un))
        return real(fd, address, size);
    struct sockaddr_un daemon = *(const struct sockaddr_un *)address;
    snprintf(daemon.sun_path, sizeof daemon.sun_path, "%s", st_daemons.private_socket);
    return real(fd, (struct sockaddr *)&daemon, size);
}

/* lttng-ust waits here for the daemon, inside dlopen and so under the dynamic linker's lock. The tracer waits later. */
int st_lttng_sem_timedwait(sem_t *semaphore)
{
    st_shim.registration = semaphore;
    return 0;
}

/* lttng-ust sleeps five seconds between tries at a daemon. A recorder's replacement daemon is up much sooner. */
unsigned st_lttng_sleep(unsigned (*real)(unsigned), unsigned seconds)
{
    end_if_leaving();
    return st_shim.shared && st_shim.shared->recording ? (unsigned)usleep(RETRY_DAEMON_US) : real(seconds);
}

/* In a forked child, lttng-ust closes the descriptors that its parent had, and asserts that they were open. */
int st_lttng_close(int (*real)(int), int fd)
{
    real(fd);
    return 0;
}

struct launch {
    void *(*routine)(void *);
    void *argument;
};

static void *run_on_tracer(void *packed)
{
    jmp_buf end;
    struct launch launch = *(struct launch *)packed;
    st_arena_borrow();
    free(packed);
    st_on_tracer = true;
    thread_end = &end;
    if (!setjmp(end))
        launch.routine(launch.argument);
    thread_end = NULL;
    st_arena_return();
    st_shim.tracer_threads--;
    return NULL;
}

/* lttng-ust's listeners need these overrides too, and would keep the process alive if they counted as the host's. */
int st_lttng_pthread_create(st_create_thread_fn *real, pthread_t *thread, void *(*routine)(void *), void *argument)
{
    pthread_attr_t options;
    struct launch *launch = malloc(sizeof *launch);
    if (!launch)
        return EAGAIN;
    *launch = (struct launch){routine, argument};
    st_footprint_options(&options);
    st_shim.tracer_threads++;
    int error = real(thread, &options, run_on_tracer, launch);
    pthread_attr_destroy(&options);
    if (error) {
        st_shim.tracer_threads--;
        free(launch);
    }
    return error;
}

/* The host's setenv frees the list that getenv walks, so the tracer's threads read a copy. It never frees a string. */
static void keep_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    environment = calloc(count + 1, sizeof *environment);
    if (environment && count)
        memcpy(environment, environ, count * sizeof *environment);
}

void st_lttng_prepare(void)
{
    keep_environment();
    /* lttng-ust registers for this as it loads, which takes the kernel 10 ms once there is a second thread. */
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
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
