#include "rules/context.h"

#define LEAST_READ 50000    /* bytes per sample: a buffered file reads some kB for any record */
#define SLOWEST_DECODER 5e6 /* bytes per second: a fetch that takes in less is busy with something else */
#define SLOWEST_STORE 2e6   /* bytes per second: a fetch that waits longer waits for replies, whatever their size */
#define SLOW_BYTE_S 2e-9    /* a copy takes a tenth of this, and one into fresh pages half */
#define SLOW_BUILD_S 0.002  /* per batch: below this, a call's own overhead is what a small array costs */

static struct fetch_io per_fetch(struct fetch_io all)
{
    double count = MAX(all.fetches, 1);
    return (struct fetch_io){.fetches = count,
                             .read_bytes = all.read_bytes / count,
                             .reopens = all.reopens / count,
                             .minor_faults = all.minor_faults / count,
                             .cpu_s = all.cpu_s / count,
                             .kernel_s = all.kernel_s / count};
}

void rules_apply(const struct attribution *attribution, const struct loader_diagnosis *described, int id, GArray *traps)
{
    const struct loader *loader = attribution->loader;
    struct rule_context context = {.model = attribution->model,
                                   .loader = loader,
                                   .attribution = attribution,
                                   .described = described,
                                   .load = &attribution->load,
                                   .stalls = loader->wait_s >= STALL_SHARE * loader->loop_s,
                                   .io = per_fetch(loader_fetch_io(loader)),
                                   .samples = MAX(loader->options.batch_size, 1),
                                   .id = id,
                                   .traps = traps};
    for (enum cause cause = 0; cause < CAUSE_COUNT && context.stalls; cause++) {
        const struct charge *charge = &attribution->charges[cause];
        if ((FETCH_CAUSES & CAUSE_BIT(cause)) && profile_seconds(charge->stacks) > 0)
            profile_merge(&context.fetches, charge->stacks, charge->seconds / profile_seconds(charge->stacks));
    }
    struct step_stacks steps = {0};
    if (has_longest_steps(context.model, loader)) {
        steps = step_stacks_of(context.model, loader->thread);
        context.steps = &steps;
    }
    g_autoptr(GPtrArray) rules = rules_list();
    EACH_POINTER(const struct rule, rule, rules) {
        context.rule = rule;
        if (rule->detect)
            rule->detect(&context);
    }
    profile_clear(&context.fetches);
    step_stacks_clear(&steps);
}

/* The fetch that hangs holds nearly all of the waiting, and says nothing of what a fetch costs. */
static void drop_traps_of_hangs(struct diagnosis *diagnosis)
{
    for (guint i = diagnosis->traps->len; i-- > 0;) {
        const struct trap_finding *trap = &g_array_index(diagnosis->traps, struct trap_finding, i);
        const struct loader_diagnosis *loader = diagnosis_loader(diagnosis, trap->loader);
        if (trap->explains && loader && finding_of(loader->findings, CAUSE_hang))
            g_array_remove_index(diagnosis->traps, i);
    }
}

/* The host's time costs nothing while the device has work queued. */
static void drop_traps_beside_busy_gpu(struct diagnosis *diagnosis)
{
    for (guint i = diagnosis->traps->len; gpu_stayed_busy(diagnosis) && i-- > 0;)
        if (rule_named(g_array_index(diagnosis->traps, struct trap_finding, i).name)->in_steps)
            g_array_remove_index(diagnosis->traps, i);
}

void rules_judge(struct diagnosis *diagnosis)
{
    g_autoptr(GPtrArray) rules = rules_list();
    EACH_POINTER(const struct rule, rule, rules)
        if (rule->detect_in_job)
            rule->detect_in_job(diagnosis);
    drop_traps_of_hangs(diagnosis);
    drop_traps_beside_busy_gpu(diagnosis);
    traps_drop_superseded(diagnosis->traps);
    SORT_LARGEST_FIRST(diagnosis->traps, struct trap_finding, seconds);
}

profile *fetches_that(const struct rule_context *context, stack_view_test *test)
{
    return profile_select(context->model, context->fetches, test);
}

