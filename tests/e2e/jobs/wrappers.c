/* Runs each row of wrappers_table.h in the current folder, and prints what came of it. */
#include "check.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <pty.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#define CONTENTS "0123456789"
#define SCRIPT "exit ${CODE:-7}"
#define CLOSED 99
#define KERNEL_STAT 0  /* the version of struct stat that every architecture has */
#define UNTOUCHED EDOM /* errno before each call */

/* glibc declares these only for fortified programs, or no longer. */
int __open_2(const char *, int), __open64_2(const char *, int);
int __openat_2(int, const char *, int), __openat64_2(int, const char *, int);
int __xstat(int, const char *, struct stat *), __lxstat(int, const char *, struct stat *);
int __xstat64(int, const char *, struct stat *), __lxstat64(int, const char *, struct stat *);
int __fxstatat64(int, int, const char *, struct stat *, int);
size_t __fread_chk(void *, size_t, size_t, size_t, FILE *);
int __poll_chk(struct pollfd *, nfds_t, int, size_t);
ssize_t __read_chk(int, void *, size_t, size_t), __recv_chk(int, void *, size_t, size_t, int);
ssize_t __pread_chk(int, void *, size_t, off_t, size_t), __pread64_chk(int, void *, size_t, off64_t, size_t);

/* What a call writes to `out` is printed. What it writes to `unchecked` differs from run to run. */
static union {
    char bytes[16];
    int number, pair[2];
    struct pollfd polled;
    struct epoll_event ready;
    struct rlimit limit;
} out;
static union {
    struct stat status;
    struct stat64 status64;
    struct statx extended;
    struct rusage usage;
    siginfo_t signal;
    struct addrinfo *found;
    pthread_t thread;
} unchecked;

static bool bad;
static int file, connection, channel, listener, family; /* each of the first three has CONTENTS to read */
static const char *path, *new_path, *folder, *shell;
static char shm_name[40];
static char *shell_arguments[] = {"sh", "-c", SCRIPT, NULL};
static char *shell_environment[] = {"CODE=9", NULL};
static struct iovec part = {out.bytes, 4};
static struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
static struct flock whole_file = {.l_type = F_WRLCK};
static const struct timespec instant = {0, 1};
static const struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_family = AF_INET};
static const struct sockaddr_un address = {AF_UNIX, "socket"};

static int filled(long to, long from)
{
    CHECK(syscall(SYS_pwrite64, to, CONTENTS, strlen(CONTENTS), 0) > 0 ||
          syscall(SYS_write, to, CONTENTS, strlen(CONTENTS)) > 0);
    return bad ? CLOSED : (int)from;
}

/* By bare system calls, which the shim does not see. */
static void prepare_arguments(void)
{
    int ends[2];
    unlink("data"), unlink("new"), unlink(address.sun_path);
    long data = syscall(SYS_openat, AT_FDCWD, "data", O_CREAT | O_RDWR, 0600);
    file = filled(data, data);
    CHECK(syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    connection = filled(ends[1], ends[0]);
    CHECK(syscall(SYS_pipe2, ends, 0) == 0);
    channel = filled(ends[1], ends[0]);
    family = bad ? -1 : AF_UNIX;
    path = bad ? "missing" : "data";
    new_path = bad ? "missing/new" : "new";
    folder = bad ? "missing" : ".";
    shell = bad ? "./missing" : "/bin/sh";
    snprintf(shm_name, sizeof shm_name, "/stalltrace-test-%d", getpid());
}

static pid_t child(void)
{
    long pid = bad ? getpid() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (pid == 0)
        syscall(SYS_exit_group, 7);
    return (pid_t)pid;
}

static int joined(pid_t pid)
{
    if (pid == 0)
        _exit(7);
    return pid < 0 ? -1 : status_of(pid);
}

static long mode_of(int fd)
{
    return fd < 0 || fstat(fd, &unchecked.status) != 0 ? -1 : (long)unchecked.status.st_mode;
}

static long size_if(int result)
{
    return result == 0 ? unchecked.status.st_size : result;
}

static int unlinked(int fd)
{
    return fd < 0 || shm_unlink(shm_name) == 0 ? fd : -1;
}

static sem_t *semaphore(unsigned value)
{
    static sem_t made;
    CHECK(sem_init(&made, 0, value) == 0);
    return &made;
}

static const struct sockaddr *listening(void)
{
    listener = (int)syscall(SYS_socket, AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    return (const struct sockaddr *)&address;
}

static int called_listener(void)
{
    CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), listening(), sizeof address) == 0);
    return bad ? CLOSED : listener;
}

