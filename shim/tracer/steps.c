/* Counts the steps of a fetch from its samples: each sample's time goes to the innermost step on its stack. */
#include "tracer/sample.h"

static bool applies(const struct st_step_rule *rule, const struct st_python_frame *frame, bool innermost)
{
    const struct st_python_reader *reader = shim->python;
    struct st_python_line line;
    uintptr_t type = 0;
    if (rule->line)
        return innermost && reader->describe(frame, &line) && line.line == rule->line;
    uintptr_t argument = rule->subject ? reader->variable(frame, rule->subject_slot, rule->subject_in_cell, &type) : 0;
    return st_rule_fits(rule, argument, type);
}

int st_step_in(const struct st_python_stack *stack, uint32_t loader)
{
    for (int i = 0; i < stack->depth && shim->python; i++) {
        const struct st_python_frame *frame = &stack->frames[i];
        for (const struct st_step_rule *rule = NULL; (rule = st_rule_next(shim, rule, loader, frame->code));)
            if (applies(rule, frame, i == 0))
                return rule->step;
    }
    return -1;
}

static void add(int step, uint64_t ns)
{
    if (step < 0)
        return;
    shim->steps[step].ns += ns;
    shim->steps[step].sightings++;
}

void st_count_step(const struct st_thread *thread, const struct st_watch *watch, const struct st_sample *sample)
{
    struct st_counted_fetch fetch = thread->counted_fetch;
    if (!fetch.running || !sample->stack)
        return;
    uint64_t ns = (uint64_t)(sample->weight_ms * (float)ST_MS);
    bool reads = sample->waits_in == ST_STORAGE || sample->waits_in == ST_NETWORK;
    add(fetch.total, ns);
    add(reads ? fetch.read : watch->step, ns);
}
