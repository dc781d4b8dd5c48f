/* What the GPUs' figures say, and why they may say nothing. */
#include "advise/words.h"

#define UPPER_BOUND "The wait is an upper bound on lost GPU time"

const char *say_gpu_idleness(const struct diagnosis *diagnosis)
{
    const struct gpu_busy *gpu = &diagnosis->gpu_busy;
    double lost_s = seconds_at_most_lost(diagnosis);
    if (gpu->evidence != GPU_TRUSTED || diagnosis->training_s <= 0)
        return "";
    const char *idle = intern_printf("; the GPU was idle %.0f%%", 100 * (1 - gpu->share));
    return lost_s < diagnosis->wait_s
               ? intern_printf("%s, so at most %.0f%% is lost", idle, 100 * lost_s / diagnosis->training_s)
               : idle;
}

const char *say_gpu_doubt(const struct diagnosis *diagnosis)
{
    const struct gpu_busy *gpu = &diagnosis->gpu_busy;
    switch (gpu->evidence) {
    case GPU_UNSEEN:
        return diagnosis->gpu ? "A GPU runtime is loaded, but NVML showed no device of the job's. " UPPER_BOUND
                                ": queued kernels may have kept the device busy."
                              : NULL;
    case GPU_PARTITIONED:
        return "How busy the GPU was is unknown, as NVML does not say under MIG. " UPPER_BOUND ".";
    case GPU_UNREAD:
        return intern_printf("How busy the GPU was is unknown, as NVML %s. " UPPER_BOUND ".",
                             gpu->error ? intern_printf("failed with error %u", gpu->error)
                                        : "did not answer throughout");
    case GPU_BRIEF:
        return "How busy the GPU was is unknown, as NVML's averages are too coarse for so short a time. " UPPER_BOUND
               ".";
    case GPU_SHARED:
        return intern_printf("The GPU was busy %.0f%% of the time, but other jobs use it too. " UPPER_BOUND ".",
                             100 * gpu->share);
    case GPU_WITH_PEERS:
        return intern_printf(
            "The GPUs were busy %.0f%% of the time, but a rank that waits for another in NCCL keeps its "
            "GPU busy. " UPPER_BOUND ".",
            100 * gpu->share);
    case GPU_WITH_LOADER:
        return intern_printf("The GPU was busy %.0f%% of the time, but the loader uses it too. " UPPER_BOUND ".",
                             100 * gpu->share);
    case GPU_TRUSTED:
        break;
    }
    return NULL;
}
