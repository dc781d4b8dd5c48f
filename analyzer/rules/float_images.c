#include "rules/context.h"

#define FLOAT_PIXEL 11 /* bytes: three colours of float32 take 12, and a batch's labels lower the mean */
#define BYTES_LEFT 0.25

static bool moves_floats(const struct stack_view *view)
{
    return view->state == ST_CPU && (view->tags & (TAG(collate) | TAG(to_float))) &&
           !(view->own && (view->tags & TAG(decode)));
}

static bool decodes_images(const struct rule_context *context)
{
    profile *stacks = context->fetches;
    return loader_decodings(context->loader).images || (share_with_tags(context->model, stacks, TAG(image)) > 0 &&
                                                        share_with_tags(context->model, stacks, TAG(decode)) > 0);
}

static void detect(const struct rule_context *context)
{
    const struct batch_size *batch = &context->load->batch;
    if (batch->bytes >= MAX(LARGE_BATCH, FLOAT_PIXEL * batch->pixels) && batch->pixels > 0 && decodes_images(context))
        report_in_fetches(context, (struct trap_finding){0}, fetches_that(context, moves_floats));
}

/* On the CPU the conversion only moves into the loop, where it may cost as much as was saved. */
static double loop_after(const struct planner *planner, const struct trap_finding *trap)
{
    return planner->loader->has_gpu ? loop_with_cheaper_fetch(planner, (1 - BYTES_LEFT) * trap->share) : 0;
}

static void describe(struct words *words)
{
    SAY(words->evidence, "%.0f%% of a fetch goes to making and stacking %s of float images", 100 * words->trap->share,
        say_bytes(words->load->batch.bytes));
    SAY(words->fix,
        "If %sthe images have 8 bits and no later step needs floats, return them as uint8, and convert and "
        "normalize the batch in the loop, on the device.",
        words->loader->has_gpu ? "" : "you train on a GPU, ");
}

RULE(float_images,
     .detects = "Decoded images are handed over as floats, and converting and stacking those takes the time.",
     .advises = "Hand over `uint8`, and convert on the device.", .detect = detect, .describe = describe,
     .loop_after = loop_after, .leaves_work = true, .changes = "dtype");
