#include "rules/context.h"

#define FRESH_BYTE_S 1e-9 /* in the kernel, at the most */

static bool copies(const struct stack_view *view)
{
    return view->own && view->state == ST_CPU && (view->call_tags & TAG(copy));
}

/* Pages that a worker copies from its parent are a trap of their own. */
static bool clears_far_more(const struct rule_context *context, double kernel_s)
{
    double inherited = 0;
    g_autoptr(GPtrArray) processes = loader_fetchers(context->loader, &(uint32_t){0});
    EACH_POINTER(struct process, process, processes)
        inherited += process->page_kb ? (double)process->copied_kb / process->page_kb : 0;
    return context->load->batch.bytes > 0 && 2 * inherited < context->io.minor_faults * context->io.fetches &&
           kernel_s >= FAR_MORE * FRESH_BYTE_S * context->load->batch.bytes;
}

static void detect(const struct rule_context *context)
{
    profile *stacks = fetches_that(context, copies);
    double cpu_s = share_of_fetches(context, stacks) * context->io.cpu_s;
    if (slow_bytes_seconds(context, stacks) <= 0 && !clears_far_more(context, MIN(context->io.kernel_s, cpu_s)))
        profile_clear(&stacks);
    report_in_fetches(context, (struct trap_finding){.figures = {{"cpu_s", cpu_s}}}, stacks);
}

static void describe(struct words *words)
{
    SAY(words->evidence, "a batch of %s takes %s of copying", say_bytes(words->load->batch.bytes),
        say_time(trap_figure(words->trap, "cpu_s")));
    SAY(words->fix, "Take the part that a sample uses first, and copy only that%s.", say_at(&words->trap->hot));
}

RULE(copying,
     .detects = "A line of yours copies, and that takes over 2 ns per byte of the batch, or has the kernel clear eight "
                "times the batch's memory.",
     .advises = "Slice first, and copy after.", .detect = detect, .describe = describe,
     .supersedes = {"repeated_samples"});
