/* Advice on a loader's options. */
#include "advise/words.h"
#include "diagnosis/thresholds.h"
#include "predict/predict.h"

const char *option_name(const struct loader_diagnosis *loader, const char *option)
{
    return g_str_equal(loader->options.framework, "transformers") ? intern_printf("dataloader_%s", option) : option;
}

static void say_change(GString *text, const struct loader_diagnosis *loader, const char *option, const char *value)
{
    SAY(text, "%s%s=%s", text->len ? ", " : "", option_name(loader, option), value);
}

const char *say_reordering(const struct loader_diagnosis *loader)
{
    return loader->options.stateful ? "This changes the order of batches, and a resumed job may skip or repeat some."
                                    : "This changes the order of batches.";
}

static void say_consequences(GString *text, const struct loader_diagnosis *loader, struct setting now,
                             struct setting then)
{
    bool splits_stream = loader->options.iterable && MAX(then.workers, 1) != MAX(now.workers, 1);
    if (splits_stream && now.workers <= 1 && !loader->options.shards)
        SAY(text, " The dataset must split itself by get_worker_info(), or each worker repeats it.");
    if (then.in_order != now.in_order)
        SAY(text, " %s It needs PyTorch 2.6.", say_reordering(loader));
    else if (splits_stream)
        SAY(text, " This changes the order of batches.");
}

const char *say_options(const struct loader_diagnosis *loader, struct setting setting)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct setting now = prediction_current(&loader->prediction)->setting;
    if (setting.workers != now.workers)
        say_change(text, loader, "num_workers", intern_printf("%u", setting.workers));
    if (setting.prefetch != now.prefetch)
        say_change(text, loader, "prefetch_factor", intern_printf("%u", setting.prefetch));
    if (setting.persistent != now.persistent)
        say_change(text, loader, "persistent_workers", setting.persistent ? "True" : "False");
    if (setting.in_order != now.in_order)
        say_change(text, loader, "in_order", setting.in_order ? "True" : "False");
    if (setting.workers > now.workers && loader->load.free_cores >= USABLE_CORE)
        SAY(text, "; %.*f of %.3g cores are free", loader->load.free_cores < 10, loader->load.free_cores,
            loader->load.cores);
    SAY(text, ".");
    say_consequences(text, loader, now, setting);
    return intern_printf("Set %s", text->str);
}

bool advise_planned_options(struct words *words)
{
    const struct fix *options = prediction_options(&words->loader->prediction);
    if (options && !words->beside_options)
        SAY(words->fix, "%s ", say_options(words->loader, options->setting));
    return options;
}

const char *say_if_workers_are_vain(const struct loader_diagnosis *loader, const char *sentence)
{
    EACH(struct predicted_loop, loop, loader->prediction.loops)
        if (loop->setting.workers > loader->options.num_workers && NEAR_BEST * loop->loop_s < loader->loop_s)
            return "";
    return sentence;
}

/* Nothing is known of a custom loader's options, so there is no number to give. */
static const char *say_parallel_custom_loader(const struct loader_diagnosis *loader, enum cause cause)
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

/* Where no replay has decided that. NULL if more workers are not to be advised. */
static const char *say_more_workers(const struct loader_diagnosis *loader, enum cause cause)
{
    if (loader->options.feed)
        return say_parallel_custom_loader(loader, cause);
    if (loader->prediction.loops->len || loader->useful_workers <= loader->options.num_workers)
        return NULL;
    return intern_printf("Set %s=%u; %.1f of %.3g cores are free.", option_name(loader, "num_workers"),
                         loader->useful_workers, loader->load.free_cores, loader->load.cores);
}

void advise_workers_or(struct words *words, const char *otherwise)
{
    const char *more = say_more_workers(words->loader, words->finding->cause);
    bool is_full = words->load->cores > 0 && words->load->knows_use && words->load->free_cores < USABLE_CORE;
    if (more)
        SAY(words->fix, "%s ", more);
    bool has_options = more || advise_planned_options(words);
    if (words->fix->len)
        SAY(words->fix, "Or %c%s", g_ascii_tolower(otherwise[0]), otherwise + 1);
    else
        SAY(words->fix, "%s%s", otherwise, is_full && !has_options ? " No core is free for another worker." : "");
}

void advise_persistence(struct words *words)
{
    const struct loader_diagnosis *loader = words->loader;
    const struct fix *options = prediction_options(&loader->prediction);
    if (words->beside_options && options && options->setting.persistent)
        return;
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
