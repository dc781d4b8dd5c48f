#include "rules/context.h"

static void detect(const struct rule_context *context)
{
    const struct load *load = context->load;
    if (load->cores > 0 && load->pool_threads > THREADS_PER_CORE * load->cores &&
        load->pool_cpu_s >= NOTABLE_PART * load->trainer_cores * context->loader->loop_s)
        report_behind_cause(context, (struct trap_finding){.figures = {{"threads", load->pool_threads + 1}}},
                            CAUSE_no_workers, load_fetch_share(load, ST_RUNQUEUE));
}

static void describe(struct words *words)
{
    const struct load *load = words->load;
    struct thread_pool pool = catalog_thread_pool(load->pool_library, (unsigned)MAX(load->cores, 1));
    SAY(words->evidence, "the trainer's %.0f %s threads queue for %.3g core%s", trap_figure(words->trap, "threads"),
        pool.name, load->cores, plural(load->cores));
    SAY(words->fix, "Give the trainer no more threads than cores: %s.", pool.setting);
}

RULE(trainer_threads,
     .detects = "A loader without workers waits for a core, beside a busy pool of the trainer's that has over twice as "
                "many threads as cores.",
     .advises = "As many threads as cores.", .detect = detect, .describe = describe, .leaves_work = true);
