/* The words of the traps of Hugging Face `datasets`. */
#include "advise/words.h"

#include <string.h>

void on_sleep_at_end(struct words *words)
{
    SAY(words->evidence, "`datasets` sleeps whenever a shuffled parquet stream ends");
    SAY(words->fix, "Pass max_buffer_input_shards=1 to .shuffle(), or set "
                    "datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0.");
}

void on_few_shards(struct words *words)
{
    const struct st_loader *options = &words->loader->options;
    SAY(words->evidence, "the stream has %u shard%s for %u workers", options->shards, plural(options->shards),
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

void on_skipped_rows(struct words *words)
{
    SAY(words->evidence, ".skip(%" G_GUINT64_FORMAT ") reads every row that it skips", words->loader->options.skipped);
    SAY(words->fix, "Resume with the stream's state_dict() and load_state_dict(), which skip whole shards.");
}

void on_shuffle_buffer(struct words *words)
{
    uint32_t rows = words->loader->options.shuffle_buffer;
    SAY(words->evidence, "a shuffle buffer of %s rows is filled first", say_count(rows));
    SAY(words->fix,
        "Lower .shuffle(buffer_size=%u). The shards are shuffled too, so less often mixes enough. This changes the "
        "order of samples.",
        rows);
}

void on_list_columns(struct words *words)
{
    SAY(words->evidence, "each tensor of a batch is handed over by itself, and a `datasets` column of lists becomes a "
                         "tensor for each position");
    SAY(words->fix, "If the dataset has a column of lists, use .with_format(\"numpy\").");
}

void on_remote_files(struct words *words)
{
    SAY(words->evidence, "remote reads through fsspec");
    for (int i = 0; i < MAX_PEERS && words->trap->paths[i]; i++)
        SAY(words->evidence, "; this process waits for %s", words->trap->paths[i]);
    SAY(words->fix, "Each epoch fetches the files again: copy them to a local disk once, and read them there.");
}

static const char *feature_in(const struct where *where)
{
    for (const struct place *place = where->places; place < where->places + where->count; place++) {
        if (strstr(place->file, "audio") || strstr(place->file, "soundfile"))
            return "Audio";
        if (strstr(place->file, "video"))
            return "Video";
    }
    return "Image";
}

void on_decoded_columns(struct words *words)
{
    SAY(words->evidence, "%.0f%% is `datasets` decoding image, audio or video columns", 100 * words->trap->share);
    SAY(words->fix,
        "Drop those that you do not use with .select_columns(), or keep them as bytes with .cast_column(name, "
        "%s(decode=False)).",
        feature_in(&words->trap->where));
}

void on_row_by_row(struct words *words)
{
    const struct st_loader *options = &words->loader->options;
    SAY(words->evidence, "%.0f%% is `datasets` handling one row at a time, not reading files",
        100 * words->trap->share);
    if (!options->iterable)
        SAY(words->fix, "Use .with_format(\"numpy\"), and keep only the columns that you use.");
    else if (options->feed)
        SAY(words->fix, "Use .with_format(\"numpy\").iter(batch_size), and keep only the columns that you use.");
    else if (options->shuffle_buffer)
        SAY(words->fix,
            "If rows may stay with their neighbours, use .batch(%u).shuffle(...) and batch_size=None. This changes the "
            "order of samples.",
            options->batch_size);
    else
        SAY(words->fix, "Use .with_format(\"numpy\").batch(%u) and batch_size=None.", options->batch_size);
}
