/* Forks, execs, libraries and the ends of threads. */
#include "check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>

static atomic_bool finished;

static void by_vfork(void)
{
    for (volatile int i = 0; i < 20; i++) {
        pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        if (!child) {
            execl(i % 2 ? "/bin/true" : "/no/such/program", "true", (char *)NULL);
            _exit(7);
        }
        CHECK(status_of(child) == (i % 2 ? 0 : 7));
    }
    pid_t child = 0;
    CHECK(posix_spawn(&child, "/bin/false", NULL, NULL, (char *[]){"false", NULL}, environ) == 0);
    CHECK(status_of(child) == 1);
}

static void by_exec(void)
{
    CHECK(execl("/no/such/program", "x", (char *)NULL) == -1 && errno == ENOENT);
    for (int way = 0; way < 4; way++) {
        pid_t child = fork();
        if (!child && way == 0)
            execl("/bin/sh", "sh", "-c", "exit $0", "10", (char *)NULL);
        if (!child && way == 1)
            execlp("sh", "sh", "-c", "exit 11", (char *)NULL);
        if (!child && way == 2)
            execle("/bin/sh", "sh", "-c", "exit $N", (char *)NULL, (char *[]){"N=12", NULL});
        if (!child)
            execvp("sh", (char *[]){"sh", "-c", "exit 13", NULL});
        CHECK(status_of(child) == 10 + way);
    }
}

static void *load_libraries(void *unused)
{
    while (!finished) {
        void *library = dlopen("libresolv.so.2", RTLD_NOW);
        CHECK(library && dlclose(library) == 0);
    }
    return unused;
}

static void with_dlopen(void)
{
    CHECK(dlerror() == NULL);
    pthread_t loader = start(load_libraries, NULL);
    for (int i = 0; i < 200; i++) {
        join(start(do_nothing, NULL));
        usleep(1000);
    }
    finished = 1;
    join(loader);
    CHECK(!dlopen("/no/such/library.so", RTLD_NOW));
    join(start(do_nothing, NULL));
    const char *error = dlerror();
    CHECK(error && strstr(error, "/no/such/library.so"));
}

static void *make_calls(void *unused)
{
    char byte;
    while (!finished) {
        int fd = open("/dev/zero", O_RDONLY);
        CHECK(read(fd, &byte, 1) == 1 && poll(NULL, 0, 1) == 0 && close(fd) == 0);
        join(start(do_nothing, NULL));
    }
    return unused;
}

static void *fork_often(void *unused)
{
    for (int i = 0; i < 50; i++) {
        pid_t child = fork();
        if (!child)
            _exit(access("/in-the-child", F_OK) == -1 ? 3 : 1);
        CHECK(status_of(child) == 3);
    }
    return unused;
}

static void among_busy_threads(void)
{
    pthread_t busy[] = {start(make_calls, NULL), start(make_calls, NULL)};
    pthread_t forker = start(fork_often, NULL);
    fork_often(NULL);
    join(forker);
    finished = 1;
    join(busy[0]), join(busy[1]);
}

static void by_forkpty(void)
{
    int terminal = -1;
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    if (!child)
        _exit(access("/in-the-child", F_OK) == -1 ? 3 : 1);
    CHECK(status_of(child) == 3);
}

static void *print_later(void *unused)
{
    usleep(50000);
    printf("the last thread\n"); /* buffered, so only exit() writes it */
    return unused;
}

static void *fork_and_return(void *unused)
{
    pid_t child = fork();
    if (child)
        CHECK(status_of(child) == 0);
    return unused;
}

static void last_thread_ends(void)
{
    join(start(fork_and_return, NULL));
    pid_t child = fork();
    if (!child) {
        start(print_later, NULL);
        pthread_exit(NULL);
    }
    CHECK(status_of(child) == 0);
}

static void restarts(void)
{
    for (int i = 0; i < 1000; i++) {
        pid_t child = fork();
        if (!child)
            _exit(access("/in-the-child", F_OK) == -1 ? 3 : 1);
        CHECK(status_of(child) == 3);
    }
}

/* Each child keeps its tracer writing: a new thread is several events and a stack. */
static void killed_while_writing(void)
{
    for (int i = 0; i < 60; i++) {
        pid_t child = fork();
        while (!child && !finished)
            join(start(do_nothing, NULL));
        usleep(2000 + i * 300);
        CHECK(child > 0 && kill(child, SIGKILL) == 0 && status_of(child) == -SIGKILL);
    }
}

static void *wait_for_end(void *barrier)
{
    pthread_barrier_wait(barrier);
    return NULL;
}

static void too_many_threads(void)
{
    static pthread_t threads[2100];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2101);
    for (int i = 0; i < 2100; i++)
        threads[i] = start(wait_for_end, &barrier);
    wait_for_end(&barrier);
    for (int i = 0; i < 2100; i++)
        join(threads[i]);
}

/* This callback runs under a lock of the dynamic linker's, which the tracer needs to describe a new thread. */
static int fork_under_lock(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)library, (void)size, (void)unused;
    join(start(do_nothing, NULL));
    sleep(1);
    pid_t child = fork();
    if (!child)
        _exit(3);
    CHECK(status_of(child) == 3);
    return 1;
}

static void with_held_tracer(void)
{
    usleep(300000);
    dl_iterate_phdr(fork_under_lock, NULL);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"vfork", by_vfork},
        {"exec", by_exec},
        {"dlopen", with_dlopen},
        {"busy_fork", among_busy_threads},
        {"forkpty", by_forkpty},
        {"last_thread", last_thread_ends},
        {"restarts", restarts},
        {"killed", killed_while_writing},
        {"many_threads", too_many_threads},
        {"held_tracer", with_held_tracer},
        {NULL, NULL},
    };
    CHECK(argc == 2);
    return run_case(cases, argv[1]);
}
