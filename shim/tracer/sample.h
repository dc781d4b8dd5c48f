/* The sampler's parts. All run on the tracer thread. */
#ifndef STALLTRACE_SAMPLE_H
#define STALLTRACE_SAMPLE_H

#include "tracer/emit.h"

#define ST_THREAD_START (2 * ST_SECOND)
#define ST_WAKES_AT_START 2 /* for an event, and for its lock */

enum st_origin { ST_ORIGIN_RUNTIME, ST_ORIGIN_PACKAGE, ST_ORIGIN_USER };

/* The line that a stack is named by: its innermost of the highest origin. `code` is 0 if there is none. */
struct st_place {
    uint64_t code;
    uint32_t line;
    enum st_origin origin;
};

/* What a thread was started for: to receive batches, as for pinning, or to send a worker's. */
enum st_thread_role { ST_THREAD_ROLE_NONE, ST_THREAD_ROLE_RECEIVES, ST_THREAD_ROLE_SENDS };

struct st_children {
    uint64_t bytes, written, cpu_ns;
    bool sleep;
};

/* When a thread last did each thing, and its counters as they were last read. */
struct st_activity {
    uint64_t active_at, moved_at, answered_at, computed_at;
    uint64_t cpu_ns, bytes, replies;
    struct st_children children;
    struct st_progress awaited; /* the latest signs of life of what it may wait for */
};

/* The sampler's own record of a host thread, at the same position as its slot. */
struct st_watch {
    pid_t tid;
    int syscall_fd, schedstat_fd, stat_fd; /* 0 until opened */
    bool courier;         /* carries batches to the trainer: a queue's feeder, or the thread that shares descriptors */
    bool is_producer;     /* a loop has waited for it while asking for a batch, so it is watched as a worker */
    bool asks;            /* its latest stack was asking an iterator */
    bool sleeps_natively; /* as a library's timers do, which feed nothing */
    bool stall_unwound, was_running, follows;
    pid_t creator;
    int step; /* that the latest stack was in, or -1 */
    uint64_t born;
    uintptr_t python_state;
    uint64_t cpu_ns, runqueue_ns, looked_at, active_at, searched_at;
    uint64_t reported_at, reported_cpu_ns, counted_cpu_ns, calls_seen, blocked_since;
    uint64_t span_began, network_bytes;
    struct st_sample held; /* a run of like samples, not yet written */
    struct st_place held_place;
    const char *held_purpose;
    struct st_place place, explaining; /* of its latest stack; and the same, or that of the thread that it follows */
    enum st_thread_role thread_role;
    struct st_activity activity;
    struct st_interrupter *interrupter;
};
extern struct st_watch st_watches[ST_MAX_THREADS];

/* proc.c: the kernel's view. */
struct st_whereabouts {
    enum st_state state; /* ST_CPU also in the run queue */
    uintptr_t sp, pc;
};
size_t st_read_file(const char *path, char *text, size_t size);
uint64_t st_number_after(const char *text, const char *label);
clockid_t st_cpu_clock_of(pid_t tid);
uint64_t st_thread_cpu(pid_t tid);
uint64_t st_thread_runqueue(struct st_watch *watch);
struct st_whereabouts st_thread_whereabouts(struct st_watch *watch);
void st_proc_close(struct st_watch *watch);
void st_proc_close_all(void);

/* stacks.c: stacks as hashes, each part defined in the trace once a chunk. */
enum st_code_kind { ST_CODE_FUNCTION, ST_CODE_GENERATOR, ST_CODE_NATIVE };
uint64_t st_code_id(const char *function, const char *file, const char *build_id);
uint64_t st_intern_code(const char *function, const char *file, const char *build_id, enum st_code_kind kind);
uint64_t st_intern_frame(uint64_t parent, uint64_t code, uint32_t line, const struct st_python_action *action);
uint64_t st_intern_python(uint64_t parent, const struct st_python_stack *stack, struct st_watch *whose);
uint64_t st_python_stack_of(const struct st_thread *thread, struct st_watch *watch, uint64_t parent);
void st_stacks_forget(void);

/* places.c */
enum st_origin st_origin_of(const struct st_python_line *line);
void st_places_learn(uint64_t code, const struct st_python_reader *reader, const struct st_python_frame *frame);
void st_places_note(const struct st_watch *watch, uint64_t from, uint64_t to);
struct st_place st_place_during(pid_t tid, uint64_t begin, uint64_t end, bool follow); /* the one seen most */
void st_place_spell(struct st_place place, struct st_annotations *annotations);
void st_places_forget(void);

