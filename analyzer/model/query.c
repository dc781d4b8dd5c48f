/* Questions to a finished model. */
#include "model/model.h"

#define LOOK_BACK 4096 /* fetches that a worker can be ahead of the loop */

#define STATE_NAME(constant, label) #label,
const char *const state_names[ST_STATE_COUNT] = {ST_STATES(STATE_NAME)};

static uint64_t distance(const struct interval *life, uint64_t time)
{
    return time < life->begin ? life->begin - time : time > life->end ? time - life->end : 0;
}

/* Pids are used again, and an exec begins a new process under the same one: the image that became a worker counts. */
struct process *model_process_at(const struct model *model, int32_t pid, uint64_t time)
{
    struct process *best = g_hash_table_lookup(model->by_pid, GINT_TO_POINTER(pid));
    for (struct process *other = best; other; other = other->earlier)
        if (other->is_worker != best->is_worker ? other->is_worker
                                                : distance(&other->life, time) < distance(&best->life, time))
            best = other;
    return best;
}

/* As a child, or as a child of a fork server. */
bool process_descends_from(const struct model *model, const struct process *process, const struct process *ancestor)
{
    const struct process *parent = model_process_at(model, process->ppid, process->life.begin);
    return process->ppid == ancestor->pid || (parent && parent->ppid == ancestor->pid);
}

struct thread *model_worker_at(const struct model *model, int32_t id, uint64_t time)
{
    struct process *process = id ? model_process_at(model, id, time) : NULL;
    uint64_t away = process ? distance(&process->life, time) : UINT64_MAX;
    struct thread *thread = id && away ? g_hash_table_lookup(model->by_tid, GINT_TO_POINTER(id)) : NULL;
    if (thread && !is_main_thread(thread) && (!process || (thread->works->len && distance(&thread->life, time) < away)))
        return thread;
    return process ? process->threads->pdata[0] : NULL;
}

bool loader_has_thread_workers(const struct loader *loader)
{
    const struct worker *worker = loader->workers->len ? (const void *)loader->workers->data : NULL;
    const struct thread *first = !worker ? NULL : loader->options.feed ? worker->thread : worker_life_at(worker, 0);
    return first && !is_main_thread(first);
}

