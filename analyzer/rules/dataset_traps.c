/* Finds the known traps of Hugging Face `datasets` behind a finding, from its frames or from the stream's stages. */
#include "rules/rules.h"

#define TABLE "-packages/datasets/arrow_dataset.py"
#define STREAM "datasets/iterable_dataset.py"

static double share(const struct attribution *attribution, enum cause cause, const char *function, const char *in_file)
{
    return share_with_frame(attribution->model, attribution->charges[cause].stacks, function, in_file, ANY_STATE);
}

/* The share whose innermost frames, past the standard library's, are `datasets`' own machinery. */
static double own_share(const struct attribution *attribution, enum cause cause, enum st_state state)
{
    double own = 0;
    double total = 0;
    g_autoptr(GArray) entries = profile_entries(attribution->charges[cause].stacks);
    EACH(struct profile_entry, entry, entries) {
        struct frame frames[MAX_FRAMES];
        int depth = frames_expand(attribution->model->frames, entry->stack, frames);
        int at = 0;
        while (at < depth && frames[at].origin == ORIGIN_RUNTIME)
            at++;
        bool machinery = at < depth && frame_is(&frames[at], NULL, "-packages/datasets/");
        own += machinery && entry->state == state ? entry->seconds : 0;
        total += entry->seconds;
    }
    return total > 0 ? own / total : 0;
}

/* Without workers there is no `first_batch`, so this is what the epochs' first batches took beyond the others' mean. */
static bool starts_slowly(const struct loader *loader)
{
    double firsts = 0;
    const struct wait *last = NULL;
    EACH(struct wait, wait, loader->waits) {
        if (wait->outcome != ST_BATCH)
            continue;
        firsts += !last || last->epoch != wait->epoch ? seconds_between(wait->begin, wait->end) : 0;
        last = wait;
    }
    if (loader->batches <= loader->epochs)
        return false;
    double later = (loader->wait_s - firsts) / (double)(loader->batches - loader->epochs);
    return firsts - later * (double)loader->epochs >= TELLING * loader->wait_s;
}

static enum trap slow_first_batch(const struct st_loader *options)
{
    uint64_t few = (uint64_t)FEW_BATCHES * MAX(options->batch_size, 1);
    if (options->skipped > MAX(options->shuffle_buffer, few))
        return TRAP_skipped_rows;
    return options->shuffle_buffer > few ? TRAP_shuffle_buffer : TRAP_NONE;
}

static enum trap cpu_trap(const struct attribution *attribution, enum cause cause, struct trap_finding *trap)
{
    trap->share = share(attribution, cause, "decode_example", "datasets/features/");
    if (trap->share >= TELLING)
        return TRAP_decoded_columns;
    trap->share = own_share(attribution, cause, ST_CPU);
    const struct st_loader *options = &attribution->loader->options;
    bool batches_itself = !options->batch_size && !options->feed;
    return trap->share >= TELLING && !batches_itself ? TRAP_row_by_row : TRAP_NONE;
}

static void find_peers(const struct attribution *attribution, struct trap_finding *trap)
{
    GHashTable *peers = attribution->loader->process->targets[ST_NETWORK];
    GHashTableIter each;
    void *peer = NULL;
    void *seconds = NULL;
    if (!peers)
        return;
    g_hash_table_iter_init(&each, peers);
    for (int count = 0; count < MAX_PEERS && g_hash_table_iter_next(&each, &peer, &seconds);)
        if (*(double *)seconds >= TELLING * attribution->charges[CAUSE_no_workers].seconds)
            trap->paths[count++] = intern(peer);
}

static bool reads_remotely(const struct attribution *attribution, enum cause cause)
{
    profile *stacks = attribution->charges[cause].stacks;
    return share_with_frame(attribution->model, stacks, NULL, "/fsspec/", ST_NETWORK) >= TELLING;
}

