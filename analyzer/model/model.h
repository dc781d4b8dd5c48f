/* One recording as processes, threads, loaders and spans. Times are nanoseconds of its clock; lengths are seconds.
 *
 * Memory grows with batches and with distinct stacks, not with events: samples are folded in as they are read.
 */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "model/progress.h"
#include "model/training.h"

/* The parts of a span of work: the states up to ST_IDLE, then kinds of CPU time that have a cause of their own. */
enum { STATE_COUNT = ST_THREAD, PART_GC = STATE_COUNT, PART_SNAPSHOT, PART_OTHER_THREAD, PART_COUNT };
_Static_assert(ST_STATE_COUNT == ST_THREAD + 1, "a state after `thread` would share its number with a part: give the "
                                                "parts numbers after it, and the state a cause and a glyph");

#define ENUM_BITS 4
G_STATIC_ASSERT(ST_PHASE_COUNT <= 1 << ENUM_BITS && ST_ASIDE_COUNT <= 1 << ENUM_BITS &&
                ST_OUTCOME_COUNT <= 1 << ENUM_BITS);

#define LARGEST_PART UINT16_MAX /* what a span's parts are scaled to */
#define TIMELINE_BINS 64
#define MEMORY_POINTS 64
#define NOTE_OF_TRIMMING "The size cap removed the oldest part of the trace."

/* A stack that was seen in a span of work, with the seconds that it stands for. */
struct sighting {
    uint32_t stack : STACK_BITS, state : STATE_BITS, aside : ENUM_BITS;
    float seconds;
};

/* A span of a worker's: its set-up, iter(dataset), a fetch, or its end. */
struct work {
    uint64_t begin, end;
    int32_t index;
    uint32_t first_sighting;    /* in model.sightings */
    uint16_t parts[PART_COUNT]; /* in proportion: read them with work_parts */
    uint8_t sightings, phase : ENUM_BITS, outcome : ENUM_BITS;
    float stopped_s; /* in no part */
};

/* A span of the training thread's inside its loader: iter(), next() or shutdown. */
struct wait {
    uint64_t begin, end;
    uint32_t epoch : 24, phase : ENUM_BITS, outcome : ENUM_BITS;
    int32_t index, peer; /* the batch, and its worker's pid */
    float cpu_s, sampler_s, snapshot_s;
    float wrapper_s;  /* at its beginning, in the code through which the loop asks the loader */
    uint32_t grouped; /* the brief waits that it stands for, or 0 */
};

struct section {
    struct interval time;
    const char *name;
    bool is_pause; /* no part of training, as a notebook's time between cells */
};

/* What a hypervisor took from a process's cores between two readings. */
struct theft {
    struct interval time;
    float seconds, share; /* the share is of the time in which the cores had work */
};

struct gpu_reading {
    struct interval time;
    float busy;                    /* a share */
    uint32_t processes, strangers; /* with a context on it; those that had one before the job began */
};

#define MOST_DEVICES 64
struct gpu_device {
    uint32_t index;
    const char *uuid, *name;
    GArray *readings;
    bool is_partitioned;
    uint32_t error; /* NVML's latest */
};

/* Sampled states over time, in bins that widen as the thread lives on. */
struct timeline {
    uint64_t begin, width;
    float seconds[TIMELINE_BINS][STATE_COUNT];
};

/* What fetches took in. An epoch's first is left out, as it may load things for all the rest. */
struct fetch_io {
    double fetches, read_bytes, reopens, minor_faults, cpu_s, kernel_s, shared_reads;
};

/* What is known of a training thread's samples beyond their stacks. */
struct step_samples {
    profile *collecting, *of_evaluation_loops;        /* parts of its `training_steps` */
    profile *evaluating, *saving, *in_other_sections; /* no part of those */
    tag_set seen;                                     /* since its last wait */
    uint32_t steps_with[TAG_COUNT];                   /* in which a sample had that tag */
};

