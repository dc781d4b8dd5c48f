/* The summary's table of ranks: those that waited most, and one line for the rest. */
#include "report/text.h"

#define ALL_RANKS_UP_TO 8
#define SHOWN_RANKS 4

static const char *cause_of_rank(const struct diagnosis *diagnosis, const struct trainer *rank)
{
    const struct loader_diagnosis *worst = NULL;
    EACH(int, id, rank->loaders) {
        const struct loader_diagnosis *loader = diagnosis_loader(diagnosis, *id);
        if (loader && (!worst || loader->wait_s > worst->wait_s))
            worst = loader;
    }
    return worst ? cause_name(worst->verdict) : rank->loaders->len ? "" : "no loader"; /* --loader drops the others */
}

static void print_rest(FILE *out, const GArray *ranks, guint shown)
{
    const char *most = say_time(g_array_index(ranks, struct trainer, shown).wait_s);
    const char *least = say_time(g_array_index(ranks, struct trainer, ranks->len - 1).wait_s);
    if (g_str_equal(most, least))
        print_line(out, "  and %u more that waited %s (--all)", ranks->len - shown, most);
    else
        print_line(out, "  and %u more that waited %s to %s (--all)", ranks->len - shown, least, most);
}

/* The headline is not any one rank's wait, so this says what it is. */
static void print_reading(FILE *out, const struct diagnosis *diagnosis)
{
    const struct ranks *job = &diagnosis->ranks;
    const char *reading = NULL;
    if (job->hidden)
        reading = "The ranks that wait most for data have time to spare, as another's steps are slower. Their waits do "
                  "not count.";
    else if (job->together && job->sampled)
        reading = "The job's wait is its latest rank's in each step, estimated from a sample of the steps.";
    else if (job->together && diagnosis->verdict.cause != CAUSE_rank_straggler)
        reading = "The job's wait is its latest rank's in each step.";
    else if (!job->together && job->count > 1)
        reading = "No rank was seen to hold up another, so the job's wait is their mean.";
    if (reading && (job->hidden || job->sampled || cause_kind(diagnosis->verdict.cause) == KIND_WAIT))
        print_wrapped(out, "", 2, reading);
}

void print_ranks(FILE *out, const struct diagnosis *diagnosis, bool full)
{
    g_autoptr(GArray) ranks = ARRAY_OF(struct trainer);
    EACH(struct trainer, trainer, diagnosis->trainers)
        if (trainer->rank >= 0)
            g_array_append_val(ranks, *trainer);
    if (ranks->len < 2)
        return;
    guint shown = full || ranks->len <= ALL_RANKS_UP_TO ? ranks->len : SHOWN_RANKS;
    SORT_LARGEST_FIRST(ranks, struct trainer, wait_s);
    fputc('\n', out);
    print_line(out, "  %4s  %10s  %14s  %-16s  %s", "rank", "data wait", "in collectives", "cause", "host");
    for (guint i = 0; i < shown; i++) {
        const struct trainer *rank = &g_array_index(ranks, struct trainer, i);
        print_line(out, "  %4d  %10s  %14s  %-16s  %s", rank->rank, say_time(rank->wait_s),
                   say_time(rank->collective_s), cause_of_rank(diagnosis, rank), rank->host);
    }
    if (shown < ranks->len)
        print_rest(out, ranks, shown);
    print_reading(out, diagnosis);
}
