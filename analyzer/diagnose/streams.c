/* The known traps of Hugging Face `datasets`, explained in its own terms where the frames or the stream show one. */
#include "diagnose/summary.h"

#include <string.h>

#define FEW_BATCHES 4       /* fewer rows than this do not explain a slow first batch */
#define MANY_TENSORS_S 0.03 /* of handing over a batch */
#define STREAM "datasets/iterable_dataset.py"
#define TELLING 0.3 /* of a finding's stacks */

static double share(const struct attribution *attribution, enum cause cause, const char *function, const char *in_file)
{
    return share_with_frame(attribution->model, attribution->charges[cause].stacks, function, in_file, ST_STATE_COUNT);
}

/* The share whose innermost frames, past the standard library's, are `datasets`' own machinery. */
static double own_share(const struct attribution *attribution, enum cause cause, enum st_state state)
{
    double own = 0;
    double total = 0;
    g_autoptr(GArray) entries = profile_entries(attribution->charges[cause].stacks);
    EACH(struct profile_entry, entry, entries) {
        struct frame frames[MAX_FRAMES];
        int depth = frames_expand(attribution->model->frames, entry->stack, frames);
        int at = 0;
        while (at < depth && frames[at].origin == ORIGIN_RUNTIME)
            at++;
        bool machinery = at < depth && frame_is(&frames[at], NULL, "-packages/datasets/");
        own += machinery && entry->state == state ? entry->seconds : 0;
        total += entry->seconds;
    }
    return total > 0 ? own / total : 0;
}

static bool explain_shards(const struct st_loader *options, GString *evidence, GString *advice)
{
    if (!options->shards || options->shards >= options->num_workers)
        return false;
    g_string_append_printf(evidence, "; the stream has %u shard%s for %u workers", options->shards,
                           plural(options->shards), options->num_workers);
    if (options->source_shards > options->shards)
        g_string_printf(advice, ".shuffle() merged %u shards into %u: pass it max_buffer_input_shards=%u.",
                        options->source_shards, options->shards, MAX(options->source_shards / options->num_workers, 1));
    else
        g_string_printf(advice,
                        "A worker reads whole shards: write the data as %u files or more, or call .reshard() if its "
                        "parquet files have several row groups.",
                        options->num_workers);
    return true;
}

static bool explain_first_batch(const struct st_loader *options, GString *evidence, GString *advice)
{
    uint64_t few = (uint64_t)FEW_BATCHES * MAX(options->batch_size, 1);
    if (options->skipped > MAX(options->shuffle_buffer, few)) {
        g_string_append_printf(evidence, "; .skip(%" G_GUINT64_FORMAT ") reads every row that it skips",
                               options->skipped);
        g_string_assign(advice,
                        "Resume with the stream's state_dict() and load_state_dict(), which skip whole shards.");
    } else if (options->shuffle_buffer > few) {
        g_string_append_printf(evidence, "; a shuffle buffer of %s rows is filled first",
                               say_count(options->shuffle_buffer));
        g_string_printf(advice,
                        "Lower .shuffle(buffer_size=%u). The shards are shuffled too, so less often mixes enough.",
                        options->shuffle_buffer);
    }
    return MAX(options->skipped, options->shuffle_buffer) > few;
}

/* Without workers there is no `first_batch`, so this is what the epochs' first batches took beyond the others' mean. */
static bool starts_slowly(const struct loader *loader)
{
    double firsts = 0;
    const struct wait *last = NULL;
    EACH(struct wait, wait, loader->waits) {
        if (wait->outcome != ST_BATCH)
            continue;
        firsts += !last || last->epoch != wait->epoch ? seconds_between(wait->begin, wait->end) : 0;
        last = wait;
    }
    if (loader->batches <= loader->epochs)
        return false;
    double later = (loader->wait_s - firsts) / (double)(loader->batches - loader->epochs);
    return firsts - later * (double)loader->epochs >= TELLING * loader->wait_s;
}

/* Puts the trap's own remedy first. Of the general advice, only a number of workers to set is worth keeping. */
static void advise_first(GString *advice, const char *remedy)
{
    char *general = strstr(advice->str, " Or ");
    g_autofree char *workers = general ? g_strndup(advice->str, (gsize)(general - advice->str)) : g_strdup("");
    g_string_printf(advice, "%s %s", remedy, workers);
}

