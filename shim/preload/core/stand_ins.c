/* The shim defines functions that an old glibc lacks. A program that looks for one at run time, as Java does for
 * fstatat64, finds the shim's where it would have found none, so that one must work. */
#include "preload/core/real.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NS_PER_S = 1000000000 };

static int stat_at(int at, const char *path, void *to, int flags)
{
    return (int)syscall(SYS_newfstatat, at, path, to, flags);
}

static int stat_target(const char *path, void *to)
{
    return stat_at(AT_FDCWD, path, to, 0);
}

static int stat_link(const char *path, void *to)
{
    return stat_at(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW);
}

static int wait_by_wall_clock(sem_t *semaphore, clockid_t clock, const struct timespec *limit)
{
    struct timespec now, wall;
    if (clock_gettime(clock, &now) != 0 || clock_gettime(CLOCK_REALTIME, &wall) != 0)
        return -1;
    long borrowed_ns = NS_PER_S + wall.tv_nsec + limit->tv_nsec - now.tv_nsec;
    wall.tv_sec += limit->tv_sec - now.tv_sec - 1 + borrowed_ns / NS_PER_S;
    wall.tv_nsec = borrowed_ns % NS_PER_S;
    return sem_timedwait(semaphore, &wall);
}

static long missing(void)
{
    errno = ENOSYS;
    return -1;
}

void *st_stand_in_for(const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } stand_ins[] = {
        {"stat", stat_target},
        {"stat64", stat_target},
        {"lstat", stat_link},
        {"lstat64", stat_link},
        {"fstatat", stat_at},
        {"fstatat64", stat_at},
        {"sem_clockwait", wait_by_wall_clock},
    };
    for (size_t i = 0; i < ST_COUNT(stand_ins); i++)
        if (strcmp(name, stand_ins[i].name) == 0)
            return stand_ins[i].function;
    return missing;
}
