/* Compares the ranks' steps by number. Ranks that wait for each other take equally long from one meeting to the next,
 * whoever waited for data and wherever the others waited for that rank. */
#include "ranks/rank_status.h"

#include <math.h>

struct round {
    double wait_s, length_s;
};

/* Sums over the rounds of one length. The last two are means over the other ranks. */
struct comparison {
    int round_batches;
    double beyond_s; /* that the latest rank waited longer than the first trainer, within that one's round */
    double ahead_s;  /* that the other ranks waited less than the latest */
    double held_s;   /* and the part of that by which the rest of their round was longer */
};

static struct trainer *trainer_at(const GPtrArray *trainers, guint position)
{
    return trainers->pdata[position];
}

static void keep_common(GArray *steps, const GArray *others)
{
    guint kept = 0;
    guint other = 0;
    EACH(struct rank_step, step, steps) {
        while (other < others->len && rank_step_order(&g_array_index(others, struct rank_step, other), step) < 0)
            other++;
        if (other < others->len && rank_step_order(&g_array_index(others, struct rank_step, other), step) == 0) {
            g_array_index(steps, struct rank_step, kept++) = *step;
            other++;
        }
    }
    g_array_set_size(steps, kept);
}

static guint end_of_round(const GArray *steps, guint first, int batches)
{
    const struct rank_step *all = (const void *)steps->data;
    guint end = first + 1;
    while (end < steps->len && all[end].epoch == all[first].epoch &&
           all[end].number / (uint32_t)batches == all[first].number / (uint32_t)batches)
        end++;
    return end;
}

/* Its length is NAN if that of a step is unknown. */
static struct round round_of(const struct trainer *trainer, guint first, guint end)
{
    struct round round = {0, 0};
    for (guint i = first; i < end; i++) {
        const struct rank_step *step = &g_array_index(trainer->pace.steps, struct rank_step, i);
        round.wait_s += step->wait_s;
        round.length_s += step->length_s < 0 ? NAN : step->length_s;
    }
    return round;
}

/* If `latest_rounds` is not NULL, adds each round of the rank that was latest in it, and credits that rank. */
static struct comparison compare_rounds(const GPtrArray *trainers, int batches, GArray *latest_rounds)
{
    const GArray *steps = trainer_at(trainers, 0)->pace.steps;
    g_autofree struct round *rounds = g_new0(struct round, trainers->len);
    struct comparison sums = {.round_batches = batches};
    for (guint first = 0, end = 0; first < steps->len; first = end) {
        guint latest = 0;
        end = end_of_round(steps, first, batches);
        for (guint i = 0; i < trainers->len; i++) {
            rounds[i] = round_of(trainer_at(trainers, i), first, end);
            latest = rounds[i].wait_s > rounds[latest].wait_s ? i : latest;
        }
        sums.beyond_s += MAX(fmin(rounds[latest].wait_s, rounds[0].length_s) - rounds[0].wait_s, 0);
        for (guint i = 0; i < trainers->len; i++) {
            double ahead_s = (rounds[latest].wait_s - rounds[i].wait_s) / (trainers->len - 1);
            double apart_s = fabs(rounds[latest].length_s - rounds[i].length_s) / (trainers->len - 1);
            trainer_at(trainers, latest)->pace.late_share += latest_rounds ? ahead_s : 0;
            sums.ahead_s += isnan(apart_s) ? 0 : ahead_s;
            sums.held_s += isnan(apart_s) ? 0 : MAX(ahead_s - apart_s, 0);
        }
        if (latest_rounds && !isnan(rounds[latest].length_s))
            g_array_append_val(latest_rounds, rounds[latest]);
    }
    return sums;
}

/* With gradient accumulation, or a device that the host runs ahead of, ranks meet only after several batches. */
static struct comparison best_rounds(const GPtrArray *trainers)
{
    struct comparison best = {.round_batches = 0};
    for (int batches = 1; batches <= LONGEST_ROUND; batches++) {
        struct comparison tried = compare_rounds(trainers, batches, NULL);
        if (tried.held_s > CLEARLY_BETTER * best.held_s && tried.held_s >= HELD_UP * tried.ahead_s)
            best = tried;
    }
    return best;
}