static bool explain_cpu(const struct attribution *attribution, enum cause cause, GString *evidence, GString *advice)
{
    const struct st_loader *options = &attribution->loader->options;
    double decoding = share(attribution, cause, "decode_example", "datasets/features/");
    double rows = own_share(attribution, cause, ST_CPU);
    if (decoding >= TELLING) {
        g_string_append_printf(evidence, "; %.0f%% is `datasets` decoding image, audio or video columns",
                               100 * decoding);
        advise_first(advice, "Drop those that you do not use with .select_columns(), or keep them as bytes with "
                             ".cast_column(name, Image(decode=False)).");
        return true;
    }
    if (rows < TELLING || !options->batch_size) /* without a batch size, the stream makes its own batches already */
        return false;
    g_string_append_printf(evidence, "; %.0f%% is `datasets` handling one row at a time, not reading files",
                           100 * rows);
    g_autofree char *remedy =
        !options->iterable ? g_strdup("Use .with_format(\"numpy\"), and keep only the columns that you use.")
        : options->shuffle_buffer
            ? g_strdup_printf(
                  "If rows may stay with their neighbours, use .batch(%u).shuffle(...) and batch_size=None.",
                  options->batch_size)
            : g_strdup_printf("Use .with_format(\"numpy\").batch(%u) and batch_size=None.", options->batch_size);
    advise_first(advice, remedy);
    return true;
}

static bool explain_remote(const struct attribution *attribution, enum cause cause, GString *evidence, GString *advice)
{
    if (share_with_frame(attribution->model, attribution->charges[cause].stacks, NULL, "/fsspec/", ST_NETWORK) <
        TELLING)
        return false;
    g_string_append(evidence, "; remote reads through fsspec");
    GHashTable *peers = cause == CAUSE_no_workers ? attribution->loader->process->targets[ST_NETWORK] : NULL;
    GHashTableIter each;
    void *peer = NULL;
    void *seconds = NULL;
    if (peers)
        for (g_hash_table_iter_init(&each, peers); g_hash_table_iter_next(&each, &peer, &seconds);)
            if (*(double *)seconds >= TELLING * attribution->charges[cause].seconds)
                g_string_append_printf(evidence, "; this process waits for %s", (const char *)peer);
    advise_first(advice, "Each epoch fetches the files again: copy them to a local disk once, and read them there.");
    return true;
}

/* The default collate_fn turns a list into a tensor for each position, and each is handed over by itself. */
static bool explain_lists(const struct attribution *attribution, GString *advice)
{
    const struct st_loader *options = &attribution->loader->options;
    bool many = attribution->charges[CAUSE_handoff].seconds > MANY_TENSORS_S * (double)attribution->loader->batches;
    bool from_datasets = options->shards || g_str_equal(options->dataset, "Dataset");
    if (!many || !from_datasets || !options->batch_size || options->framework[0] || options->pin_memory)
        return false;
    g_string_assign(advice,
                    "Each tensor of a batch is handed over by itself, and a `datasets` column of lists becomes a "
                    "tensor for each position. If you have one, use .with_format(\"numpy\").");
    return true;
}

bool streams_explain(const struct attribution *attribution, enum cause cause, GString *evidence, GString *advice)
{
    const struct st_loader *options = &attribution->loader->options;
    if (share(attribution, cause, NULL, STREAM) >= TELLING && own_share(attribution, cause, ST_SLEEP) >= TELLING) {
        g_string_assign(evidence, "`datasets` sleeps whenever a shuffled parquet stream ends");
        g_string_assign(advice, "Pass max_buffer_input_shards=1 to .shuffle(), or set "
                                "datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0.");
        return true;
    }
    switch (cause) {
    case CAUSE_idle_workers:
        return explain_shards(options, evidence, advice);
    case CAUSE_first_batch:
        return explain_first_batch(options, evidence, advice);
    case CAUSE_handoff:
        return explain_lists(attribution, advice);
    case CAUSE_network:
        return explain_remote(attribution, cause, evidence, advice);
    case CAUSE_worker_cpu:
        return explain_cpu(attribution, cause, evidence, advice);
    case CAUSE_no_workers:
        return (starts_slowly(attribution->loader) && explain_first_batch(options, evidence, advice)) ||
               explain_remote(attribution, cause, evidence, advice) ||
               explain_cpu(attribution, cause, evidence, advice);
    default:
        return false;
    }
}
