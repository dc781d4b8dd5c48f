#include "attribute/describe.h"

/* Only the trainers count. A monitor holds a device open with no context, and any other's kernels are not the steps'.
 */
static uint32_t users_of(const struct model *model, const struct gpu_device *device)
{
    uint32_t users = 0;
    EACH_POINTER(struct process, process, model->processes) {
        bool trains = process->rank >= 0 && process->has_gpu;
        EACH_POINTER(struct loader, loader, model->loaders)
            trains |= loader->process == process;
        users += trains && process_gpus(process) >> device->index & 1;
    }
    return users;
}

static struct gpu_row row_of(const struct model *model, const struct process *process, const struct gpu_device *device,
                             const GArray *loops)
{
    struct gpu_row row = {process->pid,
                          process->rank,
                          device->index,
                          device->error,
                          model->host,
                          device->uuid,
                          device->name,
                          device->is_partitioned,
                          process->world_size > 1,
                          .loop_s = intervals_within(loops, 0, UINT64_MAX)};
    uint32_t users = users_of(model, device);
    EACH(struct gpu_reading, reading, device->readings) {
        double seconds = intervals_within(loops, reading->time.begin, reading->time.end);
        row.measured_s += seconds;
        row.idle_s += seconds * (1 - reading->busy);
        row.shared_s += reading->strangers || reading->processes > users ? seconds : 0;
    }
    return row;
}

void gpus_find(const struct model *model, struct diagnosis *diagnosis)
{
    EACH(struct trainer, trainer, diagnosis->trainers) {
        g_autoptr(GArray) loops = intervals_new();
        const struct process *process = NULL;
        EACH(int, id, trainer->loaders) {
            const struct loader *loader = model->loaders->pdata[*id];
            g_array_append_vals(loops, loader->loops->data, model->gpus->len ? loader->loops->len : 0);
            process = loader->process;
        }
        intervals_unite(loops);
        EACH(struct gpu_device, device, model->gpus)
            if (process && process_gpus(process) >> device->index & 1) {
                struct gpu_row row = row_of(model, process, device, loops);
                g_array_append_val(diagnosis->gpus, row);
            }
    }
}

static enum gpu_evidence evidence_of(const struct gpu_row *row)
{
    if (row->is_partitioned)
        return GPU_PARTITIONED;
    if (row->loop_s < SHORTEST_GPU_S)
        return GPU_BRIEF;
    if (row->measured_s < GPU_MEASURED * row->loop_s)
        return GPU_UNREAD;
    if (row->shared_s > GPU_SHARED_SHARE * row->measured_s)
        return GPU_SHARED;
    return row->has_peers ? GPU_WITH_PEERS : GPU_TRUSTED;
}

/* A device that hardly ran a kernel has only a stray context. Of the others, one that is shared may be only a
 * neighbour's. */
static int likelihood_of(const struct gpu_row *row)
{
    bool idles = row->measured_s > 0 && gpu_row_share(row) < GPU_UNUSED;
    return idles ? 0 : evidence_of(row) == GPU_SHARED ? 1 : 2;
}

const struct gpu_row *gpu_of_trainer(const struct diagnosis *diagnosis, int32_t pid, const char *host)
{
    const struct gpu_row *chosen = NULL;
    EACH(struct gpu_row, row, diagnosis->gpus) {
        if (row->pid != pid || row->host != host)
            continue;
        int order = chosen ? likelihood_of(row) - likelihood_of(chosen) : 1;
        chosen = order > 0 || (!order && gpu_row_share(row) < gpu_row_share(chosen)) ? row : chosen;
    }
    return chosen;
}

/* Workers beyond those that keep the device fed gain nothing. */
static void spare_workers(struct prediction *prediction, struct fix *options)
{
    struct predicted_loop *chosen = NULL;
    EACH(struct predicted_loop, loop, prediction->loops)
        chosen = loop->recommended ? loop : chosen;
    double enough_s = chosen ? NEAR_BEST * chosen->loop_s : 0;
    EACH(struct predicted_loop, loop, prediction->loops)
        if (chosen && !loop->current && loop->loop_s <= enough_s && loop->setting.workers < chosen->setting.workers &&
            loop->setting.in_order == chosen->setting.in_order) {
            chosen->recommended = false;
            chosen = loop;
            chosen->recommended = true;
            options->setting = chosen->setting;
        }
}

static void cap_predictions(struct diagnosis *diagnosis)
{
    EACH(struct loader_diagnosis, loader, diagnosis->loaders) {
        double least_s = rounded(loader->loop_s - diagnosis->gpu_busy.idle_s);
        EACH(struct predicted_loop, loop, loader->prediction.loops)
            loop->loop_s = MAX(loop->loop_s, least_s);
        EACH(struct fix, fix, loader->prediction.fixes) {
            bool promises = fix->loop_s > 0 && least_s <= (1 - LEAST_GAIN) * loader->loop_s;
            if (promises && fix->kind == FIX_OPTIONS && fix->low_s < least_s)
                spare_workers(&loader->prediction, fix);
            fix->loop_s = promises ? MAX(fix->loop_s, least_s) : 0;
        }
    }
}

void gpus_judge(struct diagnosis *diagnosis)
{
    struct gpu_busy all = {.evidence = diagnosis->gpus->len ? GPU_TRUSTED : GPU_UNSEEN};
    double loop_s = 0;
    int trainers = 0;
    for (guint i = 0; i < diagnosis->trainers->len && diagnosis->gpus->len; i++) {
        const struct trainer *trainer = &g_array_index(diagnosis->trainers, struct trainer, i);
        const struct gpu_row *idlest = gpu_of_trainer(diagnosis, trainer->pid, trainer->host);
        if (idlest) {
            all.evidence = MIN(all.evidence, evidence_of(idlest));
            all.error = idlest->error ? idlest->error : all.error;
        }
        if (!idlest && trainer->wall_s > 0)
            all.evidence = GPU_UNSEEN;
        loop_s += idlest ? idlest->loop_s : 0;
        all.idle_s += idlest ? (1 - gpu_row_share(idlest)) * idlest->loop_s : 0;
        trainers += idlest != NULL;
    }
    all.share = rounded(1 - all.idle_s / loop_s);
    all.idle_s = rounded(all.idle_s / (diagnosis->ranks.count > 1 ? MAX(trainers, 1) : 1));
    if (diagnosis->ranks.count > 1)
        all.evidence = MIN(all.evidence, GPU_WITH_PEERS);
    EACH(struct loader_diagnosis, loader, diagnosis->loaders)
        all.evidence = loader->uses_device ? MIN(all.evidence, GPU_WITH_LOADER) : all.evidence;
    diagnosis->gpu_busy = all;
    if (all.evidence == GPU_TRUSTED)
        cap_predictions(diagnosis);
}

double seconds_at_most_lost(const struct diagnosis *diagnosis)
{
    return diagnosis->gpu_busy.evidence == GPU_TRUSTED ? MIN(diagnosis->wait_s, diagnosis->gpu_busy.idle_s)
                                                       : diagnosis->wait_s;
}

double share_at_most_lost(const struct diagnosis *diagnosis)
{
    return rounded(diagnosis->training_s > 0 ? seconds_at_most_lost(diagnosis) / diagnosis->training_s : 0);
}

bool gpu_stayed_busy(const struct diagnosis *diagnosis)
{
    return diagnosis->gpu_busy.evidence == GPU_TRUSTED && diagnosis->wait_share >= STALL_SHARE &&
           seconds_at_most_lost(diagnosis) < STALL_SHARE * diagnosis->training_s;
}
