#include "cli/job.h"

#include "base/problem.h"
#include "record/task.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANNOT_EXECUTE 126
#define NOT_FOUND 127
#define WITNESS_PATIENCE_NS 20000000 /* Slurm signals the processes of a job one after another */
#define WITNESS_LIMIT_MS 1000

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGURG};

static const struct {
    int number;
    sighandler_t disposition;
} own_dispositions[JOB_OWN_DISPOSITIONS] = {{SIGCHLD, SIG_DFL}, {SIGPIPE, SIG_IGN}, {SIGXFSZ, SIG_IGN}};

int job_check(const char *program)
{
    g_autofree char *found = g_find_program_in_path(program);
    if (found)
        return 0;
    bool exists = access(program, F_OK) == 0;
    if (exists && g_str_has_suffix(program, ".py"))
        problem_set("cannot run %s by itself. Name its interpreter: stalltrace run -- python %s", program, program);
    else
        problem_set("%s: %s", program, exists && strchr(program, '/') ? "not an executable file" : "command not found");
    return exists && strchr(program, '/') ? CANNOT_EXECUTE : NOT_FOUND;
}

/* A signal to the whole process group reaches the command by itself, and must not be passed on a second time. Nothing
 * in a signal says how it was sent, so an idle process in the group answers whether it got the signal too. */
static _Noreturn void be_witness(int link)
{
    task_die_with_parent();
    prctl(PR_SET_NAME, "signal-witness");
    task_close_descriptors(link);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != link)
            close(fd);
    for (int number; recv(link, &number, sizeof number, 0) == sizeof number;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        bool seen = sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = WITNESS_PATIENCE_NS}) == number;
        send(link, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void start_witness(struct job *job)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    job->witness = fork();
    if (job->witness == 0)
        be_witness(ends[1]);
    close(ends[1]);
    job->witness_link = ends[0];
}

static void end_witness(const struct job *job)
{
    if (job->witness <= 0)
        return;
    kill(job->witness, SIGKILL);
    waitpid(job->witness, NULL, 0);
    close(job->witness_link);
}

static bool reached_job(const struct job *job, int number)
{
    bool seen = false;
    if (job->witness > 0 && send(job->witness_link, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
        poll(&(struct pollfd){.fd = job->witness_link, .events = POLLIN}, 1, WITNESS_LIMIT_MS) > 0)
        recv(job->witness_link, &seen, sizeof seen, 0);
    return seen && getpgid(job->pid) == getpgrp();
}

/* A closed stderr would otherwise become the link to the keeper. The command finds it closed again. */
static void fill_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

void job_prepare(struct job *job)
{
    *job = (struct job){0};
    sigprocmask(SIG_BLOCK, NULL, &job->old_mask);
    for (size_t i = 0; i < JOB_OWN_DISPOSITIONS; i++)
        job->old_dispositions[i] = signal(own_dispositions[i].number, own_dispositions[i].disposition);
    fill_standard_descriptors();
}

void job_become(const struct job *job, char **command)
{
    for (size_t i = 0; i < JOB_OWN_DISPOSITIONS; i++)
        signal(own_dispositions[i].number, job->old_dispositions[i]);
    sigprocmask(SIG_SETMASK, &job->old_mask, NULL);
    execvp(command[0], command);
    int status = errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
    problem_set("cannot run %s: %m", command[0]);
    _exit(problem_print(status));
}

bool job_start(struct job *job, char **command, const struct recorder *recorder)
{
    sigemptyset(&job->awaited);
    sigaddset(&job->awaited, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(forwarded); i++)
        sigaddset(&job->awaited, forwarded[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&job->awaited, number);
    sigprocmask(SIG_BLOCK, &job->awaited, NULL);

    job->pid = fork();
    if (job->pid == 0) {
        recorder_export(recorder);
        job_become(job, command);
    }
    if (job->pid < 0)
        return problem_set("cannot start %s: %m", command[0]);
    start_witness(job);
    return true;
}

bool job_wait(struct job *job, int64_t deadline)
{
    while (waitpid(job->pid, &job->status, WNOHANG) == 0) {
        int64_t left_us = MIN(deadline - g_get_monotonic_time(), G_TIME_SPAN_HOUR);
        if (left_us <= 0)
            return false;
        struct timespec left = {left_us / G_USEC_PER_SEC, left_us % G_USEC_PER_SEC * 1000};
        int number = sigtimedwait(&job->awaited, NULL, &left);
        if (number > 0 && number != SIGCHLD && !reached_job(job, number))
            kill(job->pid, number);
    }
    /* What is pending was meant for the command, like the Ctrl-C that ended it. */
    while (sigtimedwait(&job->awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    end_witness(job);
    return true;
}

static bool would_end(const struct job *job, int number)
{
    struct sigaction action;
    return number != SIGCHLD && number != SIGWINCH && number != SIGURG && !sigismember(&job->old_mask, number) &&
           sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

bool job_asked_to_end(struct job *job, int patience_ms)
{
    struct timespec patience = {patience_ms / 1000, patience_ms % 1000 * 1000000L};
    for (int number; (number = sigtimedwait(&job->awaited, NULL, &patience)) > 0; patience = (struct timespec){0})
        job->asked_to_end |= would_end(job, number);
    return job->asked_to_end;
}

int job_imitate(const struct job *job)
{
    if (WIFEXITED(job->status))
        return WEXITSTATUS(job->status);
    int number = WTERMSIG(job->status);
    prctl(PR_SET_DUMPABLE, 0); /* the command's core file is the one that matters */
    signal(number, SIG_DFL);
    raise(number);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, number);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    return 128 + number;
}