/* Without workers, what is done on first use is among the fetches too. */
profile *later_fetches_that(const struct rule_context *context, stack_view_test *test)
{
    profile *stacks = fetches_that(context, test);
    if (!context->loader->workers->len && 2 * first_batch_excess(context) > profile_seconds(stacks))
        profile_clear(&stacks);
    return stacks;
}

profile *fetches_at_hottest_line(const struct rule_context *context)
{
    struct hot_lines hot = hot_lines_in(context->model, context->fetches);
    return hot.count ? profile_at_line(context->model, context->fetches, &hot.lines[0].place) : NULL;
}

double share_of_fetches(const struct rule_context *context, profile *stacks)
{
    return stacks ? profile_seconds(stacks) / profile_seconds(context->fetches) : 0;
}

static bool is_costly(const struct rule_context *context, const struct charge *charge)
{
    return context->stalls && charge->seconds >= COSTLY_TRAP * context->loader->loop_s;
}

profile *costly_stacks(const struct rule_context *context, enum cause cause)
{
    const struct charge *charge = &context->attribution->charges[cause];
    return is_costly(context, charge) ? charge->stacks : NULL;
}

double share_that(const struct rule_context *context, profile *stacks, stack_view_test *test)
{
    profile *chosen = profile_select(context->model, stacks, test);
    double share = chosen ? profile_seconds(chosen) / profile_seconds(stacks) : 0;
    profile_clear(&chosen);
    return share;
}

bool has_reported(const struct rule_context *context)
{
    EACH(struct trap_finding, trap, context->traps)
        if (trap->loader == context->id && g_str_equal(trap->name, context->rule->name))
            return true;
    return false;
}

/* Without workers there is no `first_batch`. */
double first_batch_excess(const struct rule_context *context)
{
    const struct loader *loader = context->loader;
    double firsts = 0;
    const struct wait *last = NULL;
    if (loader->workers->len || loader->batches <= loader->epochs)
        return context->attribution->charges[CAUSE_first_batch].seconds;
    EACH(struct wait, wait, loader->waits) {
        if (wait->outcome != ST_BATCH)
            continue;
        firsts += !last || last->epoch != wait->epoch ? seconds_between(wait->begin, wait->end) : 0;
        last = wait;
    }
    double later = (loader->wait_s - firsts) / (double)(loader->batches - loader->epochs);
    return MAX(firsts - later * (double)loader->epochs, 0);
}

void report_behind_first_batch(const struct rule_context *context)
{
    enum cause cause = context->loader->workers->len ? CAUSE_first_batch : CAUSE_no_workers;
    double seconds = context->attribution->charges[cause].seconds;
    report_behind_cause(context, (struct trap_finding){0}, cause,
                        seconds > 0 ? first_batch_excess(context) / seconds : 0);
}

bool reads_far_more(const struct rule_context *context)
{
    const struct load *load = context->load;
    double read = context->io.read_bytes;
    double reading = load_fetch_share(load, ST_STORAGE) + load_fetch_share(load, ST_NETWORK);
    return load->batch.bytes > 0 && read >= FAR_MORE * load->batch.bytes && read >= LEAST_READ * context->samples &&
           (reading >= TELLING ? read >= SLOWEST_STORE * reading * load->mean_fetch_s
                               : read >= SLOWEST_DECODER * context->io.cpu_s);
}

/* Only time in user mode counts: the kernel's is for fresh or shared pages, which any batch needs. */
double slow_bytes_seconds(const struct rule_context *context, profile *stacks)
{
    double cpu_s = share_of_fetches(context, stacks) * context->io.cpu_s;
    double user_s = MIN(cpu_s, context->io.cpu_s - context->io.kernel_s);
    double batch_bytes = context->load->batch.bytes;
    return batch_bytes > 0 && user_s >= MAX(SLOW_BYTE_S * batch_bytes, SLOW_BUILD_S) ? cpu_s : 0;
}

