#include "record/watch.h"

#include "base/problem.h"

#include <glib.h>
#include <signal.h>

#define TICKS_PER_S (1000 / WATCH_TICK_MS)
#define STOPPED_TICKS (1 * TICKS_PER_S)
#define WRITER_DIED "A process died while it was writing an event"
#define HOME_REMOVED "The recorder's files in the temporary folder were removed"
#define REACHES_DISK_US (SESSION_SWITCH_TIMER_US * 5 / 4)
#define STALE_TICKS (3 * TICKS_PER_S)
#define TOUCH_TICKS (30UL * TICKS_PER_S)
#define LONGEST_BACKOFF 8 /* 2^8 seconds */
#define STOP_LIMIT_MS 15000
#define WEDGED_STOP_LIMIT_MS 2000

static const char *const troubles[] = {
    [DAEMON_STOPPED] = "The LTTng daemon was stopped by a signal",
    [DAEMON_DEAD] = "The LTTng daemon died",
    [DAEMON_CONSUMER_DEAD] = "The LTTng consumer daemon died",
};

static void note_gap(const struct supervisor *supervisor, const char *cause)
{
    recording_note(&supervisor->recording, ST_JOURNAL_GAP, "%s, so a few seconds of events may be missing.", cause);
}

static void note_no_room(const struct supervisor *supervisor)
{
    const char *cause = supervisor->cap.has_room
                            ? "The trace's disk was full"
                            : "This recorder's share of the size cap was too small (see --max-size)";
    recording_note(&supervisor->recording, ST_JOURNAL_GAP, "%s, so nothing was recorded until it had room again.",
                   cause);
}

static bool has_home(const struct supervisor *supervisor)
{
    return home_is_whole(&supervisor->home) && daemon_is_reachable(&supervisor->home);
}

/* Returns true if everything reached the disk. */
static bool retire(struct supervisor *supervisor, int limit_ms)
{
    kill(-supervisor->daemon.pid, SIGCONT);
    bool saved =
        daemon_health(&supervisor->daemon) != DAEMON_DEAD && session_stop(&supervisor->daemon.session, limit_ms);
    if (!saved && !has_home(supervisor) && daemon_health(&supervisor->daemon) == DAEMON_WELL)
        g_usleep(REACHES_DISK_US); /* it cannot be asked to write its buffers */
    daemon_kill(&supervisor->daemon);
    return saved;
}

/* Frees the slots of writers that died inside a tracepoint, and tells whether there was one. */
static bool evict_stale_writers(struct watch *watch, struct st_shared_state *shared)
{
    bool found = false;
    for (size_t i = 0; i < ST_SHARED_WRITERS; i++) {
        uint32_t ticket = shared->writers[i];
        watch->writers[i].ticks = ticket && ticket == watch->writers[i].ticket ? watch->writers[i].ticks + 1 : 0;
        watch->writers[i].ticket = ticket;
        if (watch->writers[i].ticks >= STALE_TICKS)
            found |= atomic_compare_exchange_strong(&shared->writers[i], &ticket, 0);
    }
    return found;
}

static const char *find_trouble(struct watch *watch, struct supervisor *supervisor)
{
    enum daemon_health health = daemon_health(&supervisor->daemon);
    watch->stopped_ticks = health == DAEMON_STOPPED ? watch->stopped_ticks + 1 : 0;
    if (health != DAEMON_WELL && (health != DAEMON_STOPPED || watch->stopped_ticks >= STOPPED_TICKS))
        return troubles[health];
    if (!has_home(supervisor))
        return HOME_REMOVED;
    return evict_stale_writers(watch, supervisor->home.shared) ? WRITER_DIED : NULL;
}

static void revive(struct watch *watch, struct supervisor *supervisor)
{
    if (watch->tick < watch->next_attempt)
        return;
    if (home_restore(&supervisor->home) &&
        daemon_start(&supervisor->daemon, &supervisor->home, supervisor->recording.fd)) {
        watch->failed_attempts = 0;
        supervisor->home.shared->daemon++;
        return;
    }
    if (watch->failed_attempts++ == 0)
        recording_note(&supervisor->recording, ST_JOURNAL_GAP, "Recording could not be resumed at once: %s",
                       problem_text());
    watch->next_attempt = watch->tick + ((unsigned long)TICKS_PER_S << MIN(watch->failed_attempts, LONGEST_BACKOFF));
}

void watch_tick(struct watch *watch, struct supervisor *supervisor)
{
    if (++watch->tick % TOUCH_TICKS == 0)
        recording_touch(&supervisor->recording);
    if (watch->tick % TICKS_PER_S == 0 && !watch->is_abandoned && !recording_exists(&supervisor->recording)) {
        watch->is_abandoned = true; /* or it would fill the disk with files that have no name */
        supervisor->home.shared->recording = 0;
        daemon_kill(&supervisor->daemon);
    }
    if (watch->is_abandoned)
        return;
    if (!supervisor->daemon.pid) {
        if (cap_enforce(supervisor))
            revive(watch, supervisor);
        return;
    }
    const char *trouble = find_trouble(watch, supervisor);
    if (trouble) {
        note_gap(supervisor, trouble);
        retire(supervisor, WEDGED_STOP_LIMIT_MS);
        revive(watch, supervisor);
    } else if (!cap_enforce(supervisor)) {
        note_no_room(supervisor);
        retire(supervisor, WEDGED_STOP_LIMIT_MS);
        cap_note_pause(supervisor);
    }
}

static bool has_writers(const struct st_shared_state *shared)
{
    for (size_t i = 0; i < ST_SHARED_WRITERS; i++)
        if (shared->writers[i])
            return true;
    return false;
}

/* A living writer gives its ticket back within milliseconds. */
static bool has_dead_writer(const struct st_shared_state *shared)
{
    for (int tries = 0; tries < 20 && has_writers(shared); tries++)
        g_usleep(5000);
    return has_writers(shared);
}

void watch_finish(struct supervisor *supervisor)
{
    if (!supervisor->daemon.pid)
        return;
    enum daemon_health health = daemon_health(&supervisor->daemon);
    bool writer_died = has_dead_writer(supervisor->home.shared); /* LTTng may report a wedged buffer as saved */
    bool doubtful = health != DAEMON_WELL || writer_died;
    bool saved = retire(supervisor, doubtful ? WEDGED_STOP_LIMIT_MS : STOP_LIMIT_MS);
    if (health != DAEMON_WELL)
        note_gap(supervisor, troubles[health]);
    else if (buffers_free_space_at(supervisor->recording.fd) < CAP_RESERVE)
        note_no_room(supervisor);
    else if (!has_home(supervisor))
        note_gap(supervisor, HOME_REMOVED);
    else if (writer_died)
        note_gap(supervisor, WRITER_DIED);
    else if (!saved)
        note_gap(supervisor, "LTTng did not finish writing its buffers at the end");
}
