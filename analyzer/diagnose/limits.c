/* How close to the limit a loader runs. Each figure says what it was divided by. */
#include "diagnose/summary.h"

static void add_row(json_t *rows, const char *name, const char *unit, double value, const char *divisor)
{
    json_array_append_new(rows, json_pack("{ss ss so ss}", "name", name, "unit", unit, "value", json_figure(value),
                                          "divided_by", divisor));
}

static double busy_share(const json_t *worker)
{
    return 1 - number_in(json_object_get(worker, "states"), "idle") / number_in(worker, "wall_s");
}

static double cpu_share(const json_t *worker)
{
    return number_in(json_object_get(worker, "states"), "cpu") / number_in(worker, "wall_s");
}

static double read_rate(const json_t *worker)
{
    return number_in(worker, "bytes_read") / number_in(worker, "wall_s");
}

static void add_spread(json_t *rows, const char *name, const char *unit, const json_t *workers,
                       double (*measure)(const json_t *))
{
    double least = G_MAXDOUBLE;
    double most = 0;
    double sum = 0;
    int count = 0;
    EACH_JSON(worker, workers)
        if (number_in(worker, "wall_s") > 0) {
            least = MIN(least, measure(worker));
            most = MAX(most, measure(worker));
            sum += measure(worker);
            count++;
        }
    if (!count)
        return;
    add_row(rows, name, unit, sum / count, "each worker's own wall time");
    json_object_update_new(json_array_get(rows, json_array_size(rows) - 1),
                           json_pack("{so so}", "min", json_figure(least), "max", json_figure(most)));
}

json_t *limits_of(const struct attribution *attribution, const json_t *workers)
{
    const struct loader *loader = attribution->loader;
    const struct load *load = &attribution->load;
    json_t *rows = json_array();
    if (loader->loop_s <= 0)
        return rows;
    add_row(rows, "loop rate", "share", 1 - loader->wait_s / loader->loop_s, "the loop's rate with no wait");
    add_spread(rows, "workers busy", "share", workers, busy_share);
    add_spread(rows, "workers on CPU", "share", workers, cpu_share);
    if (load->cores > 0 && load->lives) {
        g_autofree char *cores = g_strdup_printf("the %.3g core%s that affinity and cgroup allow, over the loop",
                                                 load->cores, plural(load->cores));
        add_row(rows, "cores used", "share", load->worker_cpu_s / loader->loop_s / load->cores, cores);
    }
    add_spread(rows, "bytes read", "bytes_per_s", workers, read_rate);
    return rows;
}
