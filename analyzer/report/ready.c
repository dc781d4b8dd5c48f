#include "report/ready.h"

struct fetched {
    uint64_t time;
    uint32_t epoch;
};

static uint32_t epoch_at(const struct loader *loader, uint64_t time)
{
    guint low = 0;
    for (guint high = loader->waits->len; low + 1 < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(loader->waits, struct wait, middle).begin > time)
            high = middle;
        else
            low = middle;
    }
    return g_array_index(loader->waits, struct wait, low).epoch;
}

/* A worker's batch numbers rise through an epoch. It may still be at an abandoned epoch's when the next begins. */
static void add_fetches(GArray *all, const struct loader *loader, const struct thread *life)
{
    const struct work *previous = NULL;
    uint32_t epoch = 0;
    EACH(struct work, work, life->works) {
        if (work->phase != ST_PHASE_FETCH || work->outcome != ST_BATCH)
            continue;
        if (!previous || work->index <= previous->index)
            epoch = epoch_at(loader, work->begin);
        g_array_append_val(all, ((struct fetched){work->end, epoch}));
        previous = work;
    }
}

static int by_time(const void *one, const void *other)
{
    return ORDER(((const struct fetched *)one)->time, ((const struct fetched *)other)->time);
}

static int add_to(GHashTable *counts, uint32_t epoch, int more)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, GUINT_TO_POINTER(epoch))) + more;
    g_hash_table_insert(counts, GUINT_TO_POINTER(epoch), GINT_TO_POINTER(count));
    return count;
}

GArray *ready_batches(const struct model *model, const struct loader *loader)
{
    g_autoptr(GArray) fetches = ARRAY_OF(struct fetched);
    g_autoptr(GHashTable) by_epoch = g_hash_table_new(NULL, NULL);
    GArray *ready = ARRAY_OF(uint32_t);
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            add_fetches(fetches, loader, life);
    g_array_sort(fetches, by_time);
    guint next = 0;
    EACH(struct wait, wait, loader->waits) {
        struct thread *maker = NULL;
        for (; next < fetches->len && g_array_index(fetches, struct fetched, next).time <= wait->begin; next++)
            add_to(by_epoch, g_array_index(fetches, struct fetched, next).epoch, 1);
        int count = add_to(by_epoch, wait->epoch, 0);
        g_array_append_val(ready, ((uint32_t){(uint32_t)MAX(count, 0)}));
        const struct work *fetch = wait_fetch(model, wait, &maker);
        if (fetch && fetch->outcome == ST_BATCH && (wait->outcome == ST_BATCH || wait->outcome == ST_REPLAY))
            add_to(by_epoch, wait->epoch, -1);
    }
    return ready;
}
