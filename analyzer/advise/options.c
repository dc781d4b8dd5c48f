/* Advice on a loader's options. */
#include "advise/words.h"
#include "diagnose/thresholds.h"
#include "predict/predict.h"

const char *option_name(const struct loader_diagnosis *loader, const char *option)
{
    return g_str_equal(loader->options.framework, "transformers") ? intern_printf("dataloader_%s", option) : option;
}

static void say_change(GString *text, const struct loader_diagnosis *loader, const char *option, const char *value)
{
    SAY(text, "%s%s=%s", text->len ? ", " : "", option_name(loader, option), value);
}

static const char *say_prediction(const struct loader_diagnosis *loader, const struct predicted_loop *best)
{
    g_autoptr(GString) changes = g_string_new(NULL);
    struct setting now = prediction_current(&loader->prediction)->setting;
    if (best->setting.workers != now.workers)
        say_change(changes, loader, "num_workers", intern_printf("%u", best->setting.workers));
    if (best->setting.prefetch != now.prefetch)
        say_change(changes, loader, "prefetch_factor", intern_printf("%u", best->setting.prefetch));
    if (best->setting.persistent != now.persistent)
        say_change(changes, loader, "persistent_workers", best->setting.persistent ? "True" : "False");
    if (best->setting.in_order != now.in_order)
        say_change(changes, loader, "in_order", best->setting.in_order ? "True" : "False");
    return intern_printf("%s should cut the loop to %s %s (--what-if)", changes->str,
                         loader->has_gpu ? "at best" : "about", say_time(best->loop_s));
}

/* Nothing is known of a feed's options, so there is no number to give. */
static const char *say_parallel_feed(const struct loader_diagnosis *loader, enum cause cause)
{
    const char *framework = loader->options.framework;
    bool needs_core = cause == CAUSE_worker_cpu ||
                      (cause == CAUSE_no_workers && 2 * loader->load.fetch_parts[ST_CPU] > loader->wait_s);
    if (needs_core && loader->load.free_cores < USABLE_CORE)
        return NULL;
    if (g_str_equal(framework, "tf.data"))
        return "Give .map() num_parallel_calls=tf.data.AUTOTUNE, and end the pipeline with .prefetch().";
    if (g_str_equal(framework, "torchdata.nodes"))
        return loader->options.num_workers ? "Raise the ParallelMapper's num_workers."
                                           : "Map with a ParallelMapper, and end the pipeline with a Prefetcher.";
    return loader->options.num_workers ? "Give the loader more threads or processes."
                                       : "Fetch ahead of the loop, in a thread or in worker processes.";
}

/* NULL if more workers are not to be advised. */
static const char *say_more_workers(const struct loader_diagnosis *loader, enum cause cause)
{
    if (loader->options.feed)
        return say_parallel_feed(loader, cause);
    const struct predicted_loop *best = prediction_recommended(&loader->prediction);
    uint32_t workers = best ? best->setting.workers : loader->useful_workers;
    if (workers <= loader->options.num_workers)
        return NULL;
    const char *change =
        best ? say_prediction(loader, best) : intern_printf("set %s=%u", option_name(loader, "num_workers"), workers);
    return intern_printf("%.1f of %.3g cores are free: %s.", loader->load.free_cores, loader->load.cores, change);
}

void advise_workers_or(struct words *words, const char *otherwise)
{
    words->more_workers = say_more_workers(words->loader, words->finding->cause);
    if (words->more_workers) {
        SAY(words->fix, "%s Or %c%s", words->more_workers, g_ascii_tolower(otherwise[0]), otherwise + 1);
        return;
    }
    if (words->load->cores > 0 && words->load->knows_use && words->load->free_cores < USABLE_CORE)
        SAY(words->fix, "No core of %.3g is free for another worker. ", words->load->cores);
    SAY(words->fix, "%s", otherwise);
}

void advise_persistence(struct words *words)
{
    const struct loader_diagnosis *loader = words->loader;
    if (loader->epochs > 1 && loader->options.feed)
        SAY(words->fix, "Keep one repeating iterator for all epochs, so that this is paid once. ");
    else if (loader->epochs > 1 && !loader->options.persistent_workers)
        SAY(words->fix, "Set %s=True, so that this is paid once and not %s times. ",
            option_name(loader, "persistent_workers"), say_count((double)loader->epochs));
}

/* How often the workers start, by what the trace shows where it has more than one epoch. */
void advise_on_restarts(struct words *words)
{
    const struct loader_diagnosis *loader = words->loader;
    uint64_t starts = words->load->setups / MAX(loader->options.num_workers, 1);
    const char *option = option_name(loader, "persistent_workers");
    if (loader->options.persistent_workers && starts > 1)
        SAY(words->fix, "The workers were started %s times in spite of %s=True: keep one DataLoader for all epochs. ",
            say_count((double)starts), option);
    else if (loader->options.persistent_workers)
        SAY(words->fix, "This is paid once for each DataLoader that is made. ");
    else if (loader->epochs > 1)
        advise_persistence(words);
    else if (loader->described)
        SAY(words->fix, "Without %s=True, any further epoch pays this again. ", option);
}
