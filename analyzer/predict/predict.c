/* The settings that are worth simulating, the one to recommend, and the caveats. */
#include "predict/predict.h"
#include "base/units.h"
#include "diagnose/thresholds.h"
#include "predict/simulation.h"

#include <math.h>

#define MOST_WORKERS 128
#define ALWAYS_TRIED 8 /* workers */
#define DEFAULT_PREFETCH 2
#define MOST_PREFETCH 4096
#define DEEPER_PREFETCH 4 /* times the present one */
#define COST_OF_WORKER 8  /* more than all changes of other options together */

enum option { PERSISTENT_WORKERS, PREFETCH_FACTOR, IN_ORDER, OPTION_COUNT };

struct row {
    struct setting setting;
    double loop_s;
};

struct table {
    const struct loader *loader;
    const struct loader_diagnosis *diagnosed;
    struct workload workload;
    struct setting now;
    double steps_s, simulated_s;
    GArray *rows;
};

static int changes(const struct table *table, struct setting setting)
{
    return (setting.persistent != table->now.persistent) + 2 * (setting.prefetch != table->now.prefetch) +
           4 * (setting.in_order != table->now.in_order); /* weighed by what each costs the user */
}

/* What the simulation of the run itself misses is added back, in step with the waiting that is left. */
static double predicted_s(const struct table *table, struct setting setting)
{
    double seconds = simulate_loop(&table->workload, setting);
    double left = CLAMP((seconds - table->steps_s) / MAX(table->simulated_s - table->steps_s, 1e-9), 0, 1);
    double missed = table->loader->loop_s - table->simulated_s;
    return table->now.workers ? MAX(seconds + left * missed, MIN(seconds, table->steps_s)) : seconds;
}

static void add_row(struct table *table, struct setting setting)
{
    EACH(struct row, row, table->rows)
        if (row->setting.workers == setting.workers && changes(table, row->setting) == changes(table, setting))
            return;
    bool is_now = setting.workers == table->now.workers && !changes(table, setting);
    struct row row = {setting, is_now ? table->loader->loop_s : predicted_s(table, setting)};
    g_array_append_val(table->rows, row);
}

/* The fewest workers and changes that come near the best. More workers count only where a core is free. */
static const struct row *cheapest(const struct table *table)
{
    const struct load *load = &table->diagnosed->load;
    uint32_t most = load->free_cores < USABLE_CORE ? table->now.workers : UINT32_MAX;
    const struct row *chosen = NULL;
    double best = INFINITY;
    EACH(struct row, row, table->rows)
        best = row->setting.workers <= most ? MIN(best, row->loop_s) : best;
    EACH(struct row, row, table->rows) {
        int64_t cost = (int64_t)row->setting.workers * COST_OF_WORKER + changes(table, row->setting);
        if (row->setting.workers <= most && row->loop_s <= NEAR_BEST * best &&
            (!chosen || cost < (int64_t)chosen->setting.workers * COST_OF_WORKER + changes(table, chosen->setting)))
            chosen = row;
    }
    return chosen ? chosen : (const void *)table->rows->data;
}

/* Each other option is tried alone, then with those before it that helped. */
static void add_options(struct table *table, uint32_t workers)
{
    uint32_t burst = table->diagnosed->longest_burst;
    uint32_t before = MAX(table->now.workers, 1);
    struct setting base = table->now;
    base.workers = workers;
    struct setting together = base;
    for (enum option option = 0; option < OPTION_COUNT && workers; option++) {
        struct setting tried[] = {base, together};
        for (int i = 0; i < 2; i++) {
            tried[i].persistent |= option == PERSISTENT_WORKERS && table->loader->epochs > 1;
            if (option == PREFETCH_FACTOR)
                tried[i].prefetch =
                    burst ? MAX((burst + before - 1) / before, base.prefetch + 1) : DEEPER_PREFETCH * base.prefetch;
            tried[i].in_order &= option != IN_ORDER || workers == 1;
            add_row(table, tried[i]);
        }
        if (NEAR_BEST * predicted_s(table, tried[1]) < predicted_s(table, together))
            together = tried[1];
    }
}

static void fill(struct table *table)
{
    static const uint32_t counts[] = {1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, MOST_WORKERS};
    uint32_t most = MAX(MAX(MOST_GROWTH * table->now.workers, (uint32_t)table->workload.cores), ALWAYS_TRIED);
    struct setting setting = table->now;
    double earlier = INFINITY;
    bool gaining = true;
    for (size_t i = 0; i < G_N_ELEMENTS(counts) && counts[i] <= most && (gaining || counts[i] <= ALWAYS_TRIED); i++) {
        if (table->now.workers < counts[i])
            add_row(table, table->now);
        setting.workers = counts[i];
        add_row(table, setting);
        double seconds = g_array_index(table->rows, struct row, table->rows->len - 1).loop_s;
        gaining = seconds < STILL_GAINING * earlier || counts[i] < table->now.workers;
        earlier = seconds;
    }
    add_row(table, table->now);
    uint32_t chosen = cheapest(table)->setting.workers;
    add_options(table, table->now.workers);
    if (chosen != table->now.workers)
        add_options(table, chosen);
}

