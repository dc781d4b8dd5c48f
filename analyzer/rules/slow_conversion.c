#include "rules/context.h"

/* An object that becomes an array through code of its own may be reading a file. */
static bool builds_array(const struct stack_view *view)
{
    return view->own && view->state == ST_CPU && (view->call_tags & TAG(convert)) && view->below <= 1;
}

static void detect(const struct rule_context *context)
{
    profile *stacks = fetches_that(context, builds_array);
    double cpu_s = slow_bytes_seconds(context, stacks);
    if (cpu_s <= 0)
        profile_clear(&stacks);
    report_in_fetches(context, (struct trap_finding){.figures = {{"cpu_s", cpu_s}}}, stacks);
}

static void describe(struct words *words)
{
    double cpu_s = trap_figure(words->trap, "cpu_s");
    SAY(words->evidence, "building a batch's %s of arrays takes %s, or %.0f ns a byte, where a copy takes under 1",
        say_bytes(words->load->batch.bytes), say_time(cpu_s), 1e9 * cpu_s / words->load->batch.bytes);
    SAY(words->fix,
        "Use no Python lists of numbers or of arrays%s: keep each sample an array of the same dtype, and join "
        "them with torch.from_numpy(np.stack(arrays)).",
        say_at(&words->trap->hot));
}

RULE(slow_conversion,
     .detects = "A line of yours builds arrays or tensors at over 2 ns per byte outside the kernel, where a copy takes "
                "under 1.",
     .advises = "Stack arrays, with no Python lists between.", .detect = detect, .describe = describe);
