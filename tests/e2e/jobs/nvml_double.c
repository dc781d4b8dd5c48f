/* A double of libnvidia-ml.so.1, against NVIDIA's own header. It has three devices: the first is forbidden, the second
 * is idle, and the third, /dev/nvidia5, runs the kernels that device.py lists in $NVML_DOUBLE/kernels.
 *
 * $NVML_FAULT is no_driver, mig, uncounted (it lists no processes), stranger (another job keeps the third busy), or
 * after some calls lost, hang or crash.
 */
#include <nvml.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DEVICES 3
#define SIMULATED 2
#define CALLS_BEFORE_FAULT 4

struct nvmlDevice_st {
    unsigned index;
};
static struct nvmlDevice_st devices[DEVICES] = {{0}, {1}, {2}};
static bool is_initialized;

static bool has_fault(const char *name)
{
    const char *fault = getenv("NVML_FAULT");
    return fault && strcmp(fault, name) == 0;
}

static FILE *open_kernels(void)
{
    char path[BUFSIZ];
    snprintf(path, sizeof path, "%s/kernels", getenv("NVML_DOUBLE"));
    return fopen(path, "rb");
}

/* Over the latest whole sample period. */
static double busy_share(void)
{
    const char *given = getenv("NVML_PERIOD_S");
    double period = given ? strtod(given, NULL) : 1.0 / 6;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double end = period * (double)(long)(((double)now.tv_sec + (double)now.tv_nsec / 1e9) / period);
    double busy = 0;
    FILE *kernels = open_kernels();
    for (double kernel[2]; kernels && fread(kernel, sizeof kernel, 1, kernels) == 1;) {
        double within = (kernel[1] < end ? kernel[1] : end) - (kernel[0] > end - period ? kernel[0] : end - period);
        busy += within > 0 ? within : 0;
    }
    if (kernels)
        fclose(kernels);
    return busy / period;
}

nvmlReturn_t nvmlInit_v2(void)
{
    is_initialized = !has_fault("no_driver");
    return is_initialized ? NVML_SUCCESS : NVML_ERROR_DRIVER_NOT_LOADED;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *deviceCount)
{
    *deviceCount = DEVICES;
    return is_initialized ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device)
{
    if (!index || index >= DEVICES)
        return index ? NVML_ERROR_INVALID_ARGUMENT : NVML_ERROR_NO_PERMISSION;
    *device = &devices[index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned int *minorNumber)
{
    *minorNumber = device->index == SIMULATED ? 5 : 7;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int length)
{
    snprintf(uuid, length, "GPU-%u0000000-0000-0000-0000-000000000000", device->index);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int length)
{
    snprintf(name, length, "Simulated");
    return device ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned int *currentMode, unsigned int *pendingMode)
{
    *currentMode = *pendingMode = NVML_DEVICE_MIG_ENABLE;
    return device->index == SIMULATED && has_fault("mig") ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    static int calls;
    bool is_late = ++calls > CALLS_BEFORE_FAULT;
    if (is_late && has_fault("crash"))
        _exit(EXIT_FAILURE);
    while (is_late && has_fault("hang"))
        pause();
    if (is_late && has_fault("lost"))
        return NVML_ERROR_GPU_IS_LOST;
    if (has_fault("mig"))
        return NVML_ERROR_NOT_SUPPORTED;
    double share = device->index != SIMULATED ? 0 : has_fault("stranger") ? 1 : busy_share();
    *utilization = (nvmlUtilization_t){.gpu = (unsigned)(100 * share), .memory = 7};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int *infoCount,
                                                     nvmlProcessInfo_t *infos)
{
    FILE *kernels = open_kernels();
    unsigned room = *infoCount;
    *infoCount = device->index == SIMULATED && !has_fault("uncounted") ? (kernels != NULL) + has_fault("stranger") : 0;
    if (kernels)
        fclose(kernels);
    for (unsigned i = 0; i < *infoCount && i < room; i++)
        infos[i] = (nvmlProcessInfo_t){.pid = 4000000 + i}; /* the host's */
    return room < *infoCount ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}