/* Ranks that wait for each other cannot drift apart, so over many steps their noise cancels. They may begin and end at
 * different times, though. */
static bool keep_one_pace(const GPtrArray *trainers, struct comparison rounds)
{
    const GArray *leading = trainer_at(trainers, 0)->pace.steps;
    guint edge = leading->len >= 2 * FEWEST_ROUNDS * (guint)rounds.round_batches ? (guint)rounds.round_batches : 0;
    double drift_s = 0;
    for (guint rank = 1; rank < trainers->len; rank++) {
        double apart_s = 0;
        for (guint i = edge; i < leading->len - edge; i++) {
            float one = g_array_index(leading, struct rank_step, i).length_s;
            float other = g_array_index(trainer_at(trainers, rank)->pace.steps, struct rank_step, i).length_s;
            apart_s += one < 0 || other < 0 ? 0 : one - other;
        }
        drift_s += fabs(apart_s) / (trainers->len - 1);
    }
    return drift_s <= MOST_DRIFT * rounds.ahead_s;
}

static struct round median_of(GArray *rounds)
{
    SORT_LARGEST_FIRST(rounds, struct round, wait_s);
    double wait_s = g_array_index(rounds, struct round, rounds->len / 2).wait_s;
    SORT_LARGEST_FIRST(rounds, struct round, length_s);
    return (struct round){wait_s, g_array_index(rounds, struct round, rounds->len / 2).length_s};
}

/* A rank that has time to spare, as another's step is slower, waits for data at no cost. That shows only where its
 * waits vary: the rounds with the long ones take no longer than the rest. */
static bool waits_are_hidden(const GArray *rounds)
{
    g_autoptr(GArray) longer = ARRAY_OF(struct round);
    g_autoptr(GArray) shorter = ARRAY_OF(struct round);
    double wait_s = 0;
    EACH(struct round, round, rounds)
        wait_s += round->wait_s;
    EACH(struct round, round, rounds)
        g_array_append_val(round->wait_s * rounds->len > wait_s ? longer : shorter, *round);
    if (longer->len < FEWEST_ROUNDS || shorter->len < FEWEST_ROUNDS)
        return false;
    struct round high = median_of(longer);
    struct round low = median_of(shorter);
    double more_s = high.wait_s - low.wait_s;
    return more_s * longer->len >= HELD_UP * wait_s && high.length_s - low.length_s < HIDDEN_WAIT * more_s;
}

/* What the other ranks waited in all, over what they waited in the steps that were kept. */
static double scale_of_sample(const GPtrArray *trainers)
{
    double all_s = 0;
    double kept_s = 0;
    for (guint i = 1; i < trainers->len; i++) {
        const struct trainer *trainer = trainer_at(trainers, i);
        all_s += trainer->wait_s;
        kept_s += round_of(trainer, 0, trainer->pace.steps->len).wait_s;
    }
    return kept_s > 0 ? all_s / kept_s : 1;
}

struct lockstep lockstep_of(const GPtrArray *trainers)
{
    const struct trainer *first = trainer_at(trainers, 0);
    bool sampled = first->pace.sampled;
    for (guint i = 1; i < trainers->len; i++) {
        keep_common(first->pace.steps, trainer_at(trainers, i)->pace.steps);
        sampled |= trainer_at(trainers, i)->pace.sampled;
    }
    for (guint i = 1; i < trainers->len; i++)
        keep_common(trainer_at(trainers, i)->pace.steps, first->pace.steps);
    struct comparison best = best_rounds(trainers);
    if (!best.round_batches || !keep_one_pace(trainers, best))
        return (struct lockstep){0};

    g_autoptr(GArray) latest_rounds = ARRAY_OF(struct round);
    double lost_s = 0;
    compare_rounds(trainers, best.round_batches, latest_rounds);
    EACH_POINTER(struct trainer, trainer, trainers)
        lost_s += trainer->pace.late_share;
    EACH_POINTER(struct trainer, trainer, trainers)
        trainer->pace.late_share = rounded(trainer->pace.late_share / lost_s);
    return (struct lockstep){.round_batches = best.round_batches,
                             .sampled = sampled,
                             .hidden = waits_are_hidden(latest_rounds),
                             .wait_s = first->wait_s + best.beyond_s * (sampled ? scale_of_sample(trainers) : 1)};
}
