#include "rules/context.h"

#define LARGE_STORAGE 4      /* times the tensors that view it, */
#define LEAST_EXCESS 1e6     /* and these bytes more, in a batch */
#define FASTEST_BYTE_S 5e-11 /* a hand-over that is faster copied nothing: the storage was shared already */

static void detect(const struct rule_context *context)
{
    const struct loader *loader = context->loader;
    const struct batch_size *batch = &context->load->batch;
    double handoff_s = context->attribution->charges[CAUSE_handoff].seconds;
    if (batch->storage_bytes < MAX(LARGE_STORAGE * batch->bytes, batch->bytes + LEAST_EXCESS) ||
        handoff_s < MAX(STALL_SHARE * loader->loop_s, FASTEST_BYTE_S * batch->storage_bytes * (double)loader->batches))
        return;
    double share = 1 - batch->bytes / batch->storage_bytes;
    struct trap_finding trap = {.seconds = share * handoff_s,
                                .explains = ONLY(handoff),
                                .share = share,
                                .where = where_loader_is_made(context)};
    report_trap(context, trap, NULL);
}

static void describe(struct words *words)
{
    SAY(words->evidence, "a batch's %s of tensors are views, and all %s behind them go through shared memory",
        say_bytes(words->load->batch.bytes), say_bytes(words->load->batch.storage_bytes));
    SAY(words->fix, "Call .clone() on each slice that the dataset returns.");
}

RULE(view_storage, .detects = "A batch's tensors are views, and four times their size goes through shared memory.",
     .advises = "`.clone()` the view.", .detect = detect, .describe = describe);
