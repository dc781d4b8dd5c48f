#include "record/nvml.h"

#include <dlfcn.h>
#include <stddef.h>

#define LIBRARY "libnvidia-ml.so.1"
#define SUCCESS 0
#define INSUFFICIENT_SIZE 7
#define MIG_ENABLED 1

struct utilization {
    unsigned gpu, memory; /* percent */
};

static struct {
    int (*init)(void);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **device);
    int (*utilization)(void *device, struct utilization *rates);
    int (*minor)(void *device, unsigned *minor);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*name)(void *device, char *text, unsigned size);
    int (*mig_mode)(void *device, unsigned *current, unsigned *pending); /* older drivers lack it */
    int (*processes)(void *device, unsigned *count, void *list);
} nvml;

static bool load(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        return false;
    nvml.init = dlsym(library, "nvmlInit_v2");
    nvml.count = dlsym(library, "nvmlDeviceGetCount_v2");
    nvml.handle = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
    nvml.utilization = dlsym(library, "nvmlDeviceGetUtilizationRates");
    nvml.minor = dlsym(library, "nvmlDeviceGetMinorNumber");
    nvml.uuid = dlsym(library, "nvmlDeviceGetUUID");
    nvml.name = dlsym(library, "nvmlDeviceGetName");
    nvml.mig_mode = dlsym(library, "nvmlDeviceGetMigMode");
    nvml.processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3");
    if (!nvml.processes) /* the versions differ only in the list, which is never asked for */
        nvml.processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses");
    return nvml.init && nvml.count && nvml.handle && nvml.utilization;
}

int nvml_open(struct gpu gpus[MOST_GPUS])
{
    unsigned count = 0;
    int found = 0;
    if (!load() || nvml.init() != SUCCESS || nvml.count(&count) != SUCCESS)
        return 0;
    for (unsigned index = 0; index < count && index < MOST_GPUS; index++) {
        struct gpu gpu = {.index = index};
        unsigned mode = 0;
        unsigned pending = 0;
        if (nvml.handle(index, &gpu.handle) != SUCCESS) /* the count includes those that a cgroup forbids */
            continue;
        gpu.has_minor = nvml.minor && nvml.minor(gpu.handle, &gpu.minor) == SUCCESS;
        gpu.is_partitioned =
            nvml.mig_mode && nvml.mig_mode(gpu.handle, &mode, &pending) == SUCCESS && mode == MIG_ENABLED;
        if (nvml.uuid)
            nvml.uuid(gpu.handle, gpu.uuid, sizeof gpu.uuid - 1);
        if (nvml.name)
            nvml.name(gpu.handle, gpu.name, sizeof gpu.name - 1);
        gpus[found++] = gpu;
    }
    return found;
}

uint32_t nvml_busy_share(const struct gpu *gpu, double *share)
{
    struct utilization rates = {0, 0};
    int error = nvml.utilization(gpu->handle, &rates);
    *share = rates.gpu < 100 ? rates.gpu / 100.0 : 1;
    return (uint32_t)error;
}

uint32_t nvml_processes(const struct gpu *gpu)
{
    unsigned count = 0;
    return nvml.processes && nvml.processes(gpu->handle, &count, NULL) == INSUFFICIENT_SIZE ? count : 0;
}
