#include "cli/live_job.h"
#include "cli/attempts.h"
#include "history/analyze.h"
#include "history/reader.h"

#define LONGEST_REST_NS (10 * SECOND_NS) /* that each update reads again, which costs less than a second read would */

struct followed {
    struct live_reader reader;
    struct event_buffer *buffer;
    uint64_t window_ns, events;
};

static void free_followed(void *followed)
{
    event_buffer_free(((struct followed *)followed)->buffer);
    g_free(followed);
}

struct live_job live_job_new(const char *folder, unsigned attempt, double last_s)
{
    return (struct live_job){folder, attempt, last_s,
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_followed),
                             .screen = screen_new()};
}

void live_job_clear(struct live_job *job)
{
    g_hash_table_unref(job->recordings);
    g_clear_pointer(&job->window, diagnosis_free);
    screen_free(job->screen);
}

static struct followed *follow(struct live_job *job, const struct recording *recording)
{
    struct followed *followed = g_hash_table_lookup(job->recordings, recording->folder);
    if (followed)
        return followed;
    followed = g_new0(struct followed, 1);
    followed->buffer = event_buffer_new();
    followed->window_ns = (uint64_t)(job->last_s * 1e9);
    followed->reader.least_ns = LONGEST_REST_NS;
    followed->reader.read_to = start_of(trace_extent(recording).end, followed->window_ns + DEFINITIONS_NS);
    g_hash_table_insert(job->recordings, g_strdup(recording->folder), followed);
    return followed;
}

static void take(void *pointer, enum st_event_type type, const union st_event *event)
{
    struct followed *followed = pointer;
    event_buffer_add(followed->buffer, type, event);
    if (++followed->events % FORGET_EVERY == 0)
        event_buffer_forget(followed->buffer, start_of(event_buffer_latest(followed->buffer), followed->window_ns));
}

static void add_recording(struct live_job *job, struct recording *recording)
{
    struct followed *followed = follow(job, recording);
    live_read(&followed->reader, recording, take, followed);
    g_autoptr(event_buffer_t) rest = live_read_rest(&followed->reader, recording);
    uint64_t latest = MAX(event_buffer_latest(followed->buffer), event_buffer_latest(rest));
    uint64_t began = recording_start(recording, followed->reader.extent);
    job->has_ended &= recording->ended;
    job->quiet_s = MIN(job->quiet_s, live_quiet_seconds(&followed->reader));
    if (!latest)
        return;
    struct interval time = {MAX(start_of(latest, followed->window_ns), began), UINT64_MAX};
    struct model *model =
        model_of_buffers((struct event_buffer *[]){followed->buffer, rest, NULL}, time, began, recording);
    screen_add(job->screen, model);
    diagnosis_merge(job->window, diagnose(model, NULL));
    model_free(model);
}

bool live_job_update(struct live_job *job)
{
    struct attempts attempts;
    g_autoptr(GPtrArray) recordings = attempts_find(job->folder, job->attempt, &attempts);
    if (!recordings)
        return false;
    g_clear_pointer(&job->window, diagnosis_free);
    job->window = diagnosis_new();
    job->has_ended = true;
    job->quiet_s = G_MAXDOUBLE;
    screen_begin(job->screen);
    EACH_POINTER(struct recording, recording, recordings)
        add_recording(job, recording);
    diagnosis_judge(job->window, NO_LOADER);
    return true;
}
