/* The descriptor table is the host's alone. Each case ends with a fork, whose event shows that tracing went on. */
#include "check.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define FILES 60

static void check_files_untouched(void)
{
    struct stat status;
    for (int fd = 3; fd < FILES; fd++)
        CHECK(fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0);
}

static void work_and_fork(void (*verify)(void))
{
    for (int i = 0; i < 200; i++)
        join(start(do_nothing, NULL));
    usleep(150000);
    pid_t child = fork();
    usleep(50000);
    verify();
    if (!child)
        exit(0);
    CHECK(status_of(child) == 0);
    verify();
}

static void check_none_open(void)
{
    for (int fd = 3; fd < 1024; fd++)
        CHECK(fcntl(fd, F_GETFD) == -1);
}

static void adds_none(void)
{
    work_and_fork(check_none_open);
}

static void after_close_range(void)
{
    closefrom(3);
    for (int fd = 3; fd < FILES; fd++)
        CHECK(memfd_create("own", 0) == fd);
    work_and_fork(check_files_untouched);
}

static void after_dup2(void)
{
    CHECK(memfd_create("own", 0) == 3);
    for (int fd = 4; fd < FILES; fd++)
        CHECK(dup2(3, fd) == fd);
    work_and_fork(check_files_untouched);
}

static void with_full_table(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FILES, FILES}) == 0);
    for (int fd = 3; fd < FILES; fd++)
        CHECK(memfd_create("own", 0) == fd);
    CHECK(open("/dev/null", O_RDONLY) == -1 && errno == EMFILE);
    work_and_fork(check_files_untouched);
}

/* The tracer of a child starts with a view of its table, and must not hold its pipes open. */
static void closes_pipes(void)
{
    int out[2];
    int back[2];
    char byte;
    CHECK(pipe(out) == 0 && pipe(back) == 0);
    pid_t child = fork();
    if (!child) {
        close(out[1]), close(back[1]);
        _exit((int)read(out[0], &byte, 1));
    }
    close(back[1]);
    CHECK(read(back[0], &byte, 1) == 0);
    close(out[1]);
    CHECK(status_of(child) == 0);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"none_added", adds_none}, {"close_range", after_close_range},
        {"dup2", after_dup2},      {"full_table", with_full_table},
        {"pipes", closes_pipes},   {NULL, NULL},
    };
    CHECK(argc == 2);
    return run_case(cases, argv[1]);
}
