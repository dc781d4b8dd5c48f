/* An iteration is a wait for a batch and the step after it. They fall into warm-up, turns of epoch, and steady state.
 */
#include "diagnose/compare.h"

#include <math.h>

#define BLOCKS 10
#define WARMING 3 /* times the median iteration */
#define MOST_WARM_UP 10

struct iteration {
    double wait, step;
    bool opens_epoch;
    guint position;
};

struct sums {
    guint first_steady;
    const struct loader *loader;
    double first[CAUSE_COUNT], later[CAUSE_COUNT];
};

static int ascending(const void *one, const void *other)
{
    return ORDER(*(const double *)one, *(const double *)other);
}

static GArray *numbers_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(double));
}

/* Neighbouring iterations are not independent, so the mean's error comes from the means of long blocks of them. */
static json_t *figure_of(GArray *values)
{
    const double *value = (const void *)values->data;
    guint count = values->len;
    guint blocks = MIN(count, BLOCKS);
    double mean = 0;
    double squares = 0;
    if (!count)
        return json_null();
    for (guint i = 0; i < count; i++)
        mean += value[i] / count;
    for (uint64_t block = 0; block < blocks; block++) {
        guint begin = block * count / blocks;
        guint end = (block + 1) * count / blocks;
        double off = -mean;
        for (guint i = begin; i < end; i++)
            off += value[i] / (end - begin);
        squares += off * off;
    }
    g_array_sort(values, ascending);
    return json_pack("{sI so so so so so}", "count", (json_int_t)count, "mean_s", json_figure(mean), "p10_s",
                     json_figure(value[count / 10]), "median_s", json_figure(value[count / 2]), "p90_s",
                     json_figure(value[count - 1 - count / 10]), "error_s",
                     blocks == BLOCKS ? json_figure(sqrt(squares / (blocks - 1) / blocks)) : json_null());
}

static GArray *iterations_of(const struct loader *loader, GArray *ends)
{
    GArray *iterations = g_array_new(FALSE, FALSE, sizeof(struct iteration));
    const struct wait *end = &g_array_index(loader->waits, struct wait, loader->waits->len);
    const struct wait *previous = NULL;
    double starting = 0;
    double ending = 0;
    EACH(struct wait, wait, loader->waits) {
        double seconds = wait->outcome == ST_REPLAY ? 0 : loader_exposure(loader, wait->begin, wait->end);
        bool last = wait + 1 == end || wait[1].epoch != wait->epoch;
        if (wait->outcome == ST_BATCH) {
            double step = last ? 0 : intervals_within(loader->loops, wait->end, wait[1].begin);
            step += seconds_between(wait->begin, wait->end) - seconds; /* training went on during a thread's wait */
            struct iteration iteration = {starting + seconds, step, !previous || previous->epoch != wait->epoch,
                                          (guint)(wait - (const struct wait *)(void *)loader->waits->data)};
            if (!last || iteration.opens_epoch) /* else the end of its step is not known */
                g_array_append_val(iterations, iteration);
            previous = wait;
            starting = 0;
        } else {
            *(wait->phase == ST_PHASE_ITER ? &starting : &ending) += seconds;
        }
        if (last) {
            g_array_append_val(ends, ending);
            ending = 0;
        }
    }
    return iterations;
}

static guint warm_up_length(const GArray *iterations)
{
    g_autoptr(GArray) lengths = numbers_new();
    EACH(struct iteration, iteration, iterations)
        g_array_append_val(lengths, ((double){iteration->wait + iteration->step}));
    g_array_sort(lengths, ascending);
    guint count = MIN(iterations->len, 1);
    for (; count < MIN(iterations->len / 2, MOST_WARM_UP); count++) {
        const struct iteration *next = &g_array_index(iterations, struct iteration, count);
        /* Against the upper quartile, since several workers deliver in bursts. */
        if (next->wait + next->step <= WARMING * g_array_index(lengths, double, lengths->len * 3 / 4))
            break;
    }
    return count;
}

static void add_to(json_t *sums, const char *key, double amount)
{
    json_object_set_new(sums, key, json_real(number_in(sums, key) + amount));
}

