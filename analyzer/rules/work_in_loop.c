#include "rules/context.h"

#define PREPARING 0.2            /* of the loop: less may be a metric or a log */
#define SHORTEST_PREPARING_S 0.5 /* less is a few samples */
#define MOSTLY_IDLE 0.5          /* of the workers' lives */
#define SELDOM 0.05              /* of some code's time, or of the steps: one sample in the model can be missed */

#define NOT_DATA (TAG(log) | TAG(checkpoint) | TAG(model) | TAG(matrix_product) | TAG(device_wait))

static bool prepares_data(const struct stack_view *view)
{
    bool has_gpu = false;
    EACH_POINTER(struct process, process, view->model->processes)
        has_gpu |= process->has_gpu;
    for (int i = 0; i < view->below; i++)
        if (frame_is_import(&view->frames[i]))
            return false;
    tag_set preparing = TAG(transform) | TAG(tokenize) | (has_gpu ? 0 : TAG(device_transform));
    return view->state == ST_CPU && !(view->tags & NOT_DATA) && (view->tags & preparing);
}

static bool computes_with_arrays(const struct stack_view *view)
{
    return view->own && view->state == ST_CPU && (view->call_tags & TAG(array)) &&
           !(frames_tags(view->model->frames, view->stack) & (NOT_DATA | TAG(layer)));
}

/* The outermost function of the user's that a comprehension belongs to. */
static const char *function_of(const struct frame *own)
{
    return intern_printf("%s:%.*s", own->file, (int)strcspn(own->function, "<"), own->function);
}

/* A tally of a profile by the user's functions. A script's top level is no function. */
static GArray *functions_in(const struct model *model, profile *stacks)
{
    GArray *tally = ARRAY_OF(struct amount);
    g_autoptr(GArray) entries = profile_entries(stacks);
    EACH(struct profile_entry, entry, entries) {
        struct stack_view view;
        stack_view_of(&view, model, entry);
        if (view.own && view.own->function[0] != '<')
            tally_add(tally, function_of(view.own), entry->seconds);
    }
    return tally;
}

static bool is_step_itself(const struct stack_view *view)
{
    return stack_runs_model(view->model->frames, view->stack) || (view->tags & (TAG(matrix_product) | TAG(layer))) ||
           view->state == ST_SLEEP;
}

static GArray *functions_that(const struct rule_context *context, stack_view_test *test)
{
    profile *stacks = profile_select(context->model, context->loader->thread->training_steps, test);
    GArray *tally = functions_in(context->model, stacks);
    profile_clear(&stacks);
    return tally;
}

/* Array code is as likely to be a metric or the model itself, so it counts only if it comes before a model. */
static GHashTable *preparing_functions(const struct rule_context *context)
{
    const struct thread *thread = context->loader->thread;
    g_autoptr(GArray) all = functions_in(context->model, thread->training_steps);
    g_autoptr(GArray) late = functions_in(context->model, thread->after_model);
    g_autoptr(GArray) in_libraries = functions_that(context, prepares_data);
    g_autoptr(GArray) with_arrays = functions_that(context, computes_with_arrays);
    g_autoptr(GArray) steps = functions_that(context, is_step_itself);
    bool has_model = profile_seconds(thread->after_model) >= SELDOM * profile_seconds(thread->training_steps);
    GHashTable *functions = g_hash_table_new(NULL, NULL);
    EACH(struct amount, function, all) {
        bool is_early = has_model && tally_of(late, function->name) < SELDOM * function->value;
        if (tally_of(steps, function->name) <= 0 &&
            (tally_of(in_libraries, function->name) >= SELDOM * function->value ||
             (is_early && tally_of(with_arrays, function->name) > 0)))
            g_hash_table_add(functions, (void *)function->name);
    }
    return functions;
}

/* With what those functions compute between their calls, as NumPy's operators have no frames. */
static profile *preparing_stacks(const struct rule_context *context)
{
    g_autoptr(GHashTable) functions = preparing_functions(context);
    g_autoptr(GArray) entries = profile_entries(context->loader->thread->training_steps);
    profile *stacks = NULL;
    EACH(struct profile_entry, entry, entries) {
        struct stack_view view;
        stack_view_of(&view, context->model, entry);
        bool computes = view.state == ST_CPU && !(view.tags & (NOT_DATA | TAG(upload))) &&
                        (!view.call || (view.call_tags & TAG(array)));
        if (prepares_data(&view) || (view.own && computes && g_hash_table_contains(functions, function_of(view.own))))
            profile_add(&stacks, entry->stack, entry->state, entry->seconds);
    }
    return stacks;
}

static bool workers_idle(const struct loader_diagnosis *described)
{
    double idle_s = 0;
    double wall_s = 0;
    EACH(struct worker_row, worker, described->workers) {
        idle_s += worker->states[ST_IDLE];
        wall_s += worker->wall_s;
    }
    return wall_s > 0 && idle_s >= MOSTLY_IDLE * wall_s;
}

/* A thread's steps are not told apart by loader, so they go to the one whose steps take longest. */
static bool has_longest_steps(const struct model *model, const struct loader *loader)
{
    EACH_POINTER(struct loader, other, model->loaders)
        if (other->thread == loader->thread && other->loop_s - other->wait_s > loader->loop_s - loader->wait_s)
            return false;
    return true;
}

static void detect(const struct rule_context *context)
{
    const struct loader *loader = context->loader;
    if (loader->in_background || !workers_idle(context->described) || !has_longest_steps(context->model, loader))
        return;
    profile *stacks = preparing_stacks(context);
    struct trap_finding trap = {
        .share = stacks ? profile_seconds(stacks) / profile_seconds(loader->thread->training_steps) : 0};
    trap.seconds = trap.share * context->load->step_s * (double)loader->timed_steps;
    if (trap.seconds >= MAX(PREPARING * loader->loop_s, SHORTEST_PREPARING_S))
        report_trap(context, trap, stacks);
    profile_clear(&stacks);
}

static double loop_after(const struct planner *planner, const struct trap_finding *trap)
{
    const struct replay *replay = planner->replay;
    return replay ? replay_loop(replay, replay->now, (struct relief){.step = trap->share}) : 0;
}

static void describe(struct words *words)
{
    SAY(words->evidence, "the training thread spends %s of %s preparing data on the CPU, while the workers idle",
        say_time(words->trap->seconds), say_time(words->loader->loop_s));
    SAY(words->fix, "If the work%s needs only the batch, move it into the dataset or collate_fn.",
        say_at(&words->trap->hot));
}

RULE(work_in_loop,
     .detects = "The training thread spends a fifth of the loop in image, audio or tokenizer libraries, or in array "
                "code before the model, while the workers idle.",
     .advises = "Move those lines into the dataset or `collate_fn`.", .detect = detect, .describe = describe,
     .loop_after = loop_after);
