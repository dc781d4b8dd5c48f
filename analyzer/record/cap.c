#include "record/cap.h"

#include "base/containers.h"
#include "base/problem.h"
#include "base/units.h"
#include "record/chunks.h"
#include "record/eviction.h"
#include "record/supervisor.h"
#include "record/task.h"
#include "record/tree.h"

#include <fcntl.h>
#include <unistd.h>

#define LARGEST_CHUNK (32U << 20) /* space is given back by whole chunks */
#define FEWEST_CHUNKS 2
#define PART_FOR_SUMMARIES 4
#define PART_OF_FREE_UNREAD 4   /* of the free space: the most that is held for the summarizer */
#define FASTEST_BYTES_PER_US 20 /* far above what a traced job writes */
#define LONGEST_PAUSE_US (30 * G_TIME_SPAN_SECOND)
#define SUMMARIZED_US (10 * G_TIME_SPAN_SECOND) /* after a chunk is closed, by which the summarizer has read it */
#define EVICTION_LIMIT_US (10 * G_TIME_SPAN_SECOND)

static uint64_t smallest_chunk(const struct cap *cap)
{
    return cap->facts.least / FEWEST_CHUNKS;
}

static struct allowance_facts first_facts(uint64_t max_size, uint64_t free)
{
    uint64_t chunk = chunks_empty_size() * 3 / 2;
    return (struct allowance_facts){max_size, FEWEST_CHUNKS * chunk, free, free, .sharers = 1};
}

bool cap_has_room(const char *folder, uint64_t max_size)
{
    g_autofree char *existing = g_canonicalize_filename(folder, NULL);
    while (access(existing, F_OK) != 0 && strrchr(existing, '/') > existing)
        *strrchr(existing, '/') = '\0';
    uint64_t free = buffers_free_space(access(existing, F_OK) == 0 ? existing : "/");
    struct allowance_facts facts = first_facts(max_size, free);
    return (allowance_for(&facts).most >= facts.least && free >= 2 * CAP_RESERVE) ||
           problem_set(
               "the disk of %s is nearly full, with %s free. Free some space, or choose another folder with -o.",
               folder, say_bytes((double)free));
}

/* A recorder makes its folder before its journal, so a recent change is looked at again. */
static bool count_recordings(struct cap *cap)
{
    struct stat status;
    g_autofree char *trace = tree_path(cap->trace);
    if (cap->facts.max_size || !trace || fstat(cap->trace, &status) != 0)
        return false;
    bool changed = status.st_nlink != cap->listed.st_nlink || status.st_mtime != cap->listed.st_mtime;
    if (!changed && !cap->is_unsettled)
        return false;
    cap->is_unsettled = changed;
    cap->listed = status;
    g_array_set_size(cap->ended, 0);
    cap->facts.sharers = recorders_sharing(trace, cap->attempt, cap->ended);
    cap->facts.ended = eviction_size(cap->trace, cap->ended);
    return true;
}

