/* Judges the ranks as one job: whether they wait for each other, what that makes the job's wait, and who is late. */
#include "ranks/rank_status.h"

#include <math.h>

static int by_wait(const void *one, const void *other)
{
    return ORDER((*(struct trainer *const *)other)->wait_s, (*(struct trainer *const *)one)->wait_s);
}

/* Of each process that is a rank, the thread that trained longest. The one that waited most comes first. */
static GPtrArray *ranks_of(const struct diagnosis *diagnosis)
{
    GPtrArray *ranks = g_ptr_array_new();
    EACH(struct trainer, trainer, diagnosis->trainers) {
        bool is_main = trainer->rank >= 0;
        EACH(struct trainer, other, diagnosis->trainers)
            is_main &= other->pid != trainer->pid || other->rank != trainer->rank || other->host != trainer->host ||
                       other->wall_s <= trainer->wall_s;
        if (is_main)
            g_ptr_array_add(ranks, trainer);
    }
    g_ptr_array_sort(ranks, by_wait);
    return ranks;
}

static int position_of(const struct diagnosis *diagnosis, const struct trainer *trainer)
{
    return (int)(trainer - (const struct trainer *)(const void *)diagnosis->trainers->data);
}

static bool waited_in_collectives(const struct trainer *trainer, const struct trainer *late)
{
    return trainer->collective_s > 0 && trainer->collective_s >= HELD_UP * (late->wait_s - trainer->wait_s);
}

static bool took_as_long(const struct trainer *trainer, const struct trainer *late)
{
    return late->pace.batches && trainer->pace.batches == late->pace.batches &&
           fabs(late->wall_s - trainer->wall_s) < MOST_DRIFT * (late->wait_s - trainer->wait_s);
}

/* For ranks whose steps cannot be compared, or whose sample of steps missed the few long waits. */
static bool totals_agree(const GPtrArray *ranks)
{
    const struct trainer *late = ranks->pdata[0];
    guint ahead = 0;
    guint held = 0;
    EACH_POINTER(struct trainer, trainer, ranks) {
        bool is_ahead = trainer->rank != late->rank && late->wait_s > MUCH_MORE * trainer->wait_s;
        ahead += is_ahead;
        held += is_ahead && (waited_in_collectives(trainer, late) || took_as_long(trainer, late));
    }
    return held && held >= HELD_UP * ahead;
}

static struct lockstep compare_steps(const GPtrArray *ranks)
{
    g_autoptr(GPtrArray) with_steps = g_ptr_array_new();
    bool several = false;
    const struct trainer *late = ranks->pdata[0];
    EACH_POINTER(struct trainer, trainer, ranks)
        if (trainer->pace.steps->len) {
            g_ptr_array_add(with_steps, trainer);
            several |= trainer->rank != late->rank;
        }
    return several && late->pace.steps->len ? lockstep_of(with_steps) : (struct lockstep){0};
}

/* Without the pauses, in which a rank may be at a barrier while another evaluates or saves. */
static double collective_in_steps(const struct trainer *trainer)
{
    return MAX(trainer->collective_s - tally_of(trainer->sections, "pauses"), 0);
}

/* The rank that is least idle, for data or in collectives, if the others wait in collectives much longer. */
static const struct trainer *slow_in_its_steps(const GPtrArray *ranks)
{
    const struct trainer *busiest = NULL;
    EACH_POINTER(struct trainer, trainer, ranks)
        if (trainer->where.count && trainer->wall_s > 0 &&
            (!busiest || trainer->wait_s + trainer->collective_s < busiest->wait_s + busiest->collective_s))
            busiest = trainer;
    if (!busiest)
        return NULL;
    const struct trainer *other = ranks->pdata[busiest == ranks->pdata[0]];
    double notable_s = STALL_SHARE * busiest->wall_s;
    bool waits_for_it = collective_in_steps(other) - busiest->collective_s >= notable_s &&
                        other->wait_s + other->collective_s - busiest->wait_s - busiest->collective_s >= notable_s;
    return waits_for_it && fabs(other->wall_s - busiest->wall_s) < notable_s ? busiest : NULL;
}

