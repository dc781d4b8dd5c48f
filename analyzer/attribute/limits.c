/* How close to its limits a loader runs. */
#include "attribute/describe.h"

static void add_limit(GArray *limits, enum limit_kind kind, double value)
{
    g_array_append_val(limits, ((struct limit){.kind = kind, .value = rounded(value)}));
}

static double busy_share(const struct worker_row *worker)
{
    return 1 - worker->states[ST_IDLE] / worker->wall_s;
}

static double cpu_share(const struct worker_row *worker)
{
    return worker->states[ST_CPU] / worker->wall_s;
}

static double read_rate(const struct worker_row *worker)
{
    return worker->bytes_read / worker->wall_s;
}

static void add_by_worker(GArray *limits, enum limit_kind kind, const GArray *workers,
                          double (*measure)(const struct worker_row *))
{
    double least = G_MAXDOUBLE;
    double most = 0;
    double sum = 0;
    int count = 0;
    EACH(struct worker_row, worker, workers)
        if (worker->wall_s > 0) {
            least = MIN(least, measure(worker));
            most = MAX(most, measure(worker));
            sum += measure(worker);
            count++;
        }
    if (count)
        g_array_append_val(limits, ((struct limit){kind, rounded(sum / count), true, rounded(least), rounded(most)}));
}

GArray *limits_of(const struct attribution *attribution, const GArray *workers)
{
    const struct loader *loader = attribution->loader;
    const struct load *load = &attribution->load;
    GArray *limits = ARRAY_OF(struct limit);
    if (loader->loop_s <= 0)
        return limits;
    add_limit(limits, LIMIT_LOOP_RATE, 1 - loader->wait_s / loader->loop_s);
    add_by_worker(limits, LIMIT_WORKERS_BUSY, workers, busy_share);
    add_by_worker(limits, LIMIT_WORKERS_ON_CPU, workers, cpu_share);
    if (load->cores > 0 && load->lives)
        add_limit(limits, LIMIT_CORES_USED, load->worker_cpu_s / loader->loop_s / load->cores);
    add_by_worker(limits, LIMIT_BYTES_READ, workers, read_rate);
    return limits;
}
