#include "record/buffers.h"

#include "base/problem.h"

#include <glib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LARGEST_SUBBUFFER (256U << 10)
#define MOST_SUBBUFFERS 8
#define FEWEST_SUBBUFFERS 2
#define BUDGET (18U << 20) /* every traced process maps all of it */
#define USUAL_EVENT_BYTES 160
#define SHM_SHARE 8
#define SHM_PAGES_PER_CPU 2 /* for error counters and the wake-up page */

static unsigned possible_cpus(void)
{
    g_autofree char *ranges = NULL;
    if (!g_file_get_contents("/sys/devices/system/cpu/possible", &ranges, NULL, NULL))
        return (unsigned)sysconf(_SC_NPROCESSORS_CONF);
    const char *last = strrchr(g_strdelimit(ranges, ",", '-'), '-');
    return (unsigned)strtoul(last ? last + 1 : ranges, NULL, 10) + 1;
}

static uint64_t free_space_in(const struct statvfs *status)
{
    return status->f_blocks ? (uint64_t)status->f_bavail * status->f_frsize : UINT64_MAX;
}

uint64_t buffers_free_space(const char *path)
{
    struct statvfs status;
    return statvfs(path, &status) == 0 ? free_space_in(&status) : 0;
}

uint64_t buffers_free_space_at(int fd)
{
    struct statvfs status;
    return fstatvfs(fd, &status) == 0 ? free_space_in(&status) : 0;
}

/* The consumer has a subbuffer of its own beside each ring. */
static uint64_t total_of(const struct buffers *plan)
{
    return plan->subbuffer_bytes * (plan->subbuffers + 1) * plan->cpus;
}

struct buffers buffers_plan(void)
{
    struct buffers plan = {
        .cpus = possible_cpus(), .subbuffers = MOST_SUBBUFFERS, .subbuffer_bytes = LARGEST_SUBBUFFER};
    while (total_of(&plan) > BUDGET && plan.subbuffer_bytes > (uint64_t)sysconf(_SC_PAGESIZE))
        plan.subbuffer_bytes /= 2;
    while (total_of(&plan) > BUDGET && plan.subbuffers > FEWEST_SUBBUFFERS)
        plan.subbuffers /= 2;
    plan.total_bytes = total_of(&plan);
    plan.events_per_turn = (unsigned)(plan.subbuffer_bytes * plan.subbuffers / 2 / USUAL_EVENT_BYTES);
    plan.in_shm = plan.total_bytes <= buffers_free_space("/dev/shm") / SHM_SHARE;
    plan.descriptors = 6 * plan.cpus + 128;
    return plan;
}

bool buffers_check_shm(void)
{
    uint64_t needed = (uint64_t)possible_cpus() * SHM_PAGES_PER_CPU * (uint64_t)sysconf(_SC_PAGESIZE);
    return (access("/dev/shm", W_OK) == 0 && buffers_free_space("/dev/shm") >= needed) ||
           problem_set("LTTng needs %u KB in /dev/shm. Free some, or give the container more (--shm-size).",
                       (unsigned)(needed >> 10));
}
