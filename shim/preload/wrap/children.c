/* Waits for child processes, and how each ended. */
#include "preload/core/call.h"

#include <sys/wait.h>

#define WAITS st_on_state(call, ST_EVENT_child_wait, ST_SUBPROCESS)

/* A worker's helper programs are not traced, and neither are their ends. */
static void ended(pid_t child, int status, int signal)
{
    if (!st_shim.is_worker)
        st_emit(ST_EVENT_child_exit, &(struct st_child_exit){.child = child, .status = status, .signal = signal});
}

static long reaped(pid_t child, const int *status)
{
    if (child == 0)
        st_tried_in_vain(ST_SUBPROCESS);
    if (child > 0 && status && WIFEXITED(*status))
        ended(child, WEXITSTATUS(*status), 0);
    else if (child > 0 && status && WIFSIGNALED(*status))
        ended(child, 0, WTERMSIG(*status));
    return child;
}

static long reaped_by_id(int result, const siginfo_t *info)
{
    if (result == 0 && info && info->si_pid > 0 && info->si_code == CLD_EXITED)
        ended(info->si_pid, info->si_status, 0);
    else if (result == 0 && info && info->si_pid > 0 && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        ended(info->si_pid, 0, info->si_status);
    return result;
}

/* clang-format off */
ST_WRAP_AFTER(pid_t, wait, (int *status), (status), WAITS, reaped(result, status))
ST_WRAP_AFTER(pid_t, waitpid, (pid_t pid, int *status, int flags), (pid, status, flags), WAITS, reaped(result, status))
ST_WRAP_AFTER(pid_t, wait4, (pid_t pid, int *status, int flags, void *usage), (pid, status, flags, usage), WAITS, reaped(result, status))
ST_WRAP_AFTER(int, waitid, (idtype_t type, id_t id, siginfo_t *info, int flags), (type, id, info, flags), WAITS, reaped_by_id(result, info))
ST_WRAP(int, system, (const char *command), (command), WAITS)
ST_WRAP(int, pclose, (void *stream), (stream), WAITS)
/* clang-format on */
