/* What the kernel says about a thread. /proc/self/fd is the host's table, not the tracer's. */
#include "tracer/sample.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifndef SYS_clone3
#define SYS_clone3 435 /* newer than the headers that the wheel is built with */
#endif

#define KEPT_OPEN 16 /* slots whose files stay open: the job's descriptor limit applies to our table too */

/* How the kernel makes the id of a CPU clock. */
enum { CLOCK_OF_SCHEDULER = 2, CLOCK_OF_THREAD = 4, CLOCK_ID_SHIFT = 3 };

struct st_watch st_watches[ST_MAX_THREADS];

static size_t read_open_file(int fd, char *text, size_t size)
{
    ssize_t length = fd > 0 ? pread(fd, text, size - 1, 0) : 0;
    text[length > 0 ? length : 0] = '\0';
    return length > 0 ? (size_t)length : 0;
}

size_t st_read_file(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY);
    size_t length = read_open_file(fd, text, size);
    if (fd >= 0)
        close(fd);
    return length;
}

uint64_t st_number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static size_t read_task_file(struct st_watch *watch, int *fd, const char *name, char *text, size_t size)
{
    if (*fd > 0)
        return read_open_file(*fd, text, size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", watch->tid, name);
    if (watch - st_watches >= KEPT_OPEN)
        return st_read_file(path, text, size);
    *fd = open(path, O_RDONLY);
    return read_open_file(*fd, text, size);
}

void st_proc_close(struct st_watch *watch)
{
    if (watch->syscall_fd > 0)
        close(watch->syscall_fd);
    if (watch->schedstat_fd > 0)
        close(watch->schedstat_fd);
    if (watch->stat_fd > 0)
        close(watch->stat_fd);
    watch->syscall_fd = watch->schedstat_fd = watch->stat_fd = 0;
}

void st_proc_close_all(void)
{
    for (size_t i = 0; i < KEPT_OPEN; i++)
        st_proc_close(&st_watches[i]);
}

/* Unlike pthread_getcpuclockid, this is safe for a thread that has just ended. */
clockid_t st_cpu_clock_of(pid_t tid)
{
    return (clockid_t)(~(unsigned)tid << CLOCK_ID_SHIFT | CLOCK_OF_THREAD | CLOCK_OF_SCHEDULER);
}

uint64_t st_thread_cpu(pid_t tid)
{
    return st_clock(st_cpu_clock_of(tid));
}

uint64_t st_thread_runqueue(struct st_watch *watch)
{
    char text[96];
    read_task_file(watch, &watch->schedstat_fd, "schedstat", text, sizeof text);
    return st_number_after(text, " ");
}

static enum st_state state_of_descriptor(unsigned long fd)
{
    char path[48];
    struct stat status;
    snprintf(path, sizeof path, "/proc/self/fd/%lu", fd);
    if (stat(path, &status) != 0)
        return ST_UNKNOWN;
    if (S_ISSOCK(status.st_mode))
        return ST_NETWORK;
    if (S_ISFIFO(status.st_mode))
        return ST_SUBPROCESS;
    return S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) ? ST_STORAGE : ST_UNKNOWN;
}

/* For the calls that glibc makes internally, or that a program makes without it. */
static enum st_state state_of_call(long number, unsigned long first_argument)
{
    switch (number) {
    case -1: /* blocked outside any call: a page fault */
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_fstat:
    case SYS_statx:
    case SYS_getdents64:
    case SYS_fsync:
    case SYS_msync:
    case SYS_madvise:
    case SYS_fadvise64:
    case SYS_readahead:
    case SYS_close:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
        return ST_STORAGE;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_sendfile:
    case SYS_copy_file_range:
        return state_of_descriptor(first_argument);
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_connect:
        return ST_NETWORK;
    case SYS_futex:
        return ST_THREAD;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return ST_SLEEP;
#ifdef SYS_vfork
    case SYS_vfork:
#endif
    case SYS_clone:
    case SYS_clone3:
    case SYS_wait4:
    case SYS_waitid:
        return ST_SUBPROCESS;
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semtimedop:
        return ST_LOCK;
    default:
        return ST_UNKNOWN;
    }
}

/* Where `syscall` is missing or refused, as under gVisor. The state's letter follows the name, which may hold anything.
 */
static enum st_state state_by_letter(struct st_watch *watch)
{
    char text[128];
    read_task_file(watch, &watch->stat_fd, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    if (!name_end || name_end[1] != ' ')
        return ST_UNKNOWN;
    if (name_end[2] == 'R')
        return ST_CPU;
    return name_end[2] == 'D' ? ST_STORAGE : ST_UNKNOWN;
}

/* The file holds "running", or the call's number, its arguments, and the stack and instruction pointers. */
struct st_whereabouts st_thread_whereabouts(struct st_watch *watch)
{
    char text[256];
    struct st_whereabouts where = {ST_UNKNOWN, 0, 0};
    if (!read_task_file(watch, &watch->syscall_fd, "syscall", text, sizeof text))
        return (struct st_whereabouts){state_by_letter(watch), 0, 0};
    if (text[0] == 'r') {
        where.state = ST_CPU;
        return where;
    }
    char *rest = NULL;
    long number = strtol(text, &rest, 10);
    where.state = state_of_call(number, strtoul(rest, NULL, 16));
    while (*rest == ' ') {
        where.sp = where.pc;
        where.pc = strtoul(rest + 1, &rest, 16);
    }
    return where;
}