static void add_caveats(const struct table *table, struct prediction *prediction)
{
    const struct loader *loader = table->loader;
    const struct load *load = &table->diagnosed->load;
    const struct workload *workload = &table->workload;
    double notable = NOTABLE_PART * load->mean_fetch_s * (double)load->fetches;
    bool *caveats = prediction->caveats;
    caveats[CAVEAT_SHARED_DISK] = load->fetch_parts[ST_STORAGE] > notable;
    caveats[CAVEAT_SHARED_NETWORK] = load->fetch_parts[ST_NETWORK] > notable;
    caveats[CAVEAT_RATE_LIMIT] = load->fetch_parts[ST_SLEEP] > notable;
    caveats[CAVEAT_CHILDREN] = load->fetch_parts[ST_SUBPROCESS] > notable;
    caveats[CAVEAT_LOCK_BOUND] = workload->lock_bound;
    caveats[CAVEAT_SHARED_LOCK] = !workload->lock_bound && load->fetch_parts[ST_LOCK] > notable;
    caveats[CAVEAT_GPU] = loader->process->has_gpu;
    caveats[CAVEAT_EVEN_STREAM] = loader->options.iterable && !workload->shards;
    caveats[CAVEAT_NO_WORKERS] = !table->now.workers;
    caveats[CAVEAT_OTHER_PROCESSES] = load->knows_use && workload->others > NOTABLE_PART * workload->cores;
    caveats[CAVEAT_NO_FREE_CORE] = load->knows_use && load->free_cores < USABLE_CORE;
    caveats[CAVEAT_POOR_FIT] = table->now.workers && fabs(table->simulated_s / loader->loop_s - 1) > POOR_FIT;
    caveats[CAVEAT_SHARDS] = workload->shards;
    prediction->shards = workload->shards;
}

/* CAVEAT_COUNT if there is none. */
static enum caveat obstacle(const struct loader_diagnosis *loader)
{
    if (!loader->described || loader->options.feed || g_str_equal(loader->options.framework, "c-api"))
        return CAVEAT_NOT_A_DATALOADER;
    if (loader->has_thread_workers)
        return CAVEAT_THREAD_WORKERS;
    if (loader->in_background)
        return CAVEAT_IN_BACKGROUND;
    if (loader->load.cores <= 0)
        return CAVEAT_CORES_UNKNOWN;
    return loader->batches < 2 || loader->loop_s <= 0 ? CAVEAT_FEW_BATCHES : CAVEAT_COUNT;
}

static void predict_loader(const struct model *model, const struct loader *loader, struct loader_diagnosis *diagnosed)
{
    const struct st_loader *options = &loader->options;
    struct prediction *prediction = &diagnosed->prediction;
    if (obstacle(diagnosed) != CAVEAT_COUNT) {
        prediction->caveats[obstacle(diagnosed)] = true;
        return;
    }
    g_autoptr(GArray) rows = ARRAY_OF(struct row);
    uint32_t prefetch = options->prefetch_factor ? MIN(options->prefetch_factor, MOST_PREFETCH) : DEFAULT_PREFETCH;
    struct table table = {.loader = loader,
                          .diagnosed = diagnosed,
                          .now = {loader->workers->len, prefetch, options->persistent_workers,
                                  options->in_order || !loader->workers->len},
                          .steps_s = loader->loop_s - loader->wait_s,
                          .rows = rows};
    if (workload_read(&table.workload, model, loader, &diagnosed->load)) {
        table.simulated_s = table.now.workers ? simulate_loop(&table.workload, table.now) : loader->loop_s;
        fill(&table);
        add_caveats(&table, prediction);
    } else {
        prediction->caveats[CAVEAT_FETCHES_MISSING] = true;
    }
    const struct row *chosen = cheapest(&table);
    EACH(struct row, row, rows) {
        bool current = row->setting.workers == table.now.workers && !changes(&table, row->setting);
        struct predicted_loop loop = {row->setting, rounded(row->loop_s), current, row == chosen};
        g_array_append_val(prediction->loops, loop);
    }
    workload_clear(&table.workload);
}

void predict(const struct model *model, struct diagnosis *diagnosis)
{
    for (guint i = 0; i < model->loaders->len; i++)
        predict_loader(model, model->loaders->pdata[i], &g_array_index(diagnosis->loaders, struct loader_diagnosis, i));
}

const struct predicted_loop *prediction_current(const struct prediction *prediction)
{
    EACH(struct predicted_loop, loop, prediction->loops)
        if (loop->current)
            return loop;
    return NULL;
}

const struct predicted_loop *prediction_recommended(const struct prediction *prediction)
{
    EACH(struct predicted_loop, loop, prediction->loops)
        if (loop->recommended)
            return loop;
    return NULL;
}