void ranks_judge(struct diagnosis *diagnosis)
{
    g_autoptr(GPtrArray) ranks = ranks_of(diagnosis);
    struct ranks *job = &diagnosis->ranks;
    *job = (struct ranks){.count = (int)ranks->len, .slowest = NO_TRAINER};
    if (ranks->len < 2)
        return;
    const struct trainer *late = ranks->pdata[0];
    const struct trainer *slowest = slow_in_its_steps(ranks);
    struct lockstep steps = compare_steps(ranks);
    job->together = steps.round_batches || slowest || totals_agree(ranks);
    if (!job->together)
        return;
    job->round_batches = steps.round_batches;
    job->sampled = steps.sampled;
    job->slowest = slowest ? position_of(diagnosis, slowest) : NO_TRAINER;
    double least_wait_s = late->wait_s;
    EACH_POINTER(struct trainer, trainer, ranks) {
        job->wall_s = MAX(job->wall_s, trainer->wall_s);
        least_wait_s = trainer->wall_s > 0 ? trainer->wait_s : least_wait_s;
    }
    double latest_s = MIN(steps.round_batches ? steps.wait_s : late->wait_s, job->wall_s);
    bool never_held = slowest && slowest->collective_s < HELD_UP * (latest_s - slowest->wait_s);
    if (never_held || steps.hidden) {
        job->wait_s = never_held ? slowest->wait_s : least_wait_s;
        job->hidden = latest_s - job->wait_s >= STALL_SHARE * job->wall_s;
    } else { /* the job loses no more than its busiest rank is idle */
        job->wait_s = slowest ? MIN(latest_s, slowest->wait_s + slowest->collective_s) : latest_s;
    }
}

static double wait_for_pace_of_workers(const struct diagnosis *diagnosis, const struct trainer *trainer)
{
    double fetching_s = 0;
    EACH(int, id, trainer->loaders) {
        const struct loader_diagnosis *loader = diagnosis_loader(diagnosis, *id);
        if (loader->options.num_workers)
            fetching_s += loader->load.mean_fetch_s * (double)loader->batches / loader->options.num_workers;
    }
    return fetching_s - (diagnosis->ranks.wall_s - diagnosis->ranks.wait_s);
}

/* What a rank would wait if no other held it up. Of ranks with equally slow workers, the one that began last does all
 * the waiting for fetches, and the others' workers catch up while they wait for it. Its other waits, such as for
 * workers to start, the others may have too. */
static double wait_alone(const struct diagnosis *diagnosis, const struct trainer *trainer, const struct trainer *late)
{
    double other_waits_s = MAX(late->wait_s - wait_for_pace_of_workers(diagnosis, late), 0);
    return wait_for_pace_of_workers(diagnosis, trainer) + MIN(other_waits_s, trainer->wait_s);
}

/* The ranks that wait about as long as the first, or would. */
struct slow_ranks {
    guint count;
    double mean_wait_s, late_share;
};

static struct slow_ranks mark_slow_ranks(const struct diagnosis *diagnosis, const GPtrArray *ranks)
{
    const struct trainer *late = ranks->pdata[0];
    struct slow_ranks slow = {0};
    EACH_POINTER(struct trainer, trainer, ranks) {
        double alone_s = wait_alone(diagnosis, trainer, late);
        trainer->pace.late = MUCH_MORE * trainer->wait_s > late->wait_s || alone_s >= EQUALLY_SLOW * late->wait_s;
        slow.count += trainer->pace.late;
        slow.mean_wait_s += trainer->pace.late ? MAX(trainer->wait_s, alone_s) : 0;
        slow.late_share += trainer->pace.late ? trainer->pace.late_share : 0;
    }
    slow.mean_wait_s /= MAX(slow.count, 1);
    return slow;
}

