/* The ways in which a process ends or replaces itself. Each writes what is queued, then keeps the tracer out of
 * tracepoints: a thread that dies inside one wedges the buffer that all processes share. */
#include "preload/core/host.h"
#include "preload/core/real.h"
#include "preload/core/span.h"

#include <signal.h>
#include <stdarg.h>

static void finish(const char *how, int status)
{
    if (!st_self || getpid() != st_shim.pid)
        return;
    st_span_finish();
    st_tracer_before_exit();
    st_tracer_park(how, status);
}

__attribute__((destructor)) static void on_exit_handlers_done(void)
{
    finish("exit", 0);
}

#define WRAP_EXIT(name)                 \
    ST_DEFINE(void, name, (int status)) \
    {                                   \
        finish("_exit", status);        \
        ST_REAL(name)(status);          \
    }
WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)
WRAP_EXIT(quick_exit)

#define WRAP_EXEC(name, parameters, arguments) \
    ST_DEFINE(int, name, parameters)           \
    {                                          \
        st_tracer_park("exec", 0);             \
        int result = ST_REAL(name) arguments;  \
        st_tracer_resume();                    \
        return result;                         \
    }
WRAP_EXEC(execve, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp))
WRAP_EXEC(execvpe, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp))
WRAP_EXEC(fexecve, (int fd, char *const argv[], char *const envp[]), (fd, argv, envp))
WRAP_EXEC(execv, (const char *path, char *const argv[]), (path, argv))
WRAP_EXEC(execvp, (const char *path, char *const argv[]), (path, argv))

static size_t count_arguments(const char *first, va_list rest)
{
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(rest, const char *))
        count++;
    return count;
}

#define WRAP_EXEC_LIST(name, call)                             \
    ST_DEFINE(int, name, (const char *path, char *first, ...)) \
    {                                                          \
        va_list rest;                                          \
        va_start(rest, first);                                 \
        size_t count = count_arguments(first, rest);           \
        va_end(rest);                                          \
        char *argv[count];                                     \
        va_start(rest, first);                                 \
        for (size_t i = 0; i < count; i++)                     \
            argv[i] = i ? va_arg(rest, char *) : first;        \
        int result = call;                                     \
        va_end(rest);                                          \
        return result;                                         \
    }
WRAP_EXEC_LIST(execl, st_wrap_execv(path, argv))
WRAP_EXEC_LIST(execlp, st_wrap_execvp(path, argv))
WRAP_EXEC_LIST(execle, st_wrap_execve(path, argv, va_arg(rest, char **)))

/* Crash handlers, PyTorch's among them, end by raising the signal again with its default action. */
static void before_own_signal(int number)
{
    static const int fatal[] = {SIGKILL, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM, SIGINT};
    for (size_t i = 0; st_self && i < ST_COUNT(fatal); i++) {
        if (number != fatal[i])
            continue;
        if (number == SIGBUS)
            st_tracer_measure(ST_USAGE_SHM);
        st_tracer_flush();
    }
}

ST_DEFINE(int, raise, (int number))
{
    before_own_signal(number);
    return ST_REAL(raise)(number);
}

ST_DEFINE(int, kill, (pid_t pid, int number))
{
    if (pid == st_shim.pid)
        before_own_signal(number);
    return ST_REAL(kill)(pid, number);
}

ST_DEFINE(void, abort, (void))
{
    before_own_signal(SIGABRT);
    ST_REAL(abort)();
}
