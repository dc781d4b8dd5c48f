/* What the two halves of the shim share.
 *
 * libstalltrace.so runs on the host's threads and only writes to the memory described here. The tracing half runs on
 * one thread with a descriptor table of its own: it samples the host's threads and fires every tracepoint. No code of
 * lttng-ust or libunwind ever runs on a thread of the host's.
 */
#ifndef STALLTRACE_SHIM_H
#define STALLTRACE_SHIM_H

#include <linux/futex.h>
#include <pthread.h>
#include <stalltrace/board.h>
#include <stalltrace/events.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define ST_EXPORT __attribute__((visibility("default")))
#define ST_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ST_US 1000ULL
#define ST_MS 1000000ULL
#define ST_SECOND 1000000000ULL

#define ST_MAX_THREADS 2048
#define ST_MAX_DEPTH 128
#define ST_MAX_TEXT 512
#define ST_MAX_STEPS 128
#define ST_MAX_RULES 512
#define ST_QUEUE_BYTES (512U * 1024)

struct st_python_frame {
    uintptr_t code;
    intptr_t position; /* an instruction pointer or offset, as the CPython version has it */
    uintptr_t address;
};

struct st_python_stack {
    int depth; /* innermost first */
    struct st_python_frame frames[ST_MAX_DEPTH];
};

struct st_python_line {
    char function[128], file[ST_MAX_TEXT];
    uint32_t line;
};

/* The reader of CPython's frames. It needs no GIL and cannot fault. */
struct st_python_reader {
    uintptr_t (*find_thread)(pthread_t thread);
    bool (*walk)(uintptr_t state, pthread_t thread, uintptr_t base, struct st_python_stack *stack);
    /* Gives each frame a key that changes if its code object is replaced, or 0 if it is not a frame at all. */
    void (*identify)(const struct st_python_stack *stack, uint64_t *keys);
    bool (*describe)(const struct st_python_frame *frame, struct st_python_line *line);
    /* The address of what one of a frame's variables holds, and of its type; 0 if it cannot be read. */
    uintptr_t (*variable)(const struct st_python_frame *frame, uint32_t slot, bool in_cell, uintptr_t *type);
};

/* Registers and the top of a stack, to be unwound later. The bytes never leave the process. */
struct st_snapshot {
    uintptr_t pc, sp, fp, lr;
    size_t size;
    unsigned char bytes[16384];
};

struct st_birth {
    uint64_t time;
    pid_t creator;
    void *(*routine)(void *);
    struct st_python_stack python;
    struct st_snapshot native;
};

struct st_span {
    uint8_t phase;
    bool exact; /* a `work` event, with the split of its time */
    uint32_t loader, epoch;
    int32_t index, peer;
    uint64_t began;
};

/* A fetch whose steps the sampler counts, because the interpreter has no way to time them. */
struct st_counted_fetch {
    bool running;
    uint32_t loader;
    int total, read; /* steps */
};

enum st_thread_status { ST_THREAD_FREE, ST_THREAD_STARTING, ST_THREAD_LIVE, ST_THREAD_GONE };

/* A thread of the host's. It alone writes here; the sampler reads without a lock and tolerates a torn view. */
struct st_thread {
    _Atomic int status;
    pid_t tid;
    pthread_t handle;
    struct st_birth *_Atomic birth;
    volatile uintptr_t call_frame; /* non-zero inside a wrapped call */
    volatile uint8_t call_state, aside;
    bool marked;    /* has been in a span, so it is sampled even if it is not the main thread */
    pid_t waker;    /* the thread that last ended one of its waits for a thread */
    bool timed_out; /* its last such wait did: with no thread at work, the next is a sleep */
    uintptr_t python_base;
    struct st_span span;
    struct st_counted_fetch counted_fetch;
    uint64_t calls, call_ns[ST_STATE_COUNT], bytes[ST_STATE_COUNT];
    uint64_t stall_stack; /* the sampler's native stack for the current call */
    uint64_t final_cpu_ns;
    char final_name[16];
};

