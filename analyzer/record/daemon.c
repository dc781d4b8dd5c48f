#include "record/daemon.h"

#include "base/problem.h"
#include "record/chunks.h"
#include "record/identity.h"
#include "record/layout.h"
#include "record/task.h"
#include "record/tree.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUN_FOLDER ".lttng"
#define CLIENT_SOCKET RUN_FOLDER "/client-lttng-sessiond"
#define LOG_FILE "daemon.log"
#define READY_LIMIT_MS 20000
#define EXIT_LIMIT_MS 3000
#define POLL_US 2000

/* The daemon's other child, which acts for its users, has a name of its own. */
static pid_t find_consumer(pid_t daemon)
{
    g_autofree char *wanted = g_strdup_printf("* (lttng-consumerd) ? %d *", daemon);
    g_auto(GStrv) names = tree_list(AT_FDCWD, "/proc");
    for (guint i = g_strv_length(names); i-- > 0;) {
        pid_t pid = (pid_t)strtol(names[i], NULL, 10);
        g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
        g_autofree char *line = NULL;
        if (pid > 0 && getpgid(pid) == daemon && g_file_get_contents(path, &line, NULL, NULL) &&
            g_pattern_match_simple(wanted, line))
            return pid;
    }
    return 0;
}

enum daemon_health daemon_health(const struct daemon *daemon)
{
    char own = task_state(daemon->pid);
    char consumer = daemon->consumer ? task_state(daemon->consumer) : (char)'S';
    if (strchr("XZ", own))
        return DAEMON_DEAD;
    if (strchr("XZ", consumer))
        return DAEMON_CONSUMER_DEAD;
    return own == 'T' || consumer == 'T' ? DAEMON_STOPPED : DAEMON_WELL;
}

bool daemon_is_reachable(const struct home *home)
{
    return faccessat(home->fd, ST_APPS_SOCKET, F_OK, 0) == 0 && faccessat(home->fd, CLIENT_SOCKET, F_OK, 0) == 0;
}

/* The archive may lie where the daemon's user cannot reach it by name, so it is reached through a descriptor. */
static const char *use_bundle(void)
{
    g_autofree char *folder = g_strdup_printf("/proc/self/fd/%d", open(layout_bundle(), O_PATH));
    g_autofree char *consumer = g_strconcat(folder, "/lttng-consumerd", NULL);
    setenv("LD_LIBRARY_PATH", folder, 1);
    setenv("LTTNG_CONSUMERD64_BIN", consumer, 1);
    setenv("LTTNG_CONSUMERD64_LIBDIR", folder, 1);
    setenv("LTTNG_SESSION_CONFIG_XSD_PATH", folder, 1);
    return g_strconcat(folder, "/lttng-sessiond", NULL);
}

/* A scheduler sends these to every process of a job, and the job's last moments are worth recording.
 * SIGUSR1 cannot be kept from the consumer: liburcu unblocks it. */
static void block_job_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR2};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&blocked, numbers[i]);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static void become_daemon(const char *program, const struct home *home, int recording)
{
    setpgid(0, 0);
    int log = openat(home->fd, LOG_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    if (dup2(log, STDERR_FILENO) < 0 || fchdir(recording) != 0)
        return;
    task_close_descriptors(-1);
    g_autofree char *library_path = g_strdup(getenv("LD_LIBRARY_PATH"));
    clearenv();
    setenv("LTTNG_HOME", home->path, 1);
    if (layout_bundle())
        program = use_bundle();
    else if (library_path)
        setenv("LD_LIBRARY_PATH", library_path, 1);
    if (!identity_assume()) {
        fputs(problem_text(), stderr);
        return;
    }
    task_die_with_parent();
    block_job_signals();
    execl(program, "lttng-sessiond", "--no-kernel", "--event-notifier-error-buffer-size-userspace=1", (char *)NULL);
    fprintf(stderr, "cannot run %s: %m\n", program);
}

static bool accepts_programs(const struct home *home)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/" ST_APPS_SOCKET, home->path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    bool accepts = connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return accepts;
}

/* The daemon opens its socket for programs after the one for clients. */
static bool await_ready(const struct daemon *daemon, const struct home *home)
{
    gint64 deadline = g_get_monotonic_time() + READY_LIMIT_MS * G_TIME_SPAN_MILLISECOND;
    while (!accepts_programs(home)) {
        if (daemon_health(daemon) == DAEMON_DEAD)
            return problem_set("the LTTng daemon ended at once");
        if (g_get_monotonic_time() > deadline)
            return problem_set("the LTTng daemon did not get ready in %d s", READY_LIMIT_MS / 1000);
        g_usleep(POLL_US);
    }
    return true;
}

static bool launch(struct daemon *daemon, const struct home *home, int recording)
{
    const char *program = layout_daemon();
    if (!program || !buffers_check_shm())
        return false;
    pid_t pid = fork();
    if (pid == 0) {
        become_daemon(program, home, recording);
        _exit(1);
    }
    if (pid < 0)
        return problem_set("cannot start the LTTng daemon: %m");
    setpgid(pid, pid);
    daemon->pid = pid;
    return await_ready(daemon, home);
}

static void quote_log(const struct home *home)
{
    g_autofree char *path = g_build_filename(home->path, LOG_FILE, NULL);
    g_autofree char *log = NULL;
    if (g_file_get_contents(path, &log, NULL, NULL) && *log)
        problem_set("%s (the daemon said: %.*s)", problem_text(), (int)MIN(strcspn(log, "\n"), 300), log);
}

static bool make_fresh_folder(int parent, const char *name)
{
    tree_remove(parent, name);
    return identity_make_folder(parent, name);
}

bool daemon_start(struct daemon *daemon, const struct home *home, int recording)
{
    struct session *session = &daemon->session;
    *session = (struct session){.home = home->path, .recording = recording, .buffers = buffers_plan()};
    snprintf(session->output, sizeof session->output, CHUNKS_OUTPUT_PREFIX "%u", daemon->started);
    unlinkat(home->fd, LOG_FILE, 0);
    if (make_fresh_folder(home->fd, RUN_FOLDER) && make_fresh_folder(home->fd, SESSION_BUFFER_FOLDER) &&
        identity_make_folder(recording, session->output) && launch(daemon, home, recording) && session_start(session)) {
        daemon->consumer = find_consumer(daemon->pid);
        daemon->started++;
        return true;
    }
    daemon_kill(daemon);
    quote_log(home);
    tree_remove(recording, session->output);
    return false;
}

void daemon_kill(struct daemon *daemon)
{
    if (!daemon->pid)
        return;
    /* The leader has not been reaped, so the group is still ours. */
    kill(-daemon->pid, SIGKILL);
    gint64 deadline = g_get_monotonic_time() + EXIT_LIMIT_MS * G_TIME_SPAN_MILLISECOND;
    for (pid_t reaped; (reaped = waitpid(-daemon->pid, NULL, WNOHANG)) >= 0 && g_get_monotonic_time() < deadline;)
        if (reaped == 0)
            g_usleep(POLL_US);
    daemon->pid = daemon->consumer = 0;
}