void cap_start(struct supervisor *supervisor, uint64_t max_size, unsigned attempt)
{
    struct cap *cap = &supervisor->cap;
    *cap = (struct cap){.facts = first_facts(max_size, buffers_free_space_at(supervisor->recording.fd)),
                        .attempt = attempt,
                        .trace = openat(supervisor->recording.fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                        .ended = ARRAY_OF(struct ended_recording),
                        .evicted_to = UINT64_MAX,
                        .has_room = true};
    count_recordings(cap);
    cap->facts.room_at_start += MIN(cap->facts.ended, UINT64_MAX - cap->facts.room_at_start);
}

/* Summaries stay whatever the limit, so it is tried again only for a limit that is clearly lower. */
static void evict_ended(struct cap *cap)
{
    if (cap->evictor > 0 && task_has_ended(cap->evictor, 0)) {
        cap->evictor = 0;
        cap->facts.ended = eviction_size(cap->trace, cap->ended);
    }
    uint64_t limit = allowance_for(&cap->facts).ended;
    if (cap->evictor <= 0 && cap->facts.ended > limit && limit < cap->evicted_to - cap->evicted_to / CAP_CHUNKS) {
        cap->evicted_to = limit;
        cap->evictor = eviction_start(cap->trace, cap->ended, limit);
    }
}

static void trim(struct supervisor *supervisor, unsigned spared, uint64_t limit)
{
    uint64_t *own = &supervisor->cap.facts.own;
    const char *output = supervisor->daemon.pid ? supervisor->daemon.session.output : NULL;
    uint64_t freed = *own > limit ? chunks_delete(supervisor->recording.fd, output, spared, *own - limit) : 0;
    *own -= MIN(*own, freed);
    if (freed)
        recording_note(&supervisor->recording, ST_JOURNAL_TRIMMED, "%s", "");
}

static void measure(struct supervisor *supervisor)
{
    struct cap *cap = &supervisor->cap;
    cap->facts.own = tree_size(supervisor->recording.fd, ".");
    cap->allowance = allowance_for(&cap->facts);
    supervisor->summarizer.most_bytes = cap->allowance.now / PART_FOR_SUMMARIES;
}

static void note_closed_chunk(struct supervisor *supervisor)
{
    supervisor->cap.closed_at[supervisor->home.shared->generation++ % CAP_CHUNKS] = g_get_monotonic_time();
}

static unsigned count_unread_chunks(const struct cap *cap, int64_t now)
{
    unsigned count = 0;
    for (size_t i = 0; i < CAP_CHUNKS; i++)
        count += cap->closed_at[i] && now < cap->closed_at[i] + SUMMARIZED_US;
    return count;
}

/* Giving space back waits for the summarizer unless the disk is nearly full, and keeping the cap does not. The newest
 * closed chunk goes last, since the one after it may have only just begun. */
static void keep_to_allowance(struct supervisor *supervisor, int64_t now)
{
    struct cap *cap = &supervisor->cap;
    measure(supervisor);
    uint64_t limit = cap->allowance.now;
    uint64_t chunk_limit = MAX(MIN(limit / CAP_CHUNKS, LARGEST_CHUNK), smallest_chunk(cap));
    uint64_t open =
        supervisor->daemon.pid ? chunks_open_size(supervisor->recording.fd, supervisor->daemon.session.output) : 0;
    if (open >= chunk_limit && session_rotate(&supervisor->daemon.session))
        note_closed_chunk(supervisor);
    uint64_t growth = chunk_limit - MIN(open, chunk_limit);
    uint64_t ahead = growth + chunk_limit; /* events reach the disk in bursts */
    unsigned unread = count_unread_chunks(cap, now);
    trim(supervisor, MAX(unread, 1), limit - MIN(limit, ahead));
    trim(supervisor, unread, limit);
    trim(supervisor, 1, cap->allowance.most - MIN(cap->allowance.most, ahead));
    trim(supervisor, 0, cap->allowance.most);
    trim(supervisor, 1, MAX(limit, cap->facts.free / PART_OF_FREE_UNREAD));
    uint64_t needed = cap->facts.own + (supervisor->daemon.pid ? 0 : smallest_chunk(cap));
    cap->has_room = cap->allowance.most >= cap->facts.least && (needed <= limit || (unread && supervisor->daemon.pid));
    cap->next_walk = now + (unread ? 0 : MIN((int64_t)(growth / FASTEST_BYTES_PER_US), LONGEST_PAUSE_US));
}

bool cap_enforce(struct supervisor *supervisor)
{
    struct cap *cap = &supervisor->cap;
    int64_t now = g_get_monotonic_time();
    bool has_news = false;
    if (now >= cap->next_look) {
        cap->next_look = now + G_TIME_SPAN_SECOND;
        cap->facts.free = buffers_free_space_at(supervisor->recording.fd);
        has_news = count_recordings(cap) || allowance_for(&cap->facts).now < cap->facts.own;
        evict_ended(cap);
    }
    if (has_news || now >= cap->next_walk)
        keep_to_allowance(supervisor, now);
    return cap->has_room && cap->facts.free >= (supervisor->daemon.pid ? CAP_RESERVE : 2 * CAP_RESERVE);
}

void cap_note_pause(struct supervisor *supervisor)
{
    note_closed_chunk(supervisor);
    supervisor->cap.next_walk = 0;
}

void cap_finish(struct supervisor *supervisor)
{
    struct cap *cap = &supervisor->cap;
    cap->facts.free = buffers_free_space_at(supervisor->recording.fd);
    count_recordings(cap);
    measure(supervisor);
    trim(supervisor, 2, cap->allowance.now);
    trim(supervisor, 1, cap->allowance.most);
    evict_ended(cap);
    if (cap->evictor > 0)
        task_has_ended(cap->evictor, EVICTION_LIMIT_US);
}