static struct pollfd *polled(void)
{
    out.polled = (struct pollfd){.fd = channel, .events = POLLIN};
    return &out.polled;
}

static fd_set *selected(void)
{
    static fd_set set;
    FD_SET(channel, &set);
    return &set;
}

static int epoll_set(void)
{
    int set = epoll_create1(0);
    return epoll_ctl(set, EPOLL_CTL_ADD, channel, &(struct epoll_event){EPOLLIN, {.u64 = 5}}) == 0 ? set : CLOSED;
}

/* A row calls the address that the dynamic linker gives for its name, so no header can put another function there. */
#define TIMED(name, event, state, call) UNTIMED(name, call)
#define UNTIMED(name, call)                 \
    static long call_##name(void *function) \
    {                                       \
        __typeof__(name) *f = function;     \
        return call;                        \
    }
#include "wrappers_table.h"
#undef UNTIMED

#define UNTIMED(name, call) {#name, call_##name},
static const struct row {
    const char *name;
    long (*call)(void *function);
} rows[] = {
#include "wrappers_table.h"
};

static void *find(const char *name)
{
    static const char *const first_versions[] = {"GLIBC_2.2.5", "GLIBC_2.17"};
    void *function = dlsym(RTLD_DEFAULT, name);
    for (size_t i = 0; !function && i < sizeof first_versions / sizeof *first_versions; i++)
        function = dlvsym(RTLD_DEFAULT, name, first_versions[i]);
    CHECK(function);
    return function;
}

struct outcome {
    bool returned;
    long result;
    int error;
    unsigned char out[sizeof out], file[16];
};

static void call_and_exit(const struct row *row, void *function, struct outcome *outcome)
{
    prepare_arguments();
    errno = UNTOUCHED;
    outcome->result = row->call(function);
    outcome->error = errno == UNTOUCHED ? 0 : errno ? errno : -1;
    outcome->returned = true;
    memcpy(outcome->out, &out, sizeof out);
    syscall(SYS_pread64, file, outcome->file, sizeof outcome->file, 0);
    _exit(0);
}

static void print_bytes(const char *name, const unsigned char *bytes, size_t size)
{
    printf(", \"%s\": \"", name);
    for (size_t i = 0; i < size; i++)
        printf("%02x", bytes[i]);
    putchar('"');
}

static void run_row(const struct row *row, struct outcome *outcome)
{
    Dl_info owner;
    int alive[2]; /* open until the child has ended, and any daemon that it became */
    char none = 0;
    void *function = find(row->name);
    CHECK(dladdr(function, &owner) && pipe(alive) == 0 && fflush(stdout) == 0);
    *outcome = (struct outcome){0};
    pid_t pid = fork();
    if (pid == 0)
        call_and_exit(row, function, outcome);
    CHECK(close(alive[1]) == 0 && read(alive[0], &none, 1) == 0 && close(alive[0]) == 0);
    printf("{\"function\": \"%s\", \"bad\": %d, \"library\": \"%s\", \"pid\": %d, \"status\": %d, \"returned\": %d, "
           "\"result\": %ld, \"errno\": %d",
           row->name, bad, basename(owner.dli_fname), pid, status_of(pid), outcome->returned, outcome->result,
           outcome->error);
    print_bytes("out", outcome->out, sizeof outcome->out);
    print_bytes("file", outcome->file, sizeof outcome->file);
    puts("}");
}

int main(void)
{
    struct outcome *outcome = mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(outcome != MAP_FAILED && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    join(start(do_nothing, NULL)); /* a first thread starts the tracer */
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        bad = false;
        run_row(row, outcome);
        bad = true;
        run_row(row, outcome);
    }
    return 0;
}
