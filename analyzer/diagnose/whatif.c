/* What other DataLoader options would buy: the settings worth a replay, the one to recommend, and the caveats. */
#include "diagnose/replay.h"
#include "diagnose/summary.h"

#include <math.h>

#define NEAR_BEST 1.05
#define MOST_WORKERS 128
#define DEFAULT_PREFETCH 2
#define NOTABLE 0.2   /* of the fetches' time */
#define POOR_FIT 0.15 /* between the loop and its own replay */

struct row {
    struct setting setting;
    double loop_s;
};

struct table {
    const struct attribution *attribution;
    struct script script;
    struct setting now;
    double steps_s, replayed_s;
    GArray *rows;
};

static int changes(const struct table *table, struct setting setting)
{
    return (setting.persistent != table->now.persistent) + 2 * (setting.prefetch != table->now.prefetch) +
           4 * (setting.in_order != table->now.in_order); /* weighed by what each costs the user */
}

/* What the replay of the run itself misses is added back, in step with the waiting that is left. */
static double predict(const struct table *table, struct setting setting)
{
    double seconds = replay(&table->script, setting);
    double left = CLAMP((seconds - table->steps_s) / MAX(table->replayed_s - table->steps_s, 1e-9), 0, 1);
    double missed = table->attribution->loader->loop_s - table->replayed_s;
    return table->now.workers ? MAX(seconds + left * missed, MIN(seconds, table->steps_s)) : seconds;
}

static void add_row(struct table *table, struct setting setting)
{
    EACH(struct row, row, table->rows)
        if (row->setting.workers == setting.workers && changes(table, row->setting) == changes(table, setting))
            return;
    bool is_now = setting.workers == table->now.workers && !changes(table, setting);
    struct row row = {setting, is_now ? table->attribution->loader->loop_s : predict(table, setting)};
    g_array_append_val(table->rows, row);
}

/* The fewest workers and changes that come near the best. More workers count only where a core is free. */
static const struct row *cheapest(const struct table *table)
{
    const struct load *load = &table->attribution->load;
    uint32_t most = load->free_cores < USABLE_CORE ? table->now.workers : UINT32_MAX;
    const struct row *chosen = NULL;
    double best = INFINITY;
    EACH(struct row, row, table->rows)
        best = row->setting.workers <= most ? MIN(best, row->loop_s) : best;
    EACH(struct row, row, table->rows) {
        int64_t cost = (int64_t)row->setting.workers * 8 + changes(table, row->setting);
        if (row->setting.workers <= most && row->loop_s <= NEAR_BEST * best &&
            (!chosen || cost < (int64_t)chosen->setting.workers * 8 + changes(table, chosen->setting)))
            chosen = row;
    }
    return chosen ? chosen : (const void *)table->rows->data;
}

/* Each other option is tried alone, then with those before it that helped. */
static void add_options(struct table *table, uint32_t workers)
{
    const struct attribution *attribution = table->attribution;
    uint32_t before = MAX(table->now.workers, 1);
    struct setting base = table->now;
    base.workers = workers;
    struct setting together = base;
    for (int option = 0; option < 3 && workers; option++) {
        struct setting tried[] = {base, together};
        for (int i = 0; i < 2; i++) {
            tried[i].persistent |= option == 0 && attribution->loader->epochs > 1;
            if (option == 1)
                tried[i].prefetch = attribution->longest_burst
                                        ? MAX((attribution->longest_burst + before - 1) / before, base.prefetch + 1)
                                        : 4 * base.prefetch;
            tried[i].in_order &= option != 2 || workers == 1;
            add_row(table, tried[i]);
        }
        if (NEAR_BEST * predict(table, tried[1]) < predict(table, together))
            together = tried[1];
    }
}

static void fill(struct table *table)
{
    static const uint32_t counts[] = {1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, MOST_WORKERS};
    uint32_t most = MAX(MAX(MOST_GROWTH * table->now.workers, (uint32_t)table->script.cores), 8);
    struct setting setting = table->now;
    double earlier = INFINITY;
    bool gaining = true;
    for (size_t i = 0; i < G_N_ELEMENTS(counts) && counts[i] <= most && (gaining || counts[i] <= 8); i++) {
        if (table->now.workers < counts[i])
            add_row(table, table->now);
        setting.workers = counts[i];
        add_row(table, setting);
        double seconds = g_array_index(table->rows, struct row, table->rows->len - 1).loop_s;
        gaining = seconds < 0.99 * earlier || counts[i] < table->now.workers;
        earlier = seconds;
    }
    add_row(table, table->now);
    uint32_t chosen = cheapest(table)->setting.workers;
    add_options(table, table->now.workers);
    if (chosen != table->now.workers)
        add_options(table, chosen);
}

