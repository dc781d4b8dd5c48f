#include "record/task.h"

#include "base/problem.h"
#include "record/tree.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_US 2000

void task_die_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

pid_t task_fork_follower(void)
{
    fflush(NULL);
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    task_die_with_parent();
    if (getppid() != parent)
        _exit(1);
    return 0;
}

bool task_has_ended(pid_t child, int64_t patience_us)
{
    int64_t deadline = g_get_monotonic_time() + patience_us;
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (g_get_monotonic_time() >= deadline)
            return false;
        g_usleep(POLL_US);
    }
    return true;
}

char task_state(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *line = NULL;
    const char *fields = g_file_get_contents(path, &line, NULL, NULL) ? strrchr(line, ')') : NULL;
    return fields && fields[1] ? fields[2] : (char)'X';
}

void task_close_descriptors(int keep)
{
    g_auto(GStrv) names = tree_list(AT_FDCWD, "/proc/self/fd");
    for (char **name = names; *name; name++) {
        int fd = (int)strtol(*name, NULL, 10);
        if (fd > STDERR_FILENO && fd != keep)
            close(fd);
    }
}

bool task_run(bool (*step)(const void *), const void *argument, int limit_ms, const char *what)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return problem_set("no descriptor left while %s: %m", what);
    pid_t child = fork();
    if (child == 0) {
        task_die_with_parent();
        const char *answer = step(argument) ? "" : problem_text();
        _exit(write(ends[1], answer, strlen(answer) + 1) < 0);
    }
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return problem_set("cannot fork while %s: %m. Check `ulimit -u`.", what);
    }
    char answer[PIPE_BUF] = "";
    bool in_time = poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, limit_ms) > 0;
    bool answered = in_time && read(ends[0], answer, sizeof answer - 1) > 0;
    close(ends[0]);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    if (!answered)
        return problem_set("%s while %s", in_time ? "crashed" : "timed out", what);
    return !*answer || problem_set("%s", answer);
}
