/* The life of the tracer thread, as the host's threads see it. Every wait for it has a limit. */
#include "preload/core/footprint.h"
#include "preload/core/host.h"
#include "preload/core/load.h"
#include "shared/thread_count.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>

#define LOAD_LIMIT (200 * ST_MS)
#define ATTACH_LIMIT (500 * ST_MS)
#define FLUSH_LIMIT (500 * ST_MS)
#define BUSY_LIMIT (5 * ST_SECOND) /* for a tracer that runs, but has to share its core */
#define USAGE_EVERY (60 * ST_SECOND)

/* Loading the tracing half takes about 10 ms, so a process is not recorded until it has lasted or shown a loader. A
 * thread that is WAITING has loaded nothing, and the process ends without a wait for it. */
#define SHORT_LIFE (250 * ST_MS)
#define SHORT_LIFE_OF_LAUNCHER ST_SECOND /* a program without Python or threads, which has to wait for the load */
#define TRY_EVERY ST_SECOND

enum life { ABSENT, WAITING, LOADING, RUNNING, FAILED };

bool st_starts_at_first_wait;

static _Atomic uint32_t life;
static uint64_t launched;
static clockid_t tracer_clock;
static _Atomic uint32_t stuck_at; /* the round in which the tracer last outlasted a wait, plus one */
static st_tracer_main_fn *tracer_main;
static void (*prepare_load)(void);
static bool is_command;
static ST_TLS struct st_span forking_in;

static void wait_while(_Atomic uint32_t *word, uint32_t value, uint64_t deadline)
{
    for (uint64_t now = st_now(); *word == value && now < deadline; now = st_now())
        st_futex_wait(word, value, deadline - now);
}

static void set_life(enum life value)
{
    life = value;
    st_futex_wake(&life);
}

/* Returns false if the tracer is to leave instead. A fork must not fall into the load, as it must not into a tick. */
static bool await_need(uint32_t wake)
{
    wait_while(&st_shim.wake, wake, st_shim.started + SHORT_LIFE);
    while (!st_shim.leaving) {
        st_shim.ticking = 1;
        bool may_load = !st_shim.forking && !st_shim.parked;
        if (may_load) {
            launched = st_now();
            set_life(LOADING);
        }
        st_shim.ticking = 0;
        st_futex_wake(&st_shim.ticking);
        if (may_load)
            return true;
        st_futex_wait(&life, WAITING, ST_MS);
    }
    return false;
}

static void *run_tracer(void *wake)
{
    bool forked = tracer_main != NULL;
    st_on_tracer = true;
    prctl(PR_SET_NAME, "stalltrace");
    pthread_getcpuclockid(pthread_self(), &tracer_clock);
    if ((life != WAITING || await_need((uint32_t)(uintptr_t)wake)) && st_load_own_descriptors() &&
        (forked || (tracer_main = st_load_tracer()))) {
        set_life(RUNNING);
        tracer_main(&st_shim, forked);
    }
    set_life(FAILED);
    return NULL;
}

bool st_tracer_init(void (*before_load)(void))
{
    prepare_load = before_load;
    is_command = st_shim.shared && st_shim.shared->run && st_shim.shared->run == getppid();
    return st_load_locate();
}

static uint64_t age(void)
{
    return st_now() - st_shim.started;
}

/* Returns false if there is a thread already, or can be none. */
static bool launch(enum life first)
{
    static bool is_prepared;
    uint32_t absent = ABSENT;
    void *wake = (void *)(uintptr_t)st_shim.wake;
    if (!st_self || !atomic_compare_exchange_strong(&life, &absent, first))
        return false;
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    if (!is_prepared) {
        st_footprint_prepare();
        prepare_load();
        is_prepared = true;
    }
    st_starts_at_first_wait = false;
    st_shim.starts_late = first == WAITING || age() > SHORT_LIFE;
    launched = st_now();
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    st_on_tracer = true;
    int error = pthread_create(&thread, NULL, run_tracer, wake);
    st_on_tracer = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        st_load_failed("no thread could be started (see `ulimit -u`)");
        set_life(FAILED);
    }
    return true;
}

