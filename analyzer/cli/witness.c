#include "cli/witness.h"

#include "record/task.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_NS 20000000 /* Slurm signals the processes of a job one after another */
#define ANSWER_LIMIT_MS 1000
#define LOOK_EVERY_MS 200
#define BOTH_STOP 0 /* in place of a signal: `run` is about to follow the command */

enum stop { NOT_STOPPED, STOP_PASSED_ON, BOTH_STOPPED };

struct answer {
    int signal;
    bool got;
};

static bool is_stopped(pid_t pid)
{
    return task_state(pid) == 'T';
}

/* Whoever stops `run` stops the command. Whoever then continues or kills the command alone frees `run` too. */
static enum stop follow_stop(enum stop stop, pid_t run, pid_t command)
{
    if (!is_stopped(run))
        return NOT_STOPPED;
    if (is_stopped(command))
        return BOTH_STOPPED;
    if (stop == BOTH_STOPPED || task_state(command) == 'Z') {
        kill(run, SIGCONT);
        return NOT_STOPPED;
    }
    kill(command, SIGSTOP);
    if (!is_stopped(run)) /* it was continued meanwhile, and may have passed that on already */
        kill(command, SIGCONT);
    return STOP_PASSED_ON;
}

static bool answer(int link, enum stop *stop)
{
    struct answer answer;
    sigset_t one;
    if (recv(link, &answer.signal, sizeof answer.signal, 0) != sizeof answer.signal)
        return false;
    *stop = answer.signal == BOTH_STOP ? BOTH_STOPPED : NOT_STOPPED;
    sigemptyset(&one);
    answer.got = answer.signal != BOTH_STOP && sigaddset(&one, answer.signal) == 0 &&
                 sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = PATIENCE_NS}) == answer.signal;
    send(link, &answer, sizeof answer, MSG_NOSIGNAL);
    return true;
}

/* The link closes only if `run` is killed. The kernel then kills the command, unless that has changed its user since.
 */
static _Noreturn void be_witness(int link, pid_t run, pid_t command)
{
    prctl(PR_SET_NAME, "signal-witness");
    task_close_descriptors(link);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    enum stop stop = NOT_STOPPED;
    for (bool linked = true; linked;) {
        bool is_asked = poll(&(struct pollfd){.fd = link, .events = POLLIN}, 1, LOOK_EVERY_MS) > 0;
        linked = !is_asked || answer(link, &stop);
        stop = is_asked ? stop : follow_stop(stop, run, command);
    }
    kill(command, SIGKILL);
    _exit(0);
}

struct witness witness_start(pid_t command)
{
    int ends[2];
    pid_t run = getpid();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){0};
    struct witness witness = {fork(), ends[0]};
    if (witness.pid == 0)
        be_witness(ends[1], run, command);
    close(ends[1]);
    return witness;
}

static bool ask(const struct witness *witness, int signal)
{
    struct answer answer = {0};
    while (recv(witness->link, &answer, sizeof answer, MSG_DONTWAIT) > 0) /* those that came too late */
        continue;
    return send(witness->link, &signal, sizeof signal, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 &&
           poll(&(struct pollfd){.fd = witness->link, .events = POLLIN}, 1, ANSWER_LIMIT_MS) > 0 &&
           recv(witness->link, &answer, sizeof answer, 0) == sizeof answer && answer.signal == signal && answer.got;
}

bool witness_got(const struct witness *witness, int signal)
{
    if (witness->pid <= 0)
        return false;
    if (!is_stopped(witness->pid))
        return ask(witness, signal);
    /* The whole group was stopped, and only `run` continued. */
    kill(witness->pid, SIGCONT);
    ask(witness, SIGCONT);
    return signal != SIGCONT && ask(witness, signal);
}

void witness_expect_stop(const struct witness *witness)
{
    if (witness->pid > 0 && !is_stopped(witness->pid))
        ask(witness, BOTH_STOP);
}

void witness_end(struct witness *witness)
{
    if (witness->pid <= 0)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    close(witness->link);
    witness->pid = 0;
}