static void sum_causes(void *pointer, const struct wait *wait, const double seconds[CAUSE_COUNT])
{
    struct sums *sums = pointer;
    bool warming = wait < &g_array_index(sums->loader->waits, struct wait, sums->first_steady);
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        (warming ? sums->first : sums->later)[cause] += seconds[cause];
}

static json_t *causes_json(const double seconds[CAUSE_COUNT], double divisor)
{
    json_t *causes = json_object();
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        if (seconds[cause] > 0)
            add_to(causes, cause_names[cause], seconds[cause] / divisor);
    return causes;
}

/* By function and file name, since lines and folders move between versions. */
static void add_frames(json_t *sums, const struct model *model, profile *stacks, double seconds)
{
    g_autoptr(GArray) entries = profile_entries(stacks);
    double sampled = profile_seconds(stacks);
    EACH(struct profile_entry, entry, entries) {
        struct frame frames[MAX_FRAMES];
        int depth = frames_expand(model->frames, entry->stack, frames);
        if (!depth || sampled <= 0)
            continue;
        const struct frame *frame = &frames[explaining_frame(frames, depth)];
        g_autofree char *name = g_strdup_printf("%s (%s)", frame->function, base_name(frame->file));
        add_to(sums, name, seconds * entry->seconds / sampled);
    }
}

static void add_breakdowns(json_t *phases, const struct model *model, const struct loader *loader, guint first_steady,
                           guint warm_up)
{
    struct sums sums = {.first_steady = first_steady, .loader = loader};
    struct attribution attribution;
    double batches = (double)MAX(loader->batches, 1);
    json_t *waited = json_object();
    json_t *stepped = json_object();
    attribute(&attribution, model, loader, sum_causes, &sums);
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        add_frames(waited, model, attribution.charges[cause].stacks, attribution.charges[cause].seconds / batches);
    bool shares_thread = false; /* samples of the steps do not say whose steps they were */
    EACH_POINTER(struct loader, other, model->loaders)
        shares_thread |= other->thread == loader->thread && other->batches > loader->batches;
    if (!shares_thread && !loader->in_background)
        add_frames(stepped, model, loader->thread->steps, profile_seconds(loader->thread->steps) / batches);
    json_object_update_new(phases, json_pack("{so so so so}", "first_causes", causes_json(sums.first, 1), "causes",
                                             causes_json(sums.later, MAX(batches - warm_up, 1)), "frames", waited,
                                             "step_frames", stepped));
    attribution_clear(&attribution);
}

json_t *phases_of(const struct model *model, const struct loader *loader)
{
    enum { FIRST, OPENINGS, ENDS, STEADY, WAITS, STEPS, SERIES };
    static const char *const names[SERIES] = {"first_batch", "epoch_start", "epoch_end",
                                              "steady",      "steady_wait", "steady_step"};
    GArray *series[SERIES];
    for (int i = 0; i < SERIES; i++)
        series[i] = numbers_new();
    g_autoptr(GArray) iterations = iterations_of(loader, series[ENDS]);
    guint warm_up = model->trimmed ? 0 : warm_up_length(iterations);
    guint first_steady = 0;
    double first = 0;
    for (guint i = 0; i < iterations->len; i++) {
        const struct iteration *iteration = &g_array_index(iterations, struct iteration, i);
        double seconds = iteration->wait + iteration->step;
        if (i < warm_up) {
            first += seconds;
            first_steady = iteration->position + 1;
        } else if (iteration->opens_epoch) {
            g_array_append_val(series[OPENINGS], seconds);
        } else {
            g_array_append_val(series[STEADY], seconds);
            g_array_append_val(series[WAITS], iteration->wait);
            g_array_append_val(series[STEPS], iteration->step);
        }
    }
    if (warm_up)
        g_array_append_val(series[FIRST], first);
    json_t *phases = json_pack("{sI}", "warm_up_batches", (json_int_t)warm_up);
    for (int i = 0; i < SERIES; i++) {
        json_object_set_new(phases, names[i], figure_of(series[i]));
        g_array_unref(series[i]);
    }
    add_breakdowns(phases, model, loader, first_steady, warm_up);
    return phases;
}
