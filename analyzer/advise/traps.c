/* The words of each trap, in the terms of the library that has it. */
#include "advise/words.h"

/* Of the cause's own advice, only a number of workers to set is worth keeping. */
static void keep_more_workers(struct words *words)
{
    if (words->more_workers)
        SAY(words->fix, " %s", words->more_workers);
}

static void on_sleep_at_end(struct words *words)
{
    g_string_assign(words->evidence, "`datasets` sleeps whenever a shuffled parquet stream ends");
    SAY(words->fix, "Pass max_buffer_input_shards=1 to .shuffle(), or set "
                    "datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0.");
}

static void on_few_shards(struct words *words)
{
    const struct st_loader *options = &words->loader->options;
    SAY(words->evidence, "; the stream has %u shard%s for %u workers", options->shards, plural(options->shards),
        options->num_workers);
    if (options->source_shards > options->shards)
        SAY(words->fix, ".shuffle() merged %u shards into %u: pass it max_buffer_input_shards=%u.",
            options->source_shards, options->shards, MAX(options->source_shards / options->num_workers, 1));
    else
        SAY(words->fix,
            "A worker reads whole shards: write the data as %u files or more, or call .reshard() if its parquet files "
            "have several row groups.",
            options->num_workers);
}

static void on_skipped_rows(struct words *words)
{
    SAY(words->evidence, "; .skip(%" G_GUINT64_FORMAT ") reads every row that it skips",
        words->loader->options.skipped);
    SAY(words->fix, "Resume with the stream's state_dict() and load_state_dict(), which skip whole shards.");
}

static void on_shuffle_buffer(struct words *words)
{
    uint32_t rows = words->loader->options.shuffle_buffer;
    SAY(words->evidence, "; a shuffle buffer of %s rows is filled first", say_count(rows));
    SAY(words->fix, "Lower .shuffle(buffer_size=%u). The shards are shuffled too, so less often mixes enough.", rows);
}

static void on_list_columns(struct words *words)
{
    SAY(words->fix, "Each tensor of a batch is handed over by itself, and a `datasets` column of lists becomes a "
                    "tensor for each position. If you have one, use .with_format(\"numpy\").");
}

static void on_remote_files(struct words *words)
{
    SAY(words->evidence, "; remote reads through fsspec");
    for (int i = 0; i < MAX_PEERS && words->finding->peers[i]; i++)
        SAY(words->evidence, "; this process waits for %s", words->finding->peers[i]);
    SAY(words->fix, "Each epoch fetches the files again: copy them to a local disk once, and read them there.");
    keep_more_workers(words);
}

static void on_decoded_columns(struct words *words)
{
    SAY(words->evidence, "; %.0f%% is `datasets` decoding image, audio or video columns",
        100 * words->finding->wait.trap_share);
    SAY(words->fix, "Drop those that you do not use with .select_columns(), or keep them as bytes with "
                    ".cast_column(name, Image(decode=False)), or the same with Audio or Video.");
    keep_more_workers(words);
}

static void on_row_by_row(struct words *words)
{
    const struct st_loader *options = &words->loader->options;
    SAY(words->evidence, "; %.0f%% is `datasets` handling one row at a time, not reading files",
        100 * words->finding->wait.trap_share);
    if (!options->iterable)
        SAY(words->fix, "Use .with_format(\"numpy\"), and keep only the columns that you use.");
    else if (options->feed)
        SAY(words->fix, "Use .with_format(\"numpy\").iter(batch_size), and keep only the columns that you use.");
    else if (options->shuffle_buffer)
        SAY(words->fix, "If rows may stay with their neighbours, use .batch(%u).shuffle(...) and batch_size=None.",
            options->batch_size);
    else
        SAY(words->fix, "Use .with_format(\"numpy\").batch(%u) and batch_size=None.", options->batch_size);
    keep_more_workers(words);
}

#define TRAP_ROW(name) [TRAP_##name] = on_##name,

void words_for_trap(struct words *words)
{
    static void (*const on_trap[TRAP_COUNT])(struct words *) = {TRAPS(TRAP_ROW)};
    g_string_truncate(words->fix, 0);
    on_trap[words->trap ? words->trap->trap : words->finding->wait.trap](words);
}