static void add_caveats(const struct table *table, json_t *caveats)
{
    const struct loader *loader = table->attribution->loader;
    const struct load *load = &table->attribution->load;
    const struct script *script = &table->script;
    double notable = NOTABLE * load->mean_fetch_s * (double)load->fetches;
    const struct {
        bool applies;
        const char *text;
    } all[] = {
        {load->fetch_parts[ST_STORAGE] > notable, "The workers share a disk, which may saturate with more of them."},
        {load->fetch_parts[ST_NETWORK] > notable, "The workers share a server and a link, which may saturate."},
        {load->fetch_parts[ST_SLEEP] > notable,
         "If the workers sleep for a rate limit, more of them will sleep longer."},
        {load->fetch_parts[ST_SUBPROCESS] > notable,
         "The cores that the workers' child processes use are not counted."},
        {script->lock_bound, "The workers take turns at a lock, so more of them are taken to gain nothing."},
        {!script->lock_bound && load->fetch_parts[ST_LOCK] > notable, "More workers may have to share one lock."},
        {loader->process->has_gpu, "The GPU may already be busy during the waits, so a gain is an upper bound."},
        {loader->options.iterable && !script->shards,
         "The stream is taken to split evenly over any number of workers."},
        {!table->now.workers, "This run had no workers, so starting them and handing batches over are not counted."},
        {script->others > NOTABLE * script->cores, "Other processes used the cores too, and are taken to go on."},
        {load->free_cores < USABLE_CORE, "No core is free, so more workers are not recommended."},
        {table->now.workers && fabs(table->replayed_s / loader->loop_s - 1) > POOR_FIT,
         "The replay of this run's own setting is over 15% off, so take these figures as rough."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].applies)
            json_array_append_new(caveats, json_string(all[i].text));
    if (script->shards)
        json_array_append_new(caveats, json_sprintf("The stream has %u shard%s: further workers get no data.",
                                                    script->shards, plural(script->shards)));
}

static const char *obstacle(const struct attribution *attribution)
{
    const struct loader *loader = attribution->loader;
    if (!loader->described || g_str_equal(loader->options.framework, "c-api"))
        return "No prediction: it needs the marks and options of a PyTorch DataLoader.";
    if (loader_has_thread_workers(loader))
        return "No prediction: the workers are threads, and the trace does not show how they share the GIL.";
    if (loader->in_background)
        return "No prediction: a background thread drains this loader, and the trace does not show its queue.";
    if (attribution->load.cores <= 0)
        return "No prediction: the trace does not say how many cores the job may use.";
    return loader->batches < 2 || loader->loop_s <= 0 ? "No prediction: there are too few batches." : NULL;
}

json_t *whatif_of(const struct attribution *attribution)
{
    const struct loader *loader = attribution->loader;
    const struct st_loader *options = &loader->options;
    json_t *rows = json_array();
    json_t *caveats = json_array();
    json_t *fields = json_pack("{so so}", "what_if", rows, "what_if_caveats", caveats);
    if (obstacle(attribution)) {
        json_array_append_new(caveats, json_string(obstacle(attribution)));
        return fields;
    }
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(struct row));
    uint32_t prefetch = options->prefetch_factor ? MIN(options->prefetch_factor, 4096) : DEFAULT_PREFETCH;
    struct table table = {.attribution = attribution,
                          .now = {loader->workers->len, prefetch, options->persistent_workers,
                                  options->in_order || !loader->workers->len},
                          .steps_s = loader->loop_s - loader->wait_s,
                          .rows = listed};
    if (script_read(&table.script, attribution->model, loader, &attribution->load)) {
        table.replayed_s = table.now.workers ? replay(&table.script, table.now) : loader->loop_s;
        fill(&table);
        add_caveats(&table, caveats);
    } else {
        json_array_append_new(caveats, json_string("No prediction: too many fetches are missing from the trace."));
    }
    const struct row *chosen = cheapest(&table);
    EACH(struct row, row, listed)
        json_array_append_new(rows,
                              json_pack("{sI sI sb sb so sb sb}", "num_workers", (json_int_t)row->setting.workers,
                                        "prefetch_factor", (json_int_t)row->setting.prefetch, "persistent_workers",
                                        row->setting.persistent, "in_order", row->setting.in_order, "loop_s",
                                        json_figure(row->loop_s), "current",
                                        row->setting.workers == table.now.workers && !changes(&table, row->setting),
                                        "recommended", row == chosen));
    script_clear(&table.script);
    return fields;
}

const json_t *whatif_row(const json_t *fields, const char *flag)
{
    EACH_JSON(row, json_object_get(fields, "what_if"))
        if (json_is_true(json_object_get(row, flag)))
            return row;
    return NULL;
}

void whatif_say(GString *text, const json_t *fields, const struct loader *loader)
{
    static const char *const options[] = {"num_workers", "prefetch_factor", "persistent_workers", "in_order"};
    const json_t *row = whatif_row(fields, "recommended");
    for (size_t i = 0, shown = 0; i < G_N_ELEMENTS(options); i++) {
        const json_t *value = json_object_get(row, options[i]);
        if (json_equal(value, json_object_get(whatif_row(fields, "current"), options[i])))
            continue;
        g_string_append_printf(text, "%s%s=%s", shown++ ? ", " : "", option_name(loader, options[i]),
                               json_is_integer(value) ? say_count(json_number_value(value))
                               : json_is_true(value)  ? "True"
                                                      : "False");
    }
    g_string_append_printf(text, " should cut the loop to %s %s", loader->process->has_gpu ? "at best" : "about",
                           say_time(number_in(row, "loop_s")));
}