struct st_step_total {
    char name[64];
    uint32_t loader;
    _Atomic uint64_t calls, ns;
    uint64_t sightings; /* by the sampler, if `ns` is its estimate */
};

/* Says that time in some code is a step. The addresses keep nothing alive, and are only ever compared. */
struct st_step_rule {
    int step;
    uintptr_t code;    /* or a native function */
    uintptr_t subject; /* if not 0: only where the first argument is this object, or is of this type */
    uint32_t line;     /* if not 0: only in a native call on this line */
    uint32_t subject_slot;
    bool subject_in_cell;
};

/* A record of the queue: this header, the event, then its strings. `size` is stored last. */
struct st_record {
    _Atomic uint32_t size;
    uint32_t type; /* ST_EVENT_COUNT pads to the end of the ring */
    union st_event event;
};

enum st_census { ST_CENSUS_DESCRIPTORS = 1, ST_CENSUS_SHM = 2 };

struct st_shim {
    pid_t pid;
    uint64_t started, first_span;
    struct st_board *board; /* NULL in the user's own LTTng session */
    char python_version[16];
    const struct st_python_reader *_Atomic python;
    bool is_worker;

    unsigned char *queue;
    _Atomic uint64_t head, tail, dropped;

    _Atomic uint32_t wake, requested, served, parked, census;
    _Atomic uint32_t forking, ticking, rounds;
    _Atomic uint32_t attached;       /* lttng-ust has had the daemon's answer */
    _Atomic uint32_t tracer_threads; /* the sampler and lttng-ust's listeners */
    _Atomic int host_threads;
    void *registration; /* the semaphore that lttng-ust posts when it has registered */

    _Atomic uint32_t step_count, rule_count, thread_count;
    struct st_step_total steps[ST_MAX_STEPS];
    struct st_step_rule rules[ST_MAX_RULES];
    struct st_thread threads[ST_MAX_THREADS]; /* the first is the main thread */
};

/* The tracing half's one export: the sampler's loop. `forked` says that the library was loaded by an ancestor. */
typedef void st_tracer_main_fn(struct st_shim *shim, bool forked);

/* A loader's next rule for this code after `rule`, or its first after NULL. */
static inline const struct st_step_rule *st_rule_next(const struct st_shim *shim, const struct st_step_rule *rule,
                                                      uint32_t loader, uintptr_t code)
{
    const struct st_step_rule *end = shim->rules + shim->rule_count;
    for (rule = rule ? rule + 1 : shim->rules; rule < end; rule++)
        if (rule->code == code && shim->steps[rule->step].loader == loader)
            return rule;
    return NULL;
}

static inline bool st_rule_fits(const struct st_step_rule *rule, uintptr_t argument, uintptr_t its_type)
{
    return !rule->subject || rule->subject == argument || rule->subject == its_type;
}

static inline uint64_t st_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * ST_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t st_now(void)
{
    return st_clock(CLOCK_MONOTONIC);
}

static inline float st_ms(uint64_t ns)
{
    return (float)ns / (float)ST_MS;
}

static inline uint64_t st_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9ULL + 1;
}

static inline uint64_t st_mix_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3ULL;
    return st_mix(hash, 0);
}

static inline void st_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t ns)
{
    struct timespec limit = {(time_t)(ns / ST_SECOND), (long)(ns % ST_SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &limit, NULL, 0);
}

static inline void st_futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

/* Copies this process's memory without faulting. Returns the bytes copied. */
static inline size_t st_peek(pid_t pid, void *to, uintptr_t from, size_t size)
{
    struct iovec local = {to, size};
    struct iovec remote = {(void *)from, size};
    ssize_t copied = process_vm_readv(pid, &local, 1, &remote, 1, 0);
    return copied < 0 ? 0 : (size_t)copied;
}

#endif
