/* The libraries that start pools of threads, and the setting that controls each. */
#include "advise/advise.h"

#include <string.h>

static const struct known_pool {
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
    return worst ? find(worst->name)->setting : "--threads shows which library starts them";
}