static const char *package_fix_in(const struct rule_context *context, const struct stack_view *view,
                                  const char *situation)
{
    struct library_function functions[MAX_FRAMES];
    for (int i = 0; i < view->depth; i++)
        functions[i] = frame_function(&view->frames[i]);
    struct library_stack stack = {functions, view->depth, {"", ""}, view->own && !view->call ? view->own->calls : ""};
    if (view->own && view->call)
        stack.called = frame_function(view->call);
    return catalog_find_fix(context->rule->name, situation, &stack, context->loader->options.versions);
}

const char *package_fix_for(const struct rule_context *context, profile *stacks, const char *situation)
{
    g_autoptr(GArray) fixes = ARRAY_OF(struct amount);
    g_autoptr(GArray) entries = profile_entries(stacks);
    EACH(struct profile_entry, entry, entries) {
        struct stack_view view;
        stack_view_of(&view, context->model, entry);
        const char *fix = package_fix_in(context, &view, situation);
        if (fix)
            tally_add(fixes, fix, entry->seconds);
    }
    SORT_LARGEST_FIRST(fixes, struct amount, value);
    const struct amount *largest = (const void *)fixes->data;
    return fixes->len && largest->value >= TELLING * profile_seconds(stacks) ? largest->name : NULL;
}

profile *stacks_with_package_fix(const struct rule_context *context, profile *stacks, const char *fix)
{
    profile *chosen = NULL;
    g_autoptr(GArray) entries = profile_entries(fix ? stacks : NULL);
    EACH(struct profile_entry, entry, entries) {
        struct stack_view view;
        stack_view_of(&view, context->model, entry);
        if (package_fix_in(context, &view, "") == fix)
            profile_add(&chosen, entry->stack, entry->state, entry->seconds);
    }
    return chosen;
}

void report_trap(const struct rule_context *context, struct trap_finding trap, profile *stacks)
{
    trap.name = intern(context->rule->name);
    trap.loader = context->id;
    trap.seconds = rounded(trap.seconds);
    trap.share = rounded(trap.share);
    if (stacks) {
        trap.where = where_in(context->model, stacks);
        trap.hot = hot_lines_in(context->model, stacks);
        trap.package_fix = trap.package_fix ? trap.package_fix : package_fix_for(context, stacks, "");
    }
    g_array_append_val(context->traps, trap);
}

void report_behind_cause(const struct rule_context *context, struct trap_finding trap, enum cause cause, double share)
{
    const struct charge *charge = &context->attribution->charges[cause];
    trap.explains = CAUSE_BIT(cause);
    trap.share = MIN(share, 1);
    trap.seconds = trap.share * charge->seconds;
    if (is_costly(context, charge) && share >= TELLING)
        report_trap(context, trap, charge->stacks);
}

/* The same work takes longer in a new worker, whose memory and caches are cold. */
static double share_of_opening(const struct rule_context *context, profile *stacks, double share_of_others)
{
    double first_s = context->load->longest_first_s;
    double usual_s = context->load->median_fetch_s;
    double share = share_in_same_calls(context->model, context->attribution->charges[CAUSE_first_batch].stacks, stacks);
    return first_s > usual_s ? CLAMP((share * first_s - share_of_others * usual_s) / (first_s - usual_s), 0, 1) : 0;
}

bool report_in_fetches(const struct rule_context *context, struct trap_finding trap, profile *stacks)
{
    trap.explains = WORK_CAUSES;
    trap.seconds = profile_seconds(stacks);
    trap.share = share_of_fetches(context, stacks);
    bool matters = trap.share >= TELLING && trap.seconds >= MAX(COSTLY_TRAP * context->loader->loop_s, SHORTEST_TRAP_S);
    if (matters) {
        trap.opening_share = share_of_opening(context, stacks, trap.share);
        report_trap(context, trap, stacks);
    }
    profile_clear(&stacks);
    return matters;
}

struct where where_loader_is_made(const struct rule_context *context)
{
    const struct st_loader *options = &context->loader->options;
    struct where where = {0};
    if (options->file[0])
        where_append(&where, &(struct place){options->dataset, options->file, options->line, 1, false, true});
    return where;
}
