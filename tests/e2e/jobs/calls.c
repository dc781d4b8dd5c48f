/* Wrapped calls behave as libc's own: errno, interruption, cancellation, signal handlers. */
#include "check.h"

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>

#define FAILS(call, error) (errno = 0, CHECK((call) == -1 && errno == (error)))
#define KEEPS_ERRNO(call) (errno = EDOM, CHECK((call) >= 0 && errno == EDOM))

static int ends[2];
static char byte;
static volatile sig_atomic_t handled;
static sigjmp_buf escape;

static void keeps_errno(void)
{
    char *volatile nowhere = (char *)8;
    struct stat status;
    for (int i = 0; i < 10; i++) { /* the first calls are written as events, the later ones summed */
        FAILS(read(999, &byte, 1), EBADF);
        FAILS(open("/no/such/file", O_RDONLY), ENOENT);
        FAILS(open(nowhere, O_RDONLY), EFAULT);
        FAILS(stat(nowhere, &status), EFAULT);
        FAILS(write(ends[1], nowhere, 1), EFAULT);
        FAILS(recvmsg(ends[0], &(struct msghdr){0}, 0), ENOTSOCK);
        FAILS(waitpid(-1, NULL, 0), ECHILD);
        KEEPS_ERRNO(write(ends[1], "x", 1));
        KEEPS_ERRNO(poll((struct pollfd[]){{ends[0], POLLIN, 0}, {999, POLLIN, 0}}, 2, 0));
        KEEPS_ERRNO(read(ends[0], &byte, 1));
        KEEPS_ERRNO(close(open("/dev/null", O_RDONLY)));
        KEEPS_ERRNO(usleep(2000));
    }
    errno = EDOM;
    pid_t child = fork();
    CHECK(errno == EDOM);
    if (!child)
        _exit(0);
    CHECK(status_of(child) == 0);
}

static void every(long microseconds, void (*handler)(int), int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void count(int number)
{
    handled += number != 0;
}

static void is_interrupted(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    every(5000, count, 0);
    FAILS(read(ends[0], &byte, 1), EINTR);
    FAILS(poll(NULL, 0, -1), EINTR);
    FAILS(select(0, NULL, NULL, NULL, NULL), EINTR);
    FAILS(sem_wait(&never), EINTR);
    FAILS(nanosleep(&(struct timespec){100, 0}, NULL), EINTR);
    CHECK(sleep(100) > 0);
    every(0, count, 0);
}

/* The sampler's own signal must never show. */
static void is_not_interrupted(void)
{
    for (int i = 0; i < 400; i++) {
        for (volatile int spin = 0; spin < 300000; spin++)
            ;
        CHECK(usleep(100) == 0 && poll(NULL, 0, i % 8 == 0) == 0);
    }
}

/* A signal for the process must wait for a thread of the host's, not go to the tracer's. */
static void keeps_blocked_signals(void)
{
    sigset_t set;
    int number = 0;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGTERM);
    usleep(50000);
    CHECK(sigwait(&set, &number) == 0 && number == SIGTERM);
}

static void clean_up(void *unused)
{
    handled += !unused;
}

static void *block(void *which)
{
    pthread_cleanup_push(clean_up, NULL);
    CHECK((which ? poll(NULL, 0, -1) : read(ends[0], &byte, 1)) == 42);
    pthread_cleanup_pop(0);
    return NULL;
}

static void is_cancelled(void)
{
    for (int i = 0; i < 40; i++) {
        pthread_t thread = start(block, i % 2 ? &byte : NULL);
        usleep(i * 100);
        pthread_cancel(thread);
        CHECK(join(thread) == PTHREAD_CANCELED && handled == i + 1);
    }
}

static void make_calls(int number)
{
    int saved = errno;
    char got = 0;
    CHECK(write(ends[1], "s", 1) == 1 && read(ends[0], &got, 1) == 1 && close(open("/dev/null", O_RDONLY)) == 0);
    count(number);
    errno = saved;
}

static void in_handlers(void)
{
    static char stack[16384];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
        handled = 0;
        every(200, make_calls, SA_RESTART | flags);
        while (handled < 500) {
            free(malloc(5000));
            CHECK(write(ends[1], "m", 1) == 1 && read(ends[0], &byte, 1) == 1);
        }
    }
    every(0, count, 0);
}

static void jump(int number)
{
    siglongjmp(escape, number);
}

static void left_by_longjmp(void)
{
    if (!sigsetjmp(escape, 1)) {
        every(20000, jump, 0);
        CHECK(read(ends[0], &byte, 1) == 42);
    }
    every(0, count, 0);
    CHECK(access("/after-the-jump", F_OK) == -1);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"errno", keeps_errno},           {"eintr", is_interrupted},
        {"no_eintr", is_not_interrupted}, {"blocked_signal", keeps_blocked_signals},
        {"cancellation", is_cancelled},   {"handlers", in_handlers},
        {"longjmp", left_by_longjmp},     {NULL, NULL},
    };
    CHECK(argc == 2 && pipe(ends) == 0);
    return run_case(cases, argv[1]);
}