struct thread {
    struct process *process;
    int32_t tid;
    bool has_spans, runs_tasks, is_enlisted, is_fed;
    bool updates_model; /* known only of a thread with spans that is not the main one */
    const char *name, *library;
    uint32_t creator_stack, creator_native_stack;
    struct st_thread_totals totals, last_totals; /* within the window; as last read */
    bool is_counted;                             /* some of the totals, or its birth, fell in the window */
    bool waited_before_window;
    struct interval life;
    uint64_t created;           /* or 0 */
    uint64_t started_thread_at; /* when it last created one */
    GArray *works;              /* if it is a worker */
    struct fetch_io fetch_io;
    struct thread *successor; /* as a worker of a custom loader */

    /* Outside spans. For a training thread, `outside` is its start-up and the rest the time between its waits. */
    profile *outside, *training_steps, *since_wait, *in_wrapper;
    profile *after_model; /* what it did after it was seen in the model, before its next wait */
    bool is_past_model;
    struct profile_entry unplaced; /* its latest sample, which may be written before waits that came earlier */
    uint64_t unplaced_at;          /* 0 if there is none */
    struct step_samples step_samples;
    struct timeline *timeline;
    uint64_t first_wait;
    struct loader *last_loader;
    uint64_t last_step; /* when it was last seen at a line of its steps, since it waited for that loader */

    /* Of a main thread whose loop has no probes. */
    GArray *runs; /* its samples since its last span */
    struct interval sampled_loop;
    const char *likely_loader; /* a function */

    double handing_over_s;      /* of a worker's idle time */
    GArray *sections, *blocked; /* of struct section; of struct wait */
    int section_depth;

    struct thread_progress progress;
    uint32_t last_stack; /* of the latest sample at work */
    enum st_state last_state;
    struct st_wait open; /* the span that had not ended; phase is none if there is none */
    GArray *pending;     /* samples that wait for their span */
    float evidence[3][PART_COUNT];
};

/* The time in one step of a process's fetches, such as a transform. */
struct fetch_step {
    const char *name;
    uint32_t loader;
    uint64_t calls, sightings;
    double seconds;
};

struct item {
    uint32_t loader, samples;
    double seconds;
    char *indices, *files;
    uint64_t time;
};

struct resource {
    bool seen, refused; /* refused: a call failed for the lack of it */
    uint64_t limit, used;
    const char *holders;
    bool held_by_tensors;
};

struct memory_point {
    uint64_t time, private_kb, copied_kb, tensors_kb, batches;
};

struct process {
    int32_t pid, ppid, rank, world_size;
    uint32_t machine_cpus, page_kb, local_ranks;
    const char *program, *python;
    struct interval life;
    struct process *earlier; /* with the same pid */
    GPtrArray *threads;      /* the first is the main thread */
    GArray *channel_calls;   /* of struct channel_call, until the process shows probes */
    GArray *fetch_steps, *items;
    GArray *decodings;         /* of struct st_decoded: the sums for each loader */
    GArray *draws;             /* of struct st_randomness */
    const char *reopened_path; /* that its fetches opened most often, or NULL */
    uint32_t most_opens;
    GHashTable *targets[STATE_COUNT]; /* seconds of slow calls by path or peer */

    bool announced, exited, reaped, has_gpu, timed_out, is_worker;
    uint64_t gpus; /* read it with process_gpus */
    bool opened_gpus;
    int status, signal;
    uint64_t reaped_at;
    const char *raised; /* the exception that a loader raised */
    struct resource descriptors, shm;

    GArray *stops, *thefts; /* of struct interval: those from which it resumed; of struct theft */
    bool steps_hold_stop;   /* the next report of its fetches' steps may */

    struct st_counters counters;                        /* as last read, in the window or not */
    struct st_counters used, before_loops, after_loops; /* sums within the window: so far, and at those readings */
    uint64_t copied_kb;                                 /* of inherited memory, within the window */
    uint32_t most_cpus;
    bool in_loops;
    uint64_t seen, lost, dropped;
    struct memory_point memory[MEMORY_POINTS];
    uint32_t memory_points;
    struct progress progress;
};

/* A worker id over all epochs. Each of its lives is a thread with spans: the main thread of a worker process, or a
 * thread of the trainer. A worker that is known from samples alone has `thread` instead. */
struct worker {
    int32_t id;
    GPtrArray *lives;
    struct thread *thread;
    uint64_t batches;
};