/* Ranks that share cores take turns on them, and one that has no core while it fetches has lent it to another. */
static double share_lent(const GPtrArray *ranks)
{
    const struct trainer *late = ranks->pdata[0];
    double queued_s = 0;
    double wait_s = 0;
    EACH_POINTER(struct trainer, trainer, ranks) {
        if (trainer->host != late->host)
            return 0;
        queued_s += trainer->pace.late ? trainer->pace.queued_s : 0;
        wait_s += trainer->pace.late ? trainer->wait_s : 0;
    }
    return wait_s > 0 ? MIN(queued_s / wait_s, 1) : 0;
}

static const struct finding *largest_finding(const struct diagnosis *diagnosis, const struct trainer *trainer,
                                             bool *dispatches)
{
    const struct finding *largest = NULL;
    EACH(int, id, trainer->loaders) {
        const struct loader_diagnosis *loader = diagnosis_loader(diagnosis, *id);
        *dispatches |= loader->options.dispatches;
        EACH(struct finding, finding, loader->findings)
            if (cause_kind(finding->cause) == KIND_WAIT && (!largest || finding->seconds > largest->seconds))
                largest = finding;
    }
    return largest;
}

/* Counts the ranks that were held up, and for how long. Without steps, that is no more than was seen of it. */
static void measure_victims(struct ranks *job, const GPtrArray *ranks, struct straggler_evidence *evidence)
{
    const struct trainer *late = ranks->pdata[0];
    double collective_s = 0;
    EACH_POINTER(struct trainer, trainer, ranks) {
        double ahead_s = MAX(job->wait_s - trainer->wait_s, 0);
        bool by_pace = job->round_batches && trainer->pace.steps->len;
        if (trainer->pace.late && !job->in_turn)
            continue;
        evidence->victims++;
        evidence->victim_wait_s +=
            by_pace || took_as_long(trainer, late) ? ahead_s : MIN(trainer->collective_s, ahead_s);
        job->usual_wait_s += trainer->wait_s;
        collective_s += trainer->collective_s;
    }
    job->in_collectives = collective_s >= HELD_UP * evidence->victim_wait_s;
    job->usual_wait_s = rounded(job->usual_wait_s / evidence->victims);
    evidence->victim_wait_s = rounded(evidence->victim_wait_s / evidence->victims);
}

static bool find_straggler(struct diagnosis *diagnosis, const GPtrArray *ranks, struct finding *into)
{
    struct ranks *job = &diagnosis->ranks;
    const struct trainer *late = ranks->pdata[0];
    struct slow_ranks slow = mark_slow_ranks(diagnosis, ranks);
    bool are_few = 2 * slow.count <= ranks->len;
    job->in_turn = job->wait_s >= IN_TURN * slow.mean_wait_s && !(are_few && slow.late_share >= MOSTLY_LATEST);
    if (!slow.count || (!are_few && !job->in_turn))
        return false;
    struct straggler_evidence evidence = {.trainer = position_of(diagnosis, late)};
    const struct finding *cause = largest_finding(diagnosis, late, &evidence.dispatches);
    measure_victims(job, ranks, &evidence);
    if (!cause || evidence.victim_wait_s * (1 - share_lent(ranks)) < STALL_SHARE * job->wall_s)
        return false;
    evidence.loader = cause->loader;
    evidence.cause = cause->cause;
    *into = (struct finding){.cause = CAUSE_rank_straggler,
                             .loader = NO_LOADER,
                             .seconds = evidence.victim_wait_s,
                             .where = cause->where,
                             .straggler = evidence};
    return true;
}

bool ranks_find_straggler(struct diagnosis *diagnosis, struct finding *into)
{
    struct ranks *job = &diagnosis->ranks;
    if (!job->together || job->hidden)
        return false;
    g_autoptr(GPtrArray) ranks = ranks_of(diagnosis);
    bool found = find_straggler(diagnosis, ranks, into);
    job->in_turn &= found;
    EACH_POINTER(struct trainer, trainer, ranks) {
        trainer->pace.late &= found && !job->in_turn;
        job->late += trainer->pace.late;
    }
    return found;
}
