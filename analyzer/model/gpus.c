/* What the recorder saw of the GPUs. It is of no process of the job's, and no sign of its life. */
#include "model/builder.h"

static struct gpu_device *device_of(struct model *model, const struct st_gpu *event)
{
    EACH(struct gpu_device, device, model->gpus)
        if (device->index == event->device)
            return device;
    struct gpu_device added = {event->device, intern(event->uuid), intern(event->name),
                               .readings = ARRAY_OF(struct gpu_reading)};
    g_array_append_val(model->gpus, added);
    return &g_array_index(model->gpus, struct gpu_device, model->gpus->len - 1);
}

void add_gpu(struct model *model, const struct st_gpu *event)
{
    struct gpu_reading reading = {{start_of(event->time, event->duration_ns), event->time},
                                  (float)MIN((double)event->busy_ns / (double)MAX(event->duration_ns, 1), 1),
                                  event->processes,
                                  event->strangers};
    if (event->device >= MOST_DEVICES || reading.time.end < model->window.begin ||
        reading.time.begin > model->window.end)
        return;
    struct gpu_device *device = device_of(model, event);
    device->is_partitioned |= event->mig;
    device->error = event->error ? event->error : device->error;
    if (event->duration_ns)
        g_array_append_val(device->readings, reading);
}

/* A process's first devices are a guess, until it has opened some. One that it closes at its end was still its own. */
void add_gpu_user(struct model *model, const struct st_gpu_user *event)
{
    struct process *process = g_hash_table_lookup(model->by_pid, GINT_TO_POINTER(event->user));
    if (process && (event->time <= model->window.end || !process->gpus) && (event->opened || !process->opened_gpus) &&
        !process->exited) {
        process->gpus = event->devices;
        process->opened_gpus = event->opened;
    }
}

uint64_t process_gpus(const struct process *process)
{
    return !process->is_worker && (process->opened_gpus || process->has_gpu) ? process->gpus : 0;
}