/* Whether the workers index a table of `datasets`. Its class is called Dataset, as many others are. */
static bool reads_table(const struct attribution *attribution)
{
    const struct model *model = attribution->model;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool indexes_other = false;
    EACH(struct worker, worker, attribution->loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            EACH(struct work, work, life->works)
                if (work->phase == ST_PHASE_FETCH)
                    g_hash_table_add(seen, GUINT_TO_POINTER(work_hottest_stack(model, work)));
    g_autoptr(GList) stacks = g_hash_table_get_keys(seen);
    for (const GList *stack = stacks; stack; stack = stack->next) {
        struct frame frames[MAX_FRAMES];
        for (int i = frames_expand(model->frames, GPOINTER_TO_UINT(stack->data), frames); i-- > 0;) {
            if (frame_is(&frames[i], NULL, TABLE))
                return true;
            indexes_other |= frame_is(&frames[i], "__getitem__", NULL) || frame_is(&frames[i], "__getitems__", NULL);
        }
    }
    if (indexes_other || !g_str_equal(attribution->loader->options.dataset, "Dataset"))
        return false;
    g_autoptr(GArray) functions = frames_functions(model->frames); /* its fetches were too brief to be sampled */
    EACH(struct frame, function, functions)
        if (frame_is(function, NULL, TABLE) && g_str_has_prefix(function->function, "Dataset."))
            return true;
    return false;
}

/* The default collate_fn turns a list into a tensor for each position, and each is handed over by itself. */
static bool has_list_columns(const struct attribution *attribution)
{
    const struct st_loader *options = &attribution->loader->options;
    bool many = attribution->charges[CAUSE_handoff].seconds > MANY_TENSORS_S * (double)attribution->loader->batches;
    return many && options->batch_size && !options->framework[0] && !options->pin_memory &&
           (options->shards || reads_table(attribution));
}

static enum trap trap_without_workers(const struct attribution *attribution, struct trap_finding *trap)
{
    enum trap first = starts_slowly(attribution->loader) ? slow_first_batch(&attribution->loader->options) : TRAP_NONE;
    if (first)
        return first;
    if (!reads_remotely(attribution, CAUSE_no_workers))
        return cpu_trap(attribution, CAUSE_no_workers, trap);
    find_peers(attribution, trap);
    return TRAP_remote_files;
}

static enum trap trap_behind(const struct attribution *attribution, enum cause cause, struct trap_finding *trap)
{
    const struct st_loader *options = &attribution->loader->options;
    if (share(attribution, cause, NULL, STREAM) >= TELLING && own_share(attribution, cause, ST_SLEEP) >= TELLING)
        return TRAP_sleep_at_end;
    switch (cause) {
    case CAUSE_idle_workers:
        return options->shards && options->shards < options->num_workers ? TRAP_few_shards : TRAP_NONE;
    case CAUSE_first_batch:
        return slow_first_batch(options);
    case CAUSE_handoff:
        return has_list_columns(attribution) ? TRAP_list_columns : TRAP_NONE;
    case CAUSE_network:
        return reads_remotely(attribution, cause) ? TRAP_remote_files : TRAP_NONE;
    case CAUSE_worker_cpu:
        return cpu_trap(attribution, cause, trap);
    case CAUSE_no_workers:
        return trap_without_workers(attribution, trap);
    default:
        return TRAP_NONE;
    }
}

void dataset_traps_find(const struct attribution *attribution, int id, GArray *traps)
{
    bool found[TRAP_COUNT] = {[TRAP_NONE] = true};
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct charge *charge = &attribution->charges[cause];
        struct trap_finding trap = {.loader = id, .explains = CAUSE_BIT(cause), .share = 1};
        if (charge->seconds < COSTLY_TRAP * attribution->loader->loop_s)
            continue;
        trap.trap = trap_behind(attribution, cause, &trap);
        if (found[trap.trap])
            continue;
        found[trap.trap] = true;
        trap.seconds = rounded(trap.share * charge->seconds);
        trap_add(traps, trap, attribution->model, charge->stacks);
    }
}