#define NOTE_TEXT(type, name)                                        \
    if (__builtin_types_compatible_p(ST_CTYPE_##type, const char *)) \
        texts[count++] = (const char **)(void *)&options->name;

size_t loader_texts(struct st_loader *options, const char **texts[MAX_EVENT_FIELDS])
{
    size_t count = 0;
    ST_FIELDS_loader(NOTE_TEXT);
    return count;
}

bool life_lost_events(const struct thread *life)
{
    return life->process->lost || life->process->dropped;
}

void work_parts(const struct work *work, double parts[PART_COUNT])
{
    double total = 0;
    double wall = work_seconds(work);
    for (int part = 0; part < PART_COUNT; part++)
        total += work->parts[part];
    double scale = total > 0 ? wall / total : 0;
    for (int part = 0; part < PART_COUNT; part++)
        parts[part] = scale * work->parts[part];
    parts[ST_UNKNOWN] += total > 0 ? 0 : wall;
}

bool work_is_mostly(const struct work *work, int part)
{
    return work->parts[part] == LARGEST_PART;
}

uint32_t work_hottest_stack(const struct model *model, const struct work *work)
{
    uint32_t hottest = 0;
    float most = 0;
    for (guint i = 0; i < work->sightings; i++) {
        const struct sighting *sightings = &g_array_index(model->sightings, struct sighting, work->first_sighting);
        float seconds = 0;
        for (guint same = i; same < work->sightings && sightings[i].stack; same++)
            seconds += sightings[same].stack == sightings[i].stack ? sightings[same].seconds : 0;
        hottest = seconds > most ? sightings[i].stack : hottest;
        most = MAX(most, seconds);
    }
    return hottest;
}

enum st_state part_state(int part)
{
    return part < STATE_COUNT ? (enum st_state)part : ST_CPU;
}

guint first_work_ending_after(const struct thread *life, uint64_t time)
{
    guint low = 0;
    for (guint high = life->works->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(life->works, struct work, middle).end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct work *wait_fetch(const struct model *model, const struct wait *wait, struct thread **maker)
{
    *maker = model_worker_at(model, wait->peer, wait->end);
    if (!*maker)
        return NULL;
    const GArray *works = (*maker)->works;
    guint last = first_work_ending_after(*maker, wait->end);
    if (last < works->len && g_array_index(works, struct work, last).begin < wait->end)
        last++; /* it was still running when the wait failed or the trace ended */
    for (guint i = last; i-- > 0 && last - i < LOOK_BACK;) {
        const struct work *work = &g_array_index(works, struct work, i);
        if (work->phase == ST_PHASE_FETCH && work->index == wait->index)
            return work;
        if (work->phase != ST_PHASE_EXIT && (work->phase != ST_PHASE_FETCH || work->index < wait->index))
            break;
    }
    return NULL;
}

struct thread *worker_life_at(const struct worker *worker, uint64_t time)
{
    guint low = 0;
    for (guint high = worker->lives->len; low + 1 < high;) {
        guint middle = low + (high - low) / 2;
        if (((struct thread *)worker->lives->pdata[middle])->life.begin > time)
            high = middle;
        else
            low = middle;
    }
    return worker->lives->len ? worker->lives->pdata[low] : NULL;
}

int32_t loader_worker_id(const struct loader *loader, const struct thread *life)
{
    EACH(struct worker, worker, loader->workers)
        if (life && worker_life_at(worker, life->life.begin) == life)
            return worker->id;
    return -1;
}

double loader_exposure(const struct loader *loader, uint64_t begin, uint64_t end)
{
    return loader->in_background ? intervals_within(loader->exposed, begin, end)
                                 : seconds_outside(loader->stops, begin, end) / MAX(loader->concurrency, 1);
}

struct tally {
    double *states;
    struct interval range;
    double (*bins)[STATE_COUNT];
    int bin_count;
};

static void count(struct tally *tally, struct interval span, struct interval window, enum st_state state, double share)
{
    uint64_t begin = MAX(span.begin, window.begin);
    uint64_t end = MIN(span.end, window.end);
    tally->states[state] += share * seconds_between(begin, end);
    if (!tally->bins || share <= 0 || end <= tally->range.begin)
        return;
    uint64_t width = (tally->range.end - tally->range.begin) / (uint64_t)tally->bin_count + 1;
    for (uint64_t bin = begin > tally->range.begin ? (begin - tally->range.begin) / width : 0;
         bin < (uint64_t)tally->bin_count; bin++) {
        uint64_t bin_begin = tally->range.begin + bin * width;
        if (bin_begin >= end)
            break;
        tally->bins[bin][state] += share * seconds_between(MAX(begin, bin_begin), MIN(end, bin_begin + width));
    }
}

static void count_running(struct tally *tally, const struct thread *life, struct interval span, struct interval window,
                          enum st_state state, double share)
{
    if (intervals_within(life->process->stops, span.begin, span.end) <= 0) {
        count(tally, span, window, state, share);
        return;
    }
    g_autoptr(GArray) pieces = intervals_new();
    intervals_add(pieces, span.begin, span.end);
    intervals_remove(pieces, life->process->stops);
    EACH(struct interval, piece, pieces)
        count(tally, *piece, window, state, share);
}

static void count_life(struct tally *tally, const struct thread *life, struct interval window)
{
    window.begin = MAX(window.begin, life->life.begin);
    double idle_before = tally->states[ST_IDLE];
    uint64_t cursor = life->life.begin;
    /* Time between spans is idle only if no span can be missing. */
    enum st_state between = life_lost_events(life) || !life->works->len ? ST_UNKNOWN : ST_IDLE;
    EACH(struct work, work, life->works) {
        double parts[PART_COUNT];
        work_parts(work, parts);
        count_running(tally, life, (struct interval){cursor, work->begin}, window, between, 1);
        for (int part = 0; part < PART_COUNT; part++)
            if (parts[part] > 0)
                count_running(tally, life, (struct interval){work->begin, work->end}, window, part_state(part),
                              parts[part] / work_seconds(work));
        cursor = work->end;
    }
    count_running(tally, life, (struct interval){cursor, life->life.end}, window, between, 1);
    double handing_over = MIN(life->handing_over_s, tally->states[ST_IDLE] - idle_before);
    tally->states[ST_IDLE] -= handing_over;
    tally->states[ST_HANDOFF] += handing_over;
}

static void count_timeline(struct tally *tally, const struct timeline *timeline)
{
    for (uint64_t bin = 0; timeline && bin < TIMELINE_BINS; bin++) {
        struct interval span = {timeline->begin + bin * timeline->width, timeline->begin + (bin + 1) * timeline->width};
        for (int state = 0; state < STATE_COUNT; state++)
            count(tally, span, span, state, timeline->seconds[bin][state] / ((double)timeline->width / 1e9));
    }
}

void worker_states(const struct model *model, const struct worker *worker, double states[STATE_COUNT],
                   struct interval range, double (*bins)[STATE_COUNT], int bin_count)
{
    struct tally tally = {states, range, range.end > range.begin ? bins : NULL, bin_count};
    for (const struct thread *thread = worker->thread; thread; thread = thread->successor)
        count_timeline(&tally, thread->timeline);
    if (!worker->thread)
        EACH_POINTER(struct thread, life, worker->lives)
            count_life(&tally, life, model->window);
}
