/* Why processes ended, by what only the recorder saw. A job that is told to end has not crashed. */
#include "failures/failures.h"

#include <signal.h>

static double seconds_into(const struct recording *recording, uint64_t time)
{
    return seconds_between(recording->began, time);
}

/* The kernel's count of kills is the machine's, so only one at the time of the death is taken for it. */
static void add_memory(struct death_evidence *death, const struct recording *recording)
{
    const struct memory_reading *before = NULL;
    for (guint i = 0; recording->memory && i < recording->memory->len; i++) {
        const struct memory_reading *reading = &g_array_index(recording->memory, struct memory_reading, i);
        double after_s = seconds_into(recording, reading->time) - death->at_s;
        if (after_s > NEAR_DEATH_S)
            break;
        bool is_near = after_s >= -NEAR_DEATH_S;
        if (before && is_near)
            death->oom_kills += start_of(reading->oom_kills, before->oom_kills);
        if (!death->knows_memory || !is_near || reading->left_kb < death->left_kb) {
            death->left_kb = reading->left_kb;
            death->memory_was_short = (double)reading->left_kb < SHORT_MEMORY * (double)reading->limit_kb;
        }
        death->knows_memory = true;
        before = reading;
    }
}

static bool follows_signal(const struct recording *recording, double at_s)
{
    double after_s = at_s - seconds_into(recording, recording->signalled_at);
    return recording->signal && after_s > -NEAR_DEATH_S && after_s < SIGNAL_GRACE_S;
}

static guint count_ended_by(const GArray *findings, int signal)
{
    guint count = 0;
    EACH(struct finding, finding, findings)
        count += finding->cause == CAUSE_worker_died && finding->death.signal == signal;
    return count;
}

/* A scheduler signals every process, and kills what is left after a while. */
static bool was_told_to_end(const struct death_evidence *death, const struct recording *recording, guint alike)
{
    bool was_signalled = follows_signal(recording, death->at_s);
    if (death->signal == SIGKILL)
        return was_signalled && recording->signal == SIGTERM && !death->oom_kills && !death->memory_was_short;
    return death->signal && !signal_is_crash(death->signal) &&
           ((was_signalled && recording->signal == death->signal) || recording->status == -death->signal || alike > 1);
}

/* Returns whether a worker ended by a signal to the job, and then has its death in `told`. */
static bool explain_workers(GArray *findings, const struct recording *recording, struct death_evidence *told)
{
    g_autoptr(GArray) all = g_array_copy(findings);
    for (guint i = findings->len; i-- > 0;) {
        struct finding *finding = &g_array_index(findings, struct finding, i);
        if (finding->cause != CAUSE_worker_died)
            continue;
        add_memory(&finding->death, recording);
        if (was_told_to_end(&finding->death, recording, count_ended_by(all, finding->death.signal))) {
            *told = finding->death;
            g_array_remove_index(findings, i);
        }
    }
    return findings->len < all->len;
}

static bool has_signal_note(const GArray *notes, int signal)
{
    EACH(struct note, note, notes)
        if (note->kind == NOTE_SIGNAL && note->signal == signal)
            return true;
    return false;
}

static double least_free_memory(const struct recording *recording)
{
    uint64_t least_kb = 0;
    for (guint i = 0; recording->memory && i < recording->memory->len; i++) {
        uint64_t left_kb = g_array_index(recording->memory, struct memory_reading, i).left_kb;
        least_kb = i ? MIN(least_kb, left_kb) : left_kb;
    }
    return (double)least_kb * 1024;
}

void endings_explain(struct diagnosis *diagnosis, const struct recording *recording)
{
    struct death_evidence told = {0};
    bool workers_were_told = false;
    EACH(struct loader_diagnosis, loader, diagnosis->loaders) {
        workers_were_told |= explain_workers(loader->findings, recording, &told);
        loader->conditions.free_memory_bytes = least_free_memory(recording);
    }
    EACH(struct rank_status, status, diagnosis->statuses) {
        struct finding *finding = &status->finding;
        if (status->condition != CONDITION_DIED)
            continue;
        add_memory(&finding->death, recording);
        bool missed_its_workers = workers_were_told && g_strcmp0(finding->subject, "RuntimeError") == 0;
        if (missed_its_workers || was_told_to_end(&finding->death, recording, 1)) {
            status->condition = CONDITION_ENDED;
            *finding = (struct finding){.loader = NO_LOADER};
        }
    }
    bool by_recorder = recording->exited && follows_signal(recording, seconds_into(recording, diagnosis->end));
    struct note note = {.kind = NOTE_SIGNALLED,
                        .signal = by_recorder ? recording->signal : told.signal,
                        .seconds = rounded(by_recorder ? seconds_into(recording, recording->signalled_at) : told.at_s)};
    if (note.signal && !has_signal_note(diagnosis->notes, note.signal))
        g_array_append_val(diagnosis->notes, note);
}
