/* Who made each thread, and the setting that controls its pool. */
#include "diagnose/summary.h"

#include <string.h>

static const struct pool {
    const char *library, *name, *setting;
} pools[] = {
    {"libgomp", "OpenMP", "OMP_NUM_THREADS=1 or torch.set_num_threads(1)"},
    {"libomp", "OpenMP", "OMP_NUM_THREADS=1 or torch.set_num_threads(1)"},
    {"libiomp", "OpenMP", "OMP_NUM_THREADS=1, MKL_NUM_THREADS=1 or torch.set_num_threads(1)"},
    {"openblas", "OpenBLAS", "OPENBLAS_NUM_THREADS=1"},
    {"libmkl", "MKL", "MKL_NUM_THREADS=1"},
    {"libarrow", "Arrow", "pyarrow.set_cpu_count(1) and pyarrow.set_io_thread_count(1)"},
    {"opencv", "OpenCV", "cv2.setNumThreads(0)"},
    {"cv2.", "OpenCV", "cv2.setNumThreads(0)"},
    {"tokenizers", "tokenizers", "TOKENIZERS_PARALLELISM=false or RAYON_NUM_THREADS=1"},
    {"pthreadpool", "PyTorch", "torch.set_num_threads(1)"},
    {"libtorch", "PyTorch", "torch.set_num_threads(1) and torch.set_num_interop_threads(1)"},
    {"libc10", "PyTorch", "torch.set_num_interop_threads(1)"},
};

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

static const struct pool *pool_of(const char *library)
{
    for (size_t i = 0; i < G_N_ELEMENTS(pools); i++)
        if (strstr(library, pools[i].library))
            return &pools[i];
    return NULL;
}

const char *threads_setting(const struct model *model, const struct process *process)
{
    double queued[G_N_ELEMENTS(pools)] = {0};
    const struct pool *worst = NULL;
    for (guint i = 0; process && i < process->threads->len; i++) {
        const struct thread *thread = process->threads->pdata[i];
        const struct pool *pool = pool_of(library_of(model, thread));
        if (pool)
            queued[pool - pools] += (double)thread->totals.runqueue_ns;
        if (pool && (!worst || queued[pool - pools] > queued[worst - pools]))
            worst = pool;
    }
    return worst ? worst->setting : "--threads shows which library starts them";
}

json_t *threads_of(const struct model *model)
{
    json_t *threads = json_array();
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
    EACH_POINTER(struct process, process, model->processes)
        EACH_POINTER(struct thread, thread, process->threads) {
            const char *library = library_of(model, thread);
            const struct pool *pool = pool_of(library);
            uint32_t stack = thread->creator_stack ? thread->creator_stack : thread->creator_native_stack;
            if (!g_hash_table_contains(places, GUINT_TO_POINTER(stack)))
                g_hash_table_insert(places, GUINT_TO_POINTER(stack), where_of_stack(model, stack));
            json_array_append_new(threads, json_pack("{si si ss ss so ss ss sO}", "pid", process->pid, "tid",
                                                     thread->tid, "name", thread->name, "created_by", library, "cpu_s",
                                                     json_figure((double)thread->totals.cpu_ns / 1e9), "pool",
                                                     pool ? pool->name : "", "setting", pool ? pool->setting : "",
                                                     "where", g_hash_table_lookup(places, GUINT_TO_POINTER(stack))));
        }
    return threads;
}