/* A thread that a custom loader's waits were followed into. */
struct producer {
    int32_t tid;
    double seconds;
};

struct loader {
    struct process *process;
    struct thread *thread;
    uint32_t number;
    struct st_loader options; /* with interned strings */
    bool described, inferred, in_background;
    bool estimated;        /* its waits are samples, so it has no batches or epochs */
    bool without_training; /* it is only an iterator, in a program that shows no model */
    bool uses_device;      /* its fetches do, so a busy GPU need not have been at the steps */
    double concurrency;    /* threads that loop over it side by side, on average; or 0 */
    double missing_s;      /* of its loops, whose waits were lost */
    double share_error;    /* of an estimated loader's share of waiting */
    GArray *waits;         /* in order */
    GArray *identities;    /* of struct st_worker */
    GArray *workers;
    GArray *loops;   /* of struct interval: one an epoch, less pauses and replay */
    GArray *pauses;  /* of struct interval: gaps in the loops that are no step, and no marked section */
    GArray *stops;   /* of struct interval: of its own process, and so neither waiting nor training */
    GArray *exposed; /* of struct interval: if in_background, when the training thread was waiting too */

    profile *sampler_stacks, *snapshot_stacks, *wrapper_stacks, *phase_stacks[ST_PHASE_COUNT];
    profile *producing; /* of a custom loader: what its workers did while the loop waited for them */
    GArray *producers;
    double for_unseen_workers_s;  /* of the samples of that waiting */
    double own_parts[PART_COUNT]; /* of the fetches that the training thread made itself */
    struct fetch_io own_fetch_io;
    bool has_helpers, has_older_helper; /* threads that those waited for; one that was there before its first loop */

    uint64_t epochs, batches, replayed_batches;
    uint64_t steps;       /* between a batch and the next wait of its loop */
    uint64_t timed_steps; /* those that were no pause, and a last one that only samples show */
    double wait_s, loop_s, replay_s, thread_wait_s; /* thread_wait_s is the background thread's own */
};

/* Seconds from the recording's start. `last_s`, if not 0, counts from its end instead. `to_s` 0 is the end. */
struct window {
    double from_s, to_s, last_s;
};

struct model {
    const char *host;
    struct interval time, window;
    int64_t unix_offset_ns; /* added to a time, gives Unix time */
    struct frames *frames;
    GPtrArray *processes;
    GHashTable *by_pid, *by_tid;
    GHashTable *sources;          /* the lines of each file that was asked for, or NULL */
    struct process *last_process; /* events come in bursts from one process */
    GPtrArray *loaders;           /* in order of first use, once finished */
    GArray *sightings, *child_exits, *gpus;
    GPtrArray *notes;                 /* interned sentences on missing evidence */
    GPtrArray *data_names, *data_ran; /* that the user named as loaders, and those of them that the probes saw run */
    uint64_t events, lost_events, samples;
    uint64_t first_event; /* its time */
    uint32_t format;
    bool trimmed, has_probes, has_python_frames, has_downloads;
    struct window wanted;
    struct interval part; /* if it has an end: the window is one of several that must add up */

    /* From the recorder and the reader. */
    uint64_t began; /* the start of the recording, if its first chunks are not read; or 0 */
    bool unfinished;
    int job_status; /* or minus its signal */
    double unread_share;
};

/* build.c: feed a new model its events, then finish it. model_read does all three. */
struct model *model_new(struct window window);
struct model *model_of_part(struct interval part, uint64_t began); /* it ends at UINT64_MAX if it is the last */
void model_add(void *model, enum st_event_type type, const union st_event *event);
void model_finish(struct model *model);
struct model *model_read(struct recording *recording, struct window window);
void model_take_recording(struct model *model, const struct recording *recording); /* once it has been read */
void model_note(struct model *model, const char *text);
void model_free(struct model *model);

