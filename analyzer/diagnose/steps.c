/* Milliseconds a sample by step, and the slowest samples. */
#include "diagnose/summary.h"

#define SLOWEST 10
#define FEWEST_SIGHTINGS 10 /* fewer stack samples say nothing of the shares */

/* The processes that fetched for a loader. A worker process serves one loader, and calls it 0. */
static GPtrArray *fetchers_of(const struct loader *loader, uint32_t *number)
{
    GPtrArray *processes = g_ptr_array_new();
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            if (is_main_thread(life))
                g_ptr_array_add(processes, life->process);
    *number = processes->len ? 0 : loader->number;
    if (!processes->len)
        g_ptr_array_add(processes, loader->process);
    return processes;
}

static json_t *step_json(const char *name, double seconds, double total, double samples)
{
    return json_pack("{ss so so}", "name", name, "ms_per_sample", json_figure(1e3 * seconds / samples), "share",
                     json_figure(seconds / total));
}

uint64_t steps_sightings(const struct loader *loader)
{
    uint32_t number = 0;
    uint64_t sightings = 0;
    g_autoptr(GPtrArray) processes = fetchers_of(loader, &number);
    EACH_POINTER(struct process, process, processes)
        EACH(struct step, step, process->steps)
            sightings += step->loader == number && g_str_equal(step->name, "total") ? step->sightings : 0;
    return sightings;
}

json_t *steps_of(const struct loader *loader)
{
    uint32_t number = 0;
    double samples = 0;
    double total = 0;
    g_autoptr(GPtrArray) processes = fetchers_of(loader, &number);
    g_autoptr(json_t) sums = json_object();
    EACH_POINTER(struct process, process, processes)
        EACH(struct step, step, process->steps) {
            if (step->loader == number && g_str_equal(step->name, "total")) {
                samples += (double)step->calls;
                total += step->seconds;
            } else if (step->loader == number) {
                json_object_set_new(sums, step->name, json_real(number_in(sums, step->name) + step->seconds));
            }
        }
    json_t *steps = json_array();
    const char *name = NULL;
    json_t *seconds = NULL;
    double rest = total;
    uint64_t sightings = steps_sightings(loader);
    if (samples <= 0 || total <= 0 || (sightings && sightings < FEWEST_SIGHTINGS))
        return steps;
    json_object_foreach(sums, name, seconds) {
        json_array_append_new(steps, step_json(name, json_real_value(seconds), total, samples));
        rest -= json_real_value(seconds);
    }
    json_array_append_new(steps, step_json("other", MAX(rest, 0), total, samples));
    sort_by_number(steps, "share");
    return steps;
}

static json_t *item_json(const struct item *item)
{
    json_t *indices = json_array();
    json_t *files = json_array();
    g_auto(GStrv) numbers = g_strsplit(item->indices, ",", -1);
    g_auto(GStrv) paths = g_strsplit(item->files, "\n", -1);
    for (char **number = numbers; *number; number++)
        if (g_ascii_isdigit(**number) || **number == '-')
            json_array_append_new(indices, json_integer(g_ascii_strtoll(*number, NULL, 10)));
    for (char **path = paths; *path; path++)
        json_array_append_new(files, json_string(*path));
    return json_pack("{so sI so so}", "seconds", json_figure(item->seconds), "samples", (json_int_t)item->samples,
                     "indices", indices, "files", files);
}

json_t *steps_slowest(const struct loader *loader)
{
    uint32_t number = 0;
    g_autoptr(GPtrArray) processes = fetchers_of(loader, &number);
    g_autoptr(json_t) all = json_array();
    EACH_POINTER(struct process, process, processes)
        EACH(struct item, item, process->items)
            if (item->loader == number)
                json_array_append_new(all, item_json(item));
    sort_by_number(all, "seconds");
    json_t *slowest = json_array();
    for (size_t i = 0; i < json_array_size(all) && json_array_size(slowest) < SLOWEST; i++) {
        json_t *item = json_array_get(all, i);
        const json_t *indices = json_object_get(item, "indices");
        bool repeated = false; /* the same sample, in another epoch */
        EACH_JSON(listed, slowest)
            repeated |= json_array_size(indices) && json_equal(indices, json_object_get(listed, "indices"));
        if (!repeated)
            json_array_append(slowest, item);
    }
    return slowest;
}
