/* The known traps of Hugging Face `datasets`, explained in its own terms where the frames or the stream show one. */
#include "diagnose/summary.h"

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
    if (options->skipped > options->shuffle_buffer) {
        g_string_append_printf(evidence, "; .skip(%s) reads every row that it skips",
                               say_count((double)options->skipped));
        g_string_assign(advice, "Resume with state_dict() and load_state_dict(), which skip whole shards, or leave the "
                                "files out of data_files.");
    } else if (options->shuffle_buffer) {
        g_string_append_printf(evidence, "; each worker first fills a shuffle buffer of %s rows",
                               say_count(options->shuffle_buffer));
        g_string_printf(
            advice,
            "Lower .shuffle(buffer_size=%u): the shards are shuffled as well, so a smaller buffer often mixes enough.",
            options->shuffle_buffer);
    }
    return options->skipped || options->shuffle_buffer;
}

static bool explain_cpu(const struct attribution *attribution, enum cause cause, GString *evidence, GString *advice)
{
    double decoding = share(attribution, cause, "decode_example", "datasets/features/");
    double rows = own_share(attribution, cause, ST_CPU);
    if (decoding >= TELLING) {
        g_string_append_printf(evidence, "; %.0f%% is `datasets` decoding image, audio or video columns",
                               100 * decoding);
        g_string_prepend(advice, "Drop the columns that you do not use with .select_columns(), or turn their decoding "
                                 "off with .cast_column(name, Image(decode=False)). ");
    } else if (rows >= TELLING) {
        g_string_append_printf(evidence, "; %.0f%% is `datasets` handling one row at a time, not reading files",
                               100 * rows);
        if (attribution->loader->options.shuffle_buffer)
            g_string_prepend(advice, "Shuffle batches, not rows: .batch(n).shuffle(...) with batch_size=None in the "
                                     "DataLoader; or load without streaming=True. ");
        else if (attribution->loader->options.iterable)
            g_string_prepend(advice, "Take rows in batches: .with_format(\"numpy\").batch(n) with batch_size=None in "
                                     "the DataLoader, and keep only the columns that you use. ");
        else
            g_string_prepend(
                advice,
                "Use .with_format(\"numpy\"), which converts whole columns, and keep only the columns that you use. ");
    }
    return decoding >= TELLING || rows >= TELLING;
}

bool streams_explain(const struct attribution *attribution, enum cause cause, GString *evidence, GString *advice)
{
    const struct st_loader *options = &attribution->loader->options;
    if (share(attribution, cause, NULL, STREAM) >= TELLING && own_share(attribution, cause, ST_SLEEP) >= TELLING) {
        g_string_append(evidence, "; `datasets` sleeps when a shuffled parquet stream ends");
        g_string_assign(advice, "Set datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0 before the loop, or pass "
                                "max_buffer_input_shards=1 to .shuffle().");
        return true;
    }
    if ((cause == CAUSE_network || cause == CAUSE_no_workers) &&
        share_with_frame(attribution->model, attribution->charges[cause].stacks, NULL, "/fsspec/", ST_NETWORK) >=
            TELLING) {
        g_string_append(evidence, "; these are remote reads through fsspec");
        g_string_append(advice, " For a `datasets` stream, loading without streaming=True downloads each file once.");
        return true;
    }
    if (cause == CAUSE_idle_workers)
        return explain_shards(options, evidence, advice);
    if (cause == CAUSE_first_batch)
        return explain_first_batch(options, evidence, advice);
    return (cause == CAUSE_worker_cpu || cause == CAUSE_no_workers) &&
           explain_cpu(attribution, cause, evidence, advice);
}