/* query.c */
static inline double seconds_between(uint64_t begin, uint64_t end)
{
    return end > begin ? (double)(end - begin) / 1e9 : 0;
}
static inline double length_of(struct interval time)
{
    return seconds_between(time.begin, time.end);
}
static inline uint64_t start_of(uint64_t end, uint64_t duration)
{
    return end > duration ? end - duration : 0;
}
extern const char *const state_names[ST_STATE_COUNT];
struct process *model_process_at(const struct model *model, int32_t pid, uint64_t time);
bool process_descends_from(const struct model *model, const struct process *process, const struct process *ancestor);
struct thread *model_worker_at(const struct model *model, int32_t id, uint64_t time); /* by its pid or tid */
static inline const struct thread *main_thread(const struct process *process)
{
    return process->threads->pdata[0];
}
static inline bool is_main_thread(const struct thread *thread)
{
    return thread->tid == thread->process->pid;
}
static inline uint32_t wait_batches(const struct wait *wait)
{
    return wait->outcome == ST_BATCH ? MAX(wait->grouped, 1) : 0;
}
static inline double work_seconds(const struct work *work)
{
    return MAX(seconds_between(work->begin, work->end) - work->stopped_s, 0);
}
/* A span that crosses the edge of a part counts in the one in which it ends. */
static inline bool model_counts_span(const struct model *model, uint64_t end)
{
    return !model->part.end || (end >= model->part.begin && end < model->part.end);
}
bool loader_has_thread_workers(const struct loader *loader);
size_t loader_texts(struct st_loader *options,
                    const char **texts[MAX_EVENT_FIELDS]); /* its text fields, and how many */
bool life_lost_events(const struct thread *life);
void work_parts(const struct work *work, double parts[PART_COUNT]); /* they sum to work_seconds */
bool work_is_mostly(const struct work *work, int part);
enum st_state part_state(int part);
uint32_t work_hottest_stack(const struct model *model, const struct work *work); /* 0 if it has no sample */
guint first_work_ending_after(const struct thread *life, uint64_t time);
/* The fetch that made a wait's batch, and its worker; NULL where the trace lacks it. */
const struct work *wait_fetch(const struct model *model, const struct wait *wait, struct thread **maker);
int32_t loader_worker_id(const struct loader *loader, const struct thread *life);
struct thread *worker_life_at(const struct worker *worker, uint64_t time);
/* The seconds of [begin, end) in which a wait of this loader held up the training thread. */
double loader_exposure(const struct loader *loader, uint64_t begin, uint64_t end);
/* Adds a worker's states, which sum to its wall time less its stops, and if `bins` is not NULL spreads them over
 * `range`. */
void worker_states(const struct model *model, const struct worker *worker, double states[STATE_COUNT],
                   struct interval range, double (*bins)[STATE_COUNT], int bin_count);

/* fetch_io.c */
struct fetch_io loader_fetch_io(const struct loader *loader);
struct st_decoded loader_decodings(const struct loader *loader);
enum randomness { RANDOMNESS_UNKNOWN, RANDOMNESS_NONE, RANDOMNESS_DRAWN };
enum randomness loader_randomness(const struct loader *loader); /* whether its fetches use a global generator */
const char *loader_reopened_path(const struct loader *loader);  /* or NULL */
/* The processes that fetched for a loader, and its number in them. A worker process calls its one loader 0. */
GPtrArray *loader_fetchers(const struct loader *loader, uint32_t *number);

/* source.c: a line of a Python file without its indent, or NULL unless that is sure to be what the job ran. */
const char *source_line(const struct model *model, const char *file, uint32_t line);

/* step_samples.c */
bool loader_evaluates(const struct loader *loader);

/* gpus.c: a bit for each device that a process may compute on, by its index. */
uint64_t process_gpus(const struct process *process);

/* usage.c */
bool thread_is_in_window(const struct model *model, const struct thread *thread);
const struct theft *process_theft_at(const struct process *process, uint64_t time); /* NULL if nothing was taken */

/* intervals.c: arrays of struct interval. All but intervals_unite need them sorted and apart. */
GArray *intervals_new(void);
void intervals_add(GArray *intervals, uint64_t begin, uint64_t end);
void intervals_unite(GArray *intervals);
void intervals_remove(GArray *intervals, const GArray *holes);
double intervals_within(const GArray *intervals, uint64_t begin, uint64_t end);
double seconds_outside(const GArray *intervals, uint64_t begin, uint64_t end);

#endif
