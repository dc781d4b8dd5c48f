#include "rules/context.h"

static void detect(const struct rule_context *context)
{
    const struct st_loader *options = &context->loader->options;
    if ((double)options->skipped > MAX(options->shuffle_buffer, FEW_BATCHES * context->samples))
        report_behind_first_batch(context);
}

/* Workers advance copies of the stream, so the trainer's own state stays at its start. */
static void describe(struct words *words)
{
    const struct st_loader *options = &words->loader->options;
    SAY(words->evidence, ".skip(%" G_GUINT64_FORMAT ") reads every row that it skips", options->skipped);
    SAY(words->fix, "If that resumes a run, use state_dict() and load_state_dict() of %s, which skip whole shards.",
        options->num_workers ? "torchdata's StatefulDataLoader" : "the stream");
}

RULE(skipped_rows, .detects = "The first batch is slow, and `.skip(n)` of `datasets` reads the rows that it skips.",
     .advises = "Resume from a saved state.", .detect = detect, .describe = describe,
     .supersedes = {"row_by_row", "remote_files", "decoded_columns"}, .leaves_work = true);
