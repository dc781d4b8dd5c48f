/* The words of the traps that end a job or stop it: calls that fail, ranks that differ, memory and time. */
#include "advise/words.h"

#include <math.h>

#define SHOWN_RISE 0.2 /* of the share. A loop that only ever waited says more by its wait per batch */

void on_failing_calls(struct words *words)
{
    const struct failing_call *call = &words->trap->failing;
    SAY(words->evidence, "%s; such calls failed %s times in %s", say_failing_call(call), say_count((double)call->count),
        say_time(call->over_s));
    SAY(words->fix,
        "Fix the path or the address, and do not swallow the error: log it, and give up after a few tries.");
}

void on_uneven_ranks(struct words *words)
{
    const struct uneven_evidence *ranks = &words->trap->uneven;
    SAY(words->evidence, "rank %d ran out of data after %s batches, and rank %d went on to batch %s without it",
        ranks->short_rank, say_count((double)ranks->fewest), ranks->long_rank, say_count((double)ranks->most));
    SAY(words->fix, "Make the shards equal, stop every rank after a fixed number of steps (drop_last=True with a "
                    "DistributedSampler), or run the loop under `with model.join():`.");
}

void on_copy_on_write(struct words *words)
{
    const struct copy_evidence *copies = &words->trap->copies;
    SAY(words->evidence, "a worker copied %s of the memory that it inherited, by touching Python objects",
        say_bytes(copies->most_bytes));
    if (words->loader->options.num_workers > 1)
        SAY(words->evidence, "; all %u copied %s", words->loader->options.num_workers, say_bytes(copies->total_bytes));
    SAY(words->fix, "Keep the dataset's large lists and dicts as NumPy or Arrow arrays, or as one bytes object with "
                    "offsets. Reading those copies nothing.");
}

void on_kept_batches(struct words *words)
{
    const struct kept_evidence *kept = &words->trap->kept;
    SAY(words->evidence, "the trainer's memory grew by %s over %s batches of %s, so about %s were never freed",
        say_bytes(kept->grown_bytes), say_count((double)kept->batches), say_bytes(kept->batch_bytes),
        say_count((double)kept->count));
    SAY(words->fix,
        "Drop each batch after its step. itertools.cycle keeps them all: loop over the loader again instead.%s",
        words->loader->options.num_workers ? "" : " If the dataset caches its samples, limit that.");
}

static void say_rise(GString *text, const struct slowdown_evidence *rise)
{
    SAY(text, "from %s", say_moment(rise->from_s));
    if (rise->to_s > 0)
        SAY(text, " to %s", say_moment(rise->to_s));
    if (rise->share_after - rise->share_before < SHOWN_RISE && rise->wait_after_s > 0)
        SAY(text, " the wait rose from %s to %s per batch", say_time(rise->wait_before_s),
            say_time(rise->wait_after_s));
    else
        SAY(text, " the wait rose from %.0f%% to %.0f%%", 100 * rise->share_before, 100 * rise->share_after);
}

void on_slowdown(struct words *words)
{
    const struct trap_finding *trap = words->trap;
    const struct finding *overall = finding_of(words->loader->findings, trap->slowdown.cause);
    const struct place *place = where_telling_place(&trap->where);
    bool is_explained = overall && overall->cause != CAUSE_unknown;
    say_rise(words->evidence, &trap->slowdown);
    if (is_explained)
        SAY(words->evidence, ": %s%s%s", cause_name(overall->cause), place ? ", in " : "",
            place ? say_place(place) : "");
    if (trap->slowdown.rises > 1)
        SAY(words->evidence, "; it rose %u times in all", trap->slowdown.rises);
    SAY(words->fix, "Find what changed then (--from %.0fs reports on that time). ", floor(trap->slowdown.from_s));
    if (!is_explained)
        return;
    struct finding then = *overall;
    then.where = trap->where;
    then.hot = trap->hot;
    then.subject = trap->paths[0];
    SAY(words->fix, "%s", say_fix_beside_options(words->diagnosis, &then));
}
