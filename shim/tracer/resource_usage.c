/* When descriptors or /dev/shm run out: the limit, and what holds it. */
#include "tracer/sample.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define MB 1e6

static const struct {
    const char *prefix, *name;
} descriptor_kinds[] = {
    {ST_TENSOR_FILES, ST_HOLDER_TENSORS}, {"socket:", "sockets"}, {"pipe:", "pipes"}, {"/", "files"}, {"", "others"}};

static void count_descriptors(void)
{
    unsigned counts[ST_COUNT(descriptor_kinds)] = {0};
    char holders[160] = "";
    struct rlimit files = {0};
    prlimit(0, RLIMIT_NOFILE, NULL, &files);
    struct st_resource event = {.what = "descriptors", .limit = files.rlim_cur, .holders = holders};
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        char target[32] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0)
            continue;
        size_t kind = 0;
        while (strncmp(target, descriptor_kinds[kind].prefix, strlen(descriptor_kinds[kind].prefix)) != 0)
            kind++;
        counts[kind]++;
        event.used++;
    }
    closedir(folder);
    for (size_t kind = 0, used = 0; kind < ST_COUNT(counts); kind++)
        if (counts[kind])
            used += (size_t)snprintf(holders + used, sizeof holders - used, "%s%u %s", used ? ", " : "", counts[kind],
                                     descriptor_kinds[kind].name);
    st_fire(ST_EVENT_resource, &event);
}

/* PyTorch unlinks its shared tensors at once, so they are the space that no listed file accounts for. */
static void count_shm(void)
{
    struct statvfs shm;
    char largest[256] = "";
    char holders[ST_MAX_TEXT];
    double listed = 0;
    double largest_size = 0;
    DIR *folder = statvfs("/dev/shm", &shm) == 0 ? opendir("/dev/shm") : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        struct stat status;
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
            continue;
        double size = (double)status.st_blocks * S_BLKSIZE;
        listed += size;
        if (size > largest_size) {
            largest_size = size;
            snprintf(largest, sizeof largest, "%s", entry->d_name);
        }
    }
    closedir(folder);
    struct st_resource event = {.what = "shm", .limit = shm.f_blocks * shm.f_frsize, .holders = holders};
    event.used = event.limit - shm.f_bavail * shm.f_frsize;
    double unlinked = (double)event.used > listed ? (double)event.used - listed : 0;
    int used =
        snprintf(holders, sizeof holders, "%.0f MB in unlinked files, as batches in flight or kept are", unlinked / MB);
    if (listed >= MB)
        snprintf(holders + used, sizeof holders - (size_t)used, "; %.0f MB in named files, the largest %s (%.0f MB)",
                 listed / MB, largest, largest_size / MB);
    st_fire(ST_EVENT_resource, &event);
}

void st_measure_usage(uint32_t what)
{
    if (what & ST_USAGE_DESCRIPTORS)
        count_descriptors();
    if (what & ST_USAGE_SHM)
        count_shm();
}
