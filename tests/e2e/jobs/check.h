/* What the test programs share. Each runs the case that its first argument names, and prints "ok" if all held. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check((condition) != 0, #condition, __LINE__)

struct test_case {
    const char *name;
    void (*run)(void);
};

static inline void check(int holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s (errno %d)\n", line, text, errno);
    _exit(1);
}

static inline pthread_t start(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline void *do_nothing(void *argument)
{
    return argument;
}

static inline int status_of(pid_t child)
{
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static inline int run_case(const struct test_case *cases, const char *name)
{
    join(start(do_nothing, NULL)); /* a first thread starts the tracer */
    while (cases->name && strcmp(cases->name, name) != 0)
        cases++;
    CHECK(cases->name);
    cases->run();
    puts("ok");
    return 0;
}

#endif
