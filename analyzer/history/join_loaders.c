/* One loader over two parts. */
#include "attribute/describe.h"
#include "history/join.h"

#include <math.h>

void tallies_join(GArray *earlier, const GArray *later)
{
    EACH(struct amount, amount, later)
        tally_add(earlier, amount->name, amount->value);
}

/* Each cell takes the state that was at its middle. */
static void join_timelines(int8_t earlier[TIMELINE_WIDTH], const int8_t later[TIMELINE_WIDTH], double weight)
{
    for (int cell = 0; cell < TIMELINE_WIDTH; cell++) {
        double at = (cell + 0.5) / TIMELINE_WIDTH;
        earlier[cell] = at < 1 - weight ? earlier[(int)(at / (1 - weight) * TIMELINE_WIDTH)]
                                        : later[(int)((at - 1 + weight) / weight * TIMELINE_WIDTH)];
    }
}

void workers_join(GArray *earlier, const GArray *later, double weight)
{
    for (guint i = 0; i < later->len; i++) {
        const struct worker_row *added = &g_array_index(later, struct worker_row, i);
        if (i == earlier->len) {
            g_array_append_val(earlier, *added);
            continue;
        }
        schema_join(&worker_schema, &g_array_index(earlier, struct worker_row, i), added, weight);
        join_timelines(g_array_index(earlier, struct worker_row, i).timeline, added->timeline, weight);
    }
}

static void join_finding(struct finding *earlier, const struct finding *later, bool in_one_epoch)
{
    double weight = weight_of(earlier->seconds, later->seconds);
    if (later->growth.grown_bytes > earlier->growth.grown_bytes)
        earlier->growth = later->growth;
    if (cause_kind(earlier->cause) != KIND_WAIT) /* of failures, the first counts */
        return;
    where_join(&earlier->where, &later->where, weight);
    hot_lines_join(&earlier->hot, &later->hot, weight);
    schema_join(&finding_schema, earlier, later, weight);
    earlier->wait.epochs -= in_one_epoch && earlier->wait.epochs > 1;
}

static void join_findings(GArray *earlier, const GArray *later, bool in_one_epoch)
{
    EACH(struct finding, added, later) {
        struct finding *known = (struct finding *)finding_of(earlier, added->cause);
        if (known)
            join_finding(known, added, in_one_epoch);
        else
            g_array_append_val(earlier, *added);
    }
}

static double mean_of(double earlier, double later, double weight)
{
    return earlier + weight * (later - earlier);
}

static void join_loads(struct loader_diagnosis *earlier, const struct loader_diagnosis *later, double between_s)
{
    struct load *load = &earlier->load;
    double by_fetches = weight_of((double)load->fetches, (double)later->load.fetches);
    load->mean_fetch_s = mean_of(load->mean_fetch_s, later->load.mean_fetch_s, by_fetches);
    load->median_fetch_s = mean_of(load->median_fetch_s, later->load.median_fetch_s, by_fetches);
    load->setup_s =
        mean_of(load->setup_s, later->load.setup_s, weight_of((double)load->setups, (double)later->load.setups));
    load->step_s =
        mean_of(load->step_s, later->load.step_s, weight_of((double)earlier->batches, (double)later->batches));
    schema_join(&load_schema, load, &later->load, weight_of(earlier->loop_s + between_s, later->loop_s));
}

static void join_steps(GArray *earlier, const GArray *later, double weight)
{
    double total_ms = 0;
    weight = !earlier->len ? 1 : !later->len ? 0 : weight;
    EACH(struct step_cost, step, earlier)
        total_ms += step->ms_per_sample *= 1 - weight;
    EACH(struct step_cost, added, later) {
        guint at = 0;
        while (at < earlier->len && g_array_index(earlier, struct step_cost, at).name != added->name)
            at++;
        if (at == earlier->len)
            g_array_append_val(earlier, ((struct step_cost){.name = added->name}));
        g_array_index(earlier, struct step_cost, at).ms_per_sample += weight * added->ms_per_sample;
        total_ms += weight * added->ms_per_sample;
    }
    EACH(struct step_cost, step, earlier)
        step->share = rounded(step->ms_per_sample / total_ms);
    SORT_LARGEST_FIRST(earlier, struct step_cost, share);
}

static void join_limits(GArray *earlier, const GArray *later, double weight)
{
    EACH(struct limit, limit, earlier)
        EACH(struct limit, added, later)
            if (limit->kind == added->kind)
                *limit = (struct limit){limit->kind, mean_of(limit->value, added->value, weight), limit->by_worker,
                                        mean_of(limit->least, added->least, weight),
                                        mean_of(limit->most, added->most, weight)};
}

double loader_join(struct loader_diagnosis *earlier, struct loader_diagnosis *later)
{
    bool in_one_epoch = earlier->last.is_open && later->first.is_open && earlier->last.epoch == later->first.epoch;
    double idle_s = earlier->last.idle_s + later->first.idle_s;
    double between_s = in_one_epoch ? MAX(seconds_between(earlier->last.time, later->first.time) - idle_s, 0) : 0;
    double uncounted_s = MAX(between_s - earlier->last.counted_s - later->first.counted_s, 0);
    double by_loops = weight_of(earlier->loop_s, later->loop_s);
    double by_time = weight_of(seconds_between(earlier->time.begin, earlier->time.end),
                               seconds_between(earlier->time.end, later->time.end));

    predictions_join(earlier, later, between_s);
    join_findings(earlier->findings, later->findings, in_one_epoch);
    workers_join(earlier->workers, later->workers, by_time);
    join_limits(earlier->limits, later->limits, by_loops);
    join_steps(earlier->steps, later->steps, weight_of((double)earlier->batches, (double)later->batches));
    slow_items_join(earlier->slowest, later->slowest);
    tallies_join(earlier->queued_by_library, later->queued_by_library);
    history_extend(earlier->history, later->history);
    join_loads(earlier, later, between_s);
    earlier->share_error = hypot((1 - by_loops) * earlier->share_error, by_loops * later->share_error);
    earlier->last = later->last;
    earlier->without_training &= later->without_training;

    bool had_gradients = !earlier->options.no_grad || !later->options.no_grad;
    schema_join(&loader_schema, earlier, later, weight_of(earlier->wait_s, later->wait_s));
    earlier->options.no_grad = !had_gradients;
    earlier->options.num_workers = earlier->workers->len;
    earlier->epochs -= in_one_epoch && earlier->epochs > 1;
    earlier->loop_s += between_s;
    return uncounted_s;
}
