/* Run under the shim on an old glibc: what the shim defines and that glibc lacks must work, and so must quick_exit. */
#include "check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <time.h>

static void *found(const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    CHECK(address);
    return address;
}

static void looks_up_files(void)
{
    int (*stat_at)(int, const char *, struct stat *, int) = found("fstatat64");
    int (*stat_target)(const char *, struct stat *) = found("stat");
    int (*stat_link)(const char *, struct stat *) = found("lstat");
    struct stat status;
    CHECK(stat_at(AT_FDCWD, "/proc/self", &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode));
    CHECK(stat_link("/proc/self", &status) == 0 && S_ISLNK(status.st_mode));
    CHECK(stat_target("/proc/self", &status) == 0 && S_ISDIR(status.st_mode));
    CHECK(stat_target("/proc/self/absent", &status) == -1 && errno == ENOENT);
}

static void waits_until_the_limit(void)
{
    int (*wait_by)(sem_t *, clockid_t, const struct timespec *) = found("sem_clockwait");
    sem_t semaphore;
    struct timespec limit, after;
    sem_init(&semaphore, 0, 1);
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit = (struct timespec){.tv_sec = limit.tv_sec + 2};
    CHECK(wait_by(&semaphore, CLOCK_MONOTONIC, &limit) == 0);
    CHECK(wait_by(&semaphore, CLOCK_MONOTONIC, &limit) == -1 && errno == ETIMEDOUT);
    clock_gettime(CLOCK_MONOTONIC, &after);
    CHECK(after.tv_sec >= limit.tv_sec);
}

static void run_only_by_the_old_quick_exit(void *unused)
{
    (void)unused;
    _exit(1);
}

int main(void)
{
    int (*at_thread_exit)(void (*)(void *), void *, void *) = found("__cxa_thread_atexit_impl");
    static int in_this_program;
    join(start(do_nothing, NULL));
    looks_up_files();
    waits_until_the_limit();
    puts(gnu_get_libc_version());
    fflush(stdout);
    at_thread_exit(run_only_by_the_old_quick_exit, NULL, &in_this_program);
    quick_exit(0);
}