void st_tracer_start(void)
{
    int saved = errno;
    bool loaded = tracer_main != NULL;
    /* A program with a getenv of its own, such as a shell, must not change the environment during the load. */
    if (launch(LOADING) && !loaded)
        wait_while(&life, LOADING, launched + LOAD_LIMIT);
    if (life == WAITING) { /* so that an exit right after this finds it loading, and waits */
        st_tracer_wake();
        wait_while(&life, WAITING, st_now() + LOAD_LIMIT);
    }
    errno = saved;
}

void st_tracer_start_unless_short(void)
{
    int saved = errno;
    if (life == ABSENT && (is_command || tracer_main || age() > SHORT_LIFE))
        st_tracer_start();
    else
        launch(WAITING);
    errno = saved;
}

/* A handler runs with its signal blocked, unless it was installed with SA_NODEFER. That flag outlasts SA_RESETHAND. */
static bool may_be_in_handler(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    if (pthread_sigmask(SIG_SETMASK, NULL, &blocked) != 0 || !sigisemptyset(&blocked))
        return true;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && (action.sa_flags & SA_NODEFER) && action.sa_handler != SIG_IGN)
            return true;
    }
    return false;
}

static void start_if_safe(void)
{
    int saved = errno;
    if (life == ABSENT && getpid() == st_shim.pid && !may_be_in_handler())
        st_tracer_start_unless_short();
    errno = saved;
}

void st_tracer_before_wait(void)
{
    st_starts_at_first_wait = false;
    start_if_safe();
}

/* A shell or a container launcher only waits for its children, and so stays without threads. */
void st_tracer_after_call(enum st_event_type event, uint64_t now)
{
    static uint64_t next_try;
    if (life != ABSENT || now < next_try)
        return;
    bool polls = event == ST_EVENT_poll || event == ST_EVENT_sleep;
    bool is_cheap = tracer_main || st_shim.python_version[0];
    if (is_cheap ? age() > SHORT_LIFE : polls && age() > SHORT_LIFE_OF_LAUNCHER) {
        next_try = now + TRY_EVERY;
        start_if_safe();
    }
}

void st_tracer_before_exit(void)
{
    if (st_shim.head && (is_command || tracer_main || age() > SHORT_LIFE_OF_LAUNCHER))
        start_if_safe();
}

void st_tracer_wake(void)
{
    int saved = errno;
    st_shim.wake++;
    st_futex_wake(&st_shim.wake);
    errno = saved;
}

/* A tracer that is stuck costs the host one wait, not one at each fork. */
static bool is_stuck(void)
{
    return stuck_at == st_shim.rounds + 1;
}

static bool running(void)
{
    if (life == LOADING)
        wait_while(&life, LOADING, launched + LOAD_LIMIT);
    if (life != RUNNING || is_stuck())
        return false;
    wait_while(&st_shim.attached, 0, launched + ATTACH_LIMIT);
    return true;
}

/* Returns false if the tracer is stuck: it did not run at all for a while, or took far too long. */
static bool await_change(_Atomic uint32_t *word, uint32_t value)
{
    for (uint64_t last_chance = st_now() + BUSY_LIMIT; *word == value;) {
        uint64_t cpu = st_clock(tracer_clock);
        uint64_t deadline = st_now() + FLUSH_LIMIT;
        wait_while(word, value, deadline);
        if (st_now() < deadline)
            break;
        if (*word == value && (st_clock(tracer_clock) == cpu || st_now() >= last_chance))
            return false;
    }
    return true;
}

static bool await_flush(uint32_t request)
{
    for (uint32_t served = st_shim.served; (int32_t)(request - served) > 0; served = st_shim.served)
        if (!await_change(&st_shim.served, served))
            return false;
    return true;
}