/* worker_identity.c. If it is not known, `worker` is -1 and the rest 0. */
struct st_worker_identity {
    uint32_t loader, epoch;
    int32_t worker;
};
struct st_worker_identity st_identity_of(pid_t tid);
void st_identity_post(const struct st_worker *event);
void st_identity_forget(void);

/* annotations.c */
enum st_thread_role st_thread_role_from(const struct st_python_stack *creator);
const char *st_purpose_of_sample(const struct st_thread *thread, const struct st_sample *sample);
void st_fire_sample(struct st_watch *watch); /* the one that it holds */

/* steps.c: the steps of a fetch, where the interpreter cannot time them. */
int st_step_in(const struct st_python_stack *stack, uint32_t loader);
void st_count_step(const struct st_thread *thread, const struct st_watch *watch, const struct st_sample *sample);

/* native.c */
uint64_t st_intern_native(uint64_t parent, const struct st_snapshot *snapshot);
uint64_t st_native_stack_of(const struct st_thread *thread, struct st_whereabouts where, uint64_t parent);
const char *st_library_of(uintptr_t address);
bool st_gpu_runtime_loaded(void);
bool st_torch_loaded(void);

/* interrupt.c: native stacks of running threads that run no Python. */
uint64_t st_interrupt_stack(struct st_watch *watch, uint64_t period, uint64_t parent);
void st_interrupt_release(struct st_watch *watch);

/* follow.c: gives a waiting thread's sample the state and the frames of the thread that best explains the wait. */
bool st_watch_has_run(struct st_watch *watch, uint64_t now); /* since the last look; updates its CPU time */
bool st_is_polling(const struct st_thread *thread, const struct st_watch *watch, const struct st_sample *sample);
void st_follow(const struct st_thread *waiter, struct st_sample *sample, uint64_t now, uint64_t period);

static inline bool st_is_live(uint32_t position)
{
    return shim->threads[position].status == ST_THREAD_LIVE && st_watches[position].tid;
}

/* A thread and its creator wake each other as it starts, which does not show that it works for it. */
static inline bool st_was_woken_by(const struct st_thread *thread, const struct st_watch *other)
{
    const struct st_watch *own = &st_watches[thread - shim->threads];
    uint64_t started = other->creator == thread->tid ? other->born : own->creator == other->tid ? own->born : 0;
    return thread->waker == other->tid &&
           (thread->wakes > ST_WAKES_AT_START || thread->woken_at > started + ST_THREAD_START);
}

static inline bool st_is_python(void)
{
    return shim->python_version[0] != '\0';
}

static inline enum st_state st_call_state(const struct st_thread *thread)
{
    return thread->call_frame ? thread->call_state : ST_UNKNOWN;
}

/* states.c. `all` also writes the samples that are held back. */
void st_sample_threads(uint64_t now, uint64_t period, bool all);
void st_sample_release(struct st_watch *watch);
void st_samples_skip(uint64_t duration, uint64_t now); /* time that no sample stands for */

/* stops.c */
void st_sleep_noticing_stops(uint32_t wake, uint64_t duration);
void st_tick_may_have_blocked(uint64_t since); /* the time since then was no stop, as far as can be told */
void st_report_stop(uint64_t now);
void st_stops_forget(void);

/* threads.c */
void st_threads_update(uint64_t now);
void st_threads_discard(void); /* frees the slots of ended threads while nothing records */
uint32_t st_threads_report(uint64_t now, bool all);

/* memory.c */
#define ST_TENSOR_FILES "/dev/shm/torch_"
void st_measure_memory(struct st_counters *event, uint64_t now);
void st_memory_forget(bool forked);

/* progress.c */
void st_measure_progress(struct st_counters *event, uint64_t now);
void st_watch_for_standstill(uint64_t now);
void st_progress_forget(void);

/* activity.c: for each watched thread, when it and what it may wait for last got anywhere. */
void st_report_activity(uint64_t now, uint64_t last_batch);

/* counters.c and resource_usage.c */
void st_report_process(void);
void st_report_counters(uint64_t now, uint32_t busy_threads);
void st_report_steps(void);
void st_counters_forget(void);
uint32_t st_count_descriptors(void);
void st_measure_usage(uint32_t what);

#endif
