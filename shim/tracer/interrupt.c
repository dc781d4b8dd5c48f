/* Only a running thread can say where it is, so a timer on its CPU clock asks one that runs no Python.
 *
 * SIGURG is ignored by default, so a stray one is harmless, and it is used only while the program has no handler for
 * it. Since Linux 5.16 such a timer is delivered on the return to user mode, so it cannot make a call fail with EINTR.
 */
#include "tracer/sample.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <ucontext.h>

#define MAX_INTERRUPTERS 256

struct st_interrupter {
    int timer;
    pid_t owner; /* the process: timers do not cross a fork */
    _Atomic bool wanted, taken;
    uint64_t stack;
    struct st_snapshot *snapshot;
};

static struct st_interrupter interrupters[MAX_INTERRUPTERS];

static void on_interrupt(int number, siginfo_t *info, void *context)
{
    const mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
    (void)number;
    if (info->si_code != SI_TIMER || (unsigned)info->si_value.sival_int >= MAX_INTERRUPTERS)
        return;
    struct st_interrupter *interrupter = &interrupters[info->si_value.sival_int];
    if (!atomic_exchange(&interrupter->wanted, false))
        return;
    struct st_snapshot *snapshot = interrupter->snapshot;
    int saved = errno;
#if defined(__x86_64__)
    snapshot->pc = (uintptr_t)registers->gregs[REG_RIP];
    snapshot->sp = (uintptr_t)registers->gregs[REG_RSP];
    snapshot->fp = (uintptr_t)registers->gregs[REG_RBP];
#elif defined(__aarch64__)
    snapshot->pc = registers->pc;
    snapshot->sp = registers->sp;
    snapshot->fp = registers->regs[29];
    snapshot->lr = registers->regs[30];
#else
    (void)registers;
#endif
    snapshot->size = st_peek(shim->pid, snapshot->bytes, snapshot->sp, sizeof snapshot->bytes);
    interrupter->taken = true;
    errno = saved;
}

static bool kernel_is_safe(void)
{
    static int answer = -1;
    struct utsname system;
    if (answer < 0 && uname(&system) == 0) {
        char *rest = NULL;
        long major = strtol(system.release, &rest, 10);
        answer = major > 5 || (major == 5 && strtol(rest + 1, NULL, 10) >= 16);
    }
    return answer == 1;
}

static bool signal_is_ours(void)
{
    struct sigaction current;
    struct sigaction ours = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    if (!kernel_is_safe() || sigaction(SIGURG, NULL, &current) != 0)
        return false;
    if (current.sa_handler == SIG_DFL)
        return sigaction(SIGURG, &ours, NULL) == 0;
    return current.sa_sigaction == on_interrupt;
}

static struct st_interrupter *create(pid_t tid)
{
    for (int i = 0; i < MAX_INTERRUPTERS; i++) {
        struct st_interrupter *interrupter = &interrupters[i];
        if (interrupter->owner == shim->pid)
            continue;
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG, .sigev_value.sival_int = i};
        event._sigev_un._tid = tid;
        if (!interrupter->snapshot)
            interrupter->snapshot = calloc(1, sizeof *interrupter->snapshot);
        if (!interrupter->snapshot || syscall(SYS_timer_create, st_cpu_clock_of(tid), &event, &interrupter->timer) != 0)
            return NULL;
        interrupter->owner = shim->pid;
        interrupter->stack = 0;
        interrupter->wanted = interrupter->taken = false;
        return interrupter;
    }
    return NULL;
}

/* Returns where the thread was when it last answered, and asks again. */
uint64_t st_interrupt_stack(struct st_watch *watch, uint64_t period, uint64_t parent)
{
    if (!signal_is_ours())
        return parent;
    if (!watch->interrupter)
        watch->interrupter = create(watch->tid);
    struct st_interrupter *interrupter = watch->interrupter;
    if (!interrupter)
        return parent;
    if (atomic_exchange(&interrupter->taken, false))
        interrupter->stack = st_intern_native(parent, interrupter->snapshot);
    if (!atomic_exchange(&interrupter->wanted, true)) {
        struct itimerspec once = {.it_value.tv_nsec = (long)(period / 4)};
        syscall(SYS_timer_settime, interrupter->timer, 0, &once, NULL);
    }
    return interrupter->stack ? interrupter->stack : parent;
}

void st_interrupt_release(struct st_watch *watch)
{
    if (!watch->interrupter)
        return;
    syscall(SYS_timer_delete, watch->interrupter->timer);
    watch->interrupter->owner = 0;
}