void st_tracer_flush(void)
{
    int saved = errno;
    if (st_self && getpid() == st_shim.pid && running()) {
        uint32_t round = st_shim.rounds;
        uint32_t request = ++st_shim.requested;
        st_tracer_wake();
        if (!await_flush(request))
            stuck_at = round + 1;
    }
    errno = saved;
}

/* A stuck tracer may just have got free, and would die in the middle of an event. It is waited for once more. */
static void trust_tracer_again(void)
{
    static _Atomic uint32_t trusted_at;
    if (atomic_exchange(&trusted_at, stuck_at) != stuck_at)
        stuck_at = 0;
}

void st_tracer_park(const char *how, int status)
{
    static _Atomic uint32_t parkings; /* an exit right after a failed exec must not look like that exec */
    if (!st_self || getpid() != st_shim.pid || st_shim.parked) /* a vfork child shares its parent's memory */
        return;
    st_emit(ST_EVENT_exit, &(struct st_exit){.how = how, .status = status});
    st_shim.parked = ++parkings;
    trust_tracer_again();
    st_tracer_flush();
}

void st_tracer_resume(void)
{
    if (st_self && getpid() == st_shim.pid)
        st_shim.parked = 0;
}

bool st_tracer_leave(const char *why)
{
    if (!st_self || getpid() != st_shim.pid || !st_shim.tracer_threads || st_count_host_threads(&st_shim) != 1)
        return false;
    st_tracer_park("unrecorded", 0);
    st_load_failed(why);
    st_shim.leaving = 1;
    st_tracer_wake();
    uint64_t deadline = st_now() + FLUSH_LIMIT;
    /* The kernel counts a thread for a moment after it has ended. */
    while ((st_shim.tracer_threads || st_count_host_threads(&st_shim) != 1) && st_now() < deadline)
        st_futex_wait(&st_shim.leaving, 1, ST_MS);
    st_threads_forget();
    return true;
}

/* The host waits, because it is about to free what is to be measured. */
void st_tracer_measure(enum st_usage what)
{
    static uint64_t last[ST_USAGE_SHM + 1];
    uint64_t now = st_now();
    if (last[what] && now - last[what] < USAGE_EVERY)
        return;
    last[what] = now;
    st_shim.usage_wanted |= what;
    st_tracer_flush();
}

/* Returns whether the tracer holds no lock, so that the child may use the tracing half that it inherits. */
bool st_tracer_before_fork(void)
{
    running();
    forking_in = st_self ? st_self->span : (struct st_span){0};
    st_shim.forking++;
    uint32_t round = st_shim.rounds;
    if (!is_stuck() && await_change(&st_shim.ticking, 1))
        return running() || life <= WAITING; /* `ticking` may rise again, but only for a look at `forking` */
    stuck_at = round + 1;
    return false;
}

/* Any other child may be about to run a program, or to enter a namespace, which the kernel refuses to one with threads.
 */
void st_tracer_after_fork(bool child, bool consistent, bool for_work)
{
    if (!child) {
        st_shim.forking--;
        return;
    }
    if (!consistent && life != FAILED)
        st_load_failed("it was forked while its parent's tracer was held up");
    bool had_thread = life != ABSENT || st_shim.python_version[0];
    is_command = false;
    st_shim.pid = getpid();
    st_shim.started = st_now();
    st_shim.first_span = 0;
    st_shim.forked_in = forking_in;
    st_shim.forking = st_shim.ticking = st_shim.parked = st_shim.usage_wanted = st_shim.tracer_threads = 0;
    st_shim.requested = st_shim.served = st_shim.attached = stuck_at = 0;
    for (uint32_t i = 0; i < st_shim.step_count; i++)
        st_shim.steps[i].calls = st_shim.steps[i].ns = st_shim.steps[i].sightings = 0;
    life = ABSENT;
    if (!consistent || !st_queue_open() || !st_threads_init())
        return;
    st_starts_at_first_wait = had_thread;
    if (for_work)
        st_tracer_start_unless_short();
}
