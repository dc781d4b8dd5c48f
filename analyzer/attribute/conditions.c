/* What a trace shows of the conditions under which a loader may have more workers. */
#include "attribute/describe.h"

/* Ranks with a recorder each say how many they are. They share the cores that are not theirs alone. */
static uint32_t count_ranks_here(const struct attribution *attribution)
{
    const struct load *load = &attribution->load;
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    EACH_POINTER(struct loader, loader, attribution->model->loaders)
        if (loader->process->rank >= 0)
            g_hash_table_add(ranks, GINT_TO_POINTER(loader->process->rank));
    uint32_t sharing = attribution->loader->process->local_ranks * load->allowed_cpus / MAX(load->machine_cpus, 1);
    return MAX(g_hash_table_size(ranks), sharing);
}

static bool has_seen_thread_pool(const struct model *model)
{
    g_autoptr(GArray) functions = frames_functions(model->frames);
    EACH(struct frame, function, functions)
        if (function->tags & TAG(thread_pool))
            return true;
    return false;
}

static double largest_worker_bytes(const struct loader *loader)
{
    uint64_t most_kb = 0;
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            most_kb = MAX(most_kb, is_main_thread(life) ? life->process->counters.private_kb : 0);
    return (double)most_kb * 1024;
}

struct conditions conditions_of(const struct attribution *attribution)
{
    const struct model *model = attribution->model;
    const struct loader *loader = attribution->loader;
    profile *own_fetches = attribution->charges[CAUSE_no_workers].stacks;
    return (struct conditions){
        .shares_file = loader_fetch_io(loader).shared_reads > 0,
        .needs_threads = loader->has_older_helper || share_with_tags(model, own_fetches, TAG(thread_pool)) > 0,
        .forks_badly = catalog_has_thread_pool(loader->options.versions) || has_seen_thread_pool(model),
        .ranks_here = count_ranks_here(attribution),
        .shm_free_bytes = (double)loader->process->counters.shm_free_kb * 1024,
        .worker_bytes = largest_worker_bytes(loader),
    };
}
