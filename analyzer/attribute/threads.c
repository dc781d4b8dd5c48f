/* Who started each thread, and where. */
#include "attribute/describe.h"

#include <string.h>

/* std::thread starts in libstdc++, so its maker is the first frame outside the runtime. */
static const char *library_of(const struct model *model, const struct thread *thread)
{
    struct frame frames[MAX_FRAMES];
    int depth =
        strstr(thread->library, "libstdc++") ? frames_expand(model->frames, thread->creator_native_stack, frames) : 0;
    for (int i = 0; i < depth; i++)
        if (frames[i].library && !strstr(frames[i].library, "libstdc++"))
            return base_name(frames[i].library);
    return base_name(thread->library);
}

GArray *threads_queued_by_library(const struct model *model, const struct loader *loader)
{
    GArray *queued = ARRAY_OF(struct amount);
    const struct thread *life =
        loader->workers->len ? worker_life_at(&g_array_index(loader->workers, struct worker, 0), model->window.end)
                             : NULL;
    for (guint i = 0; life && i < life->process->threads->len; i++) {
        const struct thread *thread = life->process->threads->pdata[i];
        tally_add(queued, library_of(model, thread), (double)thread->totals.runqueue_ns / 1e9);
    }
    return queued;
}

void threads_list(const struct model *model, GArray *rows)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free); /* by stack */
    EACH_POINTER(struct process, process, model->processes)
        EACH_POINTER(struct thread, thread, process->threads) {
            if (!thread_is_in_window(model, thread))
                continue;
            uint32_t stack = thread->creator_stack ? thread->creator_stack : thread->creator_native_stack;
            struct where *where = g_hash_table_lookup(places, GUINT_TO_POINTER(stack));
            if (!where) {
                g_hash_table_insert(places, GUINT_TO_POINTER(stack), where = g_new(struct where, 1));
                *where = where_of_stack(model, stack);
            }
            struct thread_row row = {.pid = process->pid,
                                     .tid = thread->tid,
                                     .name = thread->name,
                                     .library = library_of(model, thread),
                                     .cpu_s = rounded((double)thread->totals.cpu_ns / 1e9),
                                     .where = *where};
            g_array_append_val(rows, row);
        }
}
