/* What fetches read, open and decode. */
#include "model/builder.h"

void add_fetch_io(struct fetch_io *fetch_io, const struct st_work *fetch)
{
    if (fetch->outcome != ST_BATCH)
        return;
    fetch_io->fetches++;
    fetch_io->read_bytes += (double)fetch->read_bytes;
    fetch_io->reopens += fetch->reopens;
    fetch_io->shared_reads += fetch->shared_reads;
    fetch_io->minor_faults += fetch->minor_faults;
    fetch_io->cpu_s += fetch->cpu_ms / 1e3;
    fetch_io->kernel_s += fetch->kernel_ms / 1e3;
}

static void add_up(struct st_decoded *sum, const struct st_decoded *part)
{
    sum->samples += part->samples;
    sum->images += part->images;
    sum->jpegs += part->jpegs;
    sum->pixels += part->pixels;
}

void add_decoded(struct process *process, const struct st_decoded *event)
{
    EACH(struct st_decoded, sum, process->decodings)
        if (sum->loader == event->loader) {
            add_up(sum, event);
            return;
        }
    g_array_append_val(process->decodings, *event);
}

void add_reopened(struct process *process, const struct st_reopened *event)
{
    if (event->count <= process->most_opens)
        return;
    process->reopened_path = intern(event->path);
    process->most_opens = event->count;
}

GPtrArray *loader_fetchers(const struct loader *loader, uint32_t *number)
{
    GPtrArray *processes = g_ptr_array_new();
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives)
            if (is_main_thread(life))
                g_ptr_array_add(processes, life->process);
    *number = processes->len ? 0 : loader->number;
    if (!processes->len)
        g_ptr_array_add(processes, loader->process);
    return processes;
}

/* A library may read for a fetch on threads of its own. */
static double read_by_helpers(const struct thread *life)
{
    double bytes = 0;
    EACH_POINTER(struct thread, thread, life->process->threads)
        if (is_main_thread(life) && thread != life)
            bytes += (double)(thread->totals.storage_bytes + thread->totals.network_bytes);
    return bytes;
}

struct fetch_io loader_fetch_io(const struct loader *loader)
{
    struct fetch_io sum = loader->own_fetch_io;
    if (loader->has_helpers)
        sum.read_bytes += read_by_helpers(loader->thread) * sum.fetches / (double)MAX(loader->batches, 1);
    EACH(struct worker, worker, loader->workers)
        EACH_POINTER(struct thread, life, worker->lives) {
            const struct fetch_io *part = &life->fetch_io;
            sum.fetches += part->fetches;
            sum.read_bytes += part->read_bytes + read_by_helpers(life) * part->fetches / (part->fetches + 1);
            sum.reopens += part->reopens;
            sum.shared_reads += part->shared_reads;
            sum.minor_faults += part->minor_faults;
            sum.cpu_s += part->cpu_s;
            sum.kernel_s += part->kernel_s;
        }
    return sum;
}

struct st_decoded loader_decodings(const struct loader *loader)
{
    struct st_decoded sum = {0};
    g_autoptr(GPtrArray) processes = loader_fetchers(loader, &sum.loader);
    EACH_POINTER(struct process, process, processes)
        EACH(struct st_decoded, part, process->decodings)
            if (part->loader == sum.loader)
                add_up(&sum, part);
    return sum;
}

enum randomness loader_randomness(const struct loader *loader)
{
    enum randomness found = RANDOMNESS_UNKNOWN;
    uint32_t number = 0;
    g_autoptr(GPtrArray) processes = loader_fetchers(loader, &number);
    EACH_POINTER(struct process, process, processes)
        EACH(struct st_randomness, seen, process->draws)
            if (seen->loader == number)
                found = MAX(found, seen->draws ? RANDOMNESS_DRAWN : RANDOMNESS_NONE);
    return found;
}

const char *loader_reopened_path(const struct loader *loader)
{
    const struct process *most = NULL;
    g_autoptr(GPtrArray) processes = loader_fetchers(loader, &(uint32_t){0});
    EACH_POINTER(struct process, process, processes)
        most = !most || process->most_opens > most->most_opens ? process : most;
    return most ? most->reopened_path : NULL;
}
