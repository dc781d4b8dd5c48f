/* The libraries that start pools of threads, and the setting that controls each. */
#include "advise/advise.h"

#include <string.h>

#define INTEROP "torch.set_num_interop_threads(1) at the top of the script"

/* A DataLoader's worker calls torch.set_num_threads(1) itself, so a pool that it still has needs another setting. */
static const struct known_pool {
    const char *library, *name, *setting, *in_worker;
} pools[] = {
    {"libgomp", "OpenMP", "OMP_NUM_THREADS=1 or torch.set_num_threads(1)",
     "OMP_NUM_THREADS=1, and no call that raises it"},
    {"libomp", "OpenMP", "OMP_NUM_THREADS=1 or torch.set_num_threads(1)",
     "OMP_NUM_THREADS=1, and no call that raises it"},
    {"libiomp", "OpenMP", "OMP_NUM_THREADS=1, MKL_NUM_THREADS=1 or torch.set_num_threads(1)",
     "OMP_NUM_THREADS=1 and MKL_NUM_THREADS=1"},
    {"openblas", "OpenBLAS", "OPENBLAS_NUM_THREADS=1", NULL},
    {"libmkl", "MKL", "MKL_NUM_THREADS=1", NULL},
    {"libarrow", "Arrow", "pyarrow.set_cpu_count(1) and pyarrow.set_io_thread_count(1)", NULL},
    {"opencv", "OpenCV", "cv2.setNumThreads(0)", NULL},
    {"cv2.", "OpenCV", "cv2.setNumThreads(0)", NULL},
    {"tokenizers", "tokenizers", "TOKENIZERS_PARALLELISM=false or RAYON_NUM_THREADS=1", NULL},
    {"pthreadpool", "PyTorch", "torch.set_num_threads(1)", "remove any torch.set_num_threads call from the workers"},
    {"libtorch", "PyTorch", "torch.set_num_threads(1), and " INTEROP, INTEROP},
    {"libc10", "PyTorch", INTEROP, NULL},
};

static const struct known_pool *find(const char *library)
{
    for (size_t i = 0; i < G_N_ELEMENTS(pools); i++)
        if (strstr(library, pools[i].library))
            return &pools[i];
    return NULL;
}

struct thread_pool thread_pool_of(const char *library)
{
    const struct known_pool *pool = find(library);
    return pool ? (struct thread_pool){pool->name, pool->setting} : (struct thread_pool){"", ""};
}

const char *say_worst_pool_setting(const struct loader_diagnosis *loader)
{
    const struct amount *worst = NULL;
    EACH(struct amount, queued, loader->queued_by_library)
        if (find(queued->name) && (!worst || queued->value > worst->value))
            worst = queued;
    if (!worst)
        return "--threads shows which library starts them";
    const struct known_pool *pool = find(worst->name);
    return pool->in_worker && !loader->options.feed ? pool->in_worker : pool->setting;
}
