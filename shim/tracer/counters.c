/* What no call shows: descriptors, /dev/shm, the cores that the process may use, and throttling. */
#include "tracer/sample.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define MAX_CPUS 4096
#define FIRST_SPECIAL_STEP 0xfffffff0UL

enum { IDLE_COLUMN = 4, IOWAIT_COLUMN = 5, STEAL_COLUMN = 8 }; /* of a CPU's line in /proc/stat */

static struct {
    uint64_t step_calls[ST_MAX_STEPS], step_ns[ST_MAX_STEPS], step_sightings[ST_MAX_STEPS];
    bool gpu_noted, cgroup_known;
    char cgroup[ST_MAX_TEXT]; /* the folder of the nearest ancestor with a CPU quota, or "" */
    uint32_t quota;
} known;

static int rank = -1;
static int world_size, local_ranks;

static int first_number(const char *const *names, int fallback)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value)
            return (int)strtol(value, NULL, 10);
    }
    return fallback;
}

/* Slurm calls the batch script task 0 too, and so the shell of `salloc`. Only the tasks of an `srun` are ranks. */
static bool is_slurm_script(void)
{
    const char *step = getenv("SLURM_STEP_ID");
    return getenv("SLURM_JOB_ID") && first_number((const char *[]){"SLURM_PROCID", NULL}, 0) == 0 &&
           (!step || strtoul(step, NULL, 10) >= FIRST_SPECIAL_STEP);
}

__attribute__((constructor)) static void read_rank(void)
{
    rank = first_number((const char *[]){"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", NULL}, -1);
    world_size = first_number((const char *[]){"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", NULL}, 0);
    local_ranks =
        first_number((const char *[]){"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", NULL}, 0);
    if (is_slurm_script())
        return;
    local_ranks = local_ranks ? local_ranks : first_number((const char *[]){"SLURM_STEP_TASKS_PER_NODE", NULL}, 0);
    rank = rank >= 0 ? rank : first_number((const char *[]){"SLURM_PROCID", NULL}, -1);
    world_size = world_size ? world_size : first_number((const char *[]){"SLURM_NTASKS", NULL}, 0);
}

void st_counters_forget(void)
{
    memset(&known, 0, sizeof known);
}

void st_report_process(void)
{
    char host[72] = "";
    char program[ST_MAX_TEXT] = "";
    gethostname(host, sizeof host - 1);
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        program[0] = '\0';
    struct st_process event = {
        .format = ST_FORMAT,
        .ppid = getppid(),
        .started = shim->started,
        .program = program,
        .python = shim->python_version,
        .host = host,
        .rank = rank,
        .local_ranks = (uint32_t)local_ranks,
        .world_size = world_size,
        .machine_cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
        .page_kb = (uint32_t)sysconf(_SC_PAGESIZE) / 1024,
    };
    known.gpu_noted = false;
    st_fire(ST_EVENT_process, &event);
}

void st_report_steps(void)
{
    for (uint32_t i = 0; i < shim->step_count; i++) {
        const struct st_step_total *total = &shim->steps[i];
        struct st_step event = {.loader = total->loader,
                                .name = total->name,
                                .calls = total->calls - known.step_calls[i],
                                .total_ns = total->ns - known.step_ns[i],
                                .sightings = (uint32_t)(total->sightings - known.step_sightings[i])};
        known.step_calls[i] += event.calls;
        known.step_ns[i] += event.total_ns;
        known.step_sightings[i] += event.sightings;
        if (event.total_ns || (event.calls && strcmp(event.name, "total") == 0))
            st_fire(ST_EVENT_step, &event);
    }
}

static uint64_t read_in(const char *folder, const char *name, char *text, size_t size)
{
    char path[ST_MAX_TEXT + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    st_read_file(path, text, size);
    return text[0] == '-' ? 0 : strtoull(text, NULL, 10);
}

static uint32_t quota_of(const char *folder)
{
    char text[64];
    uint64_t quota = read_in(folder, "cpu.max", text, sizeof text);
    uint64_t period = st_number_after(text, " ");
    if (!text[0]) {
        quota = read_in(folder, "cpu.cfs_quota_us", text, sizeof text);
        period = quota ? read_in(folder, "cpu.cfs_period_us", text, sizeof text) : 0;
    }
    return period ? (uint32_t)(quota * 1000 / period) : 0;
}

static void find_quota_under(const char *root, const char *path)
{
    char folder[ST_MAX_TEXT];
    snprintf(folder, sizeof folder, "%s%.*s", root, (int)strcspn(path, "\n"), path);
    while (strlen(folder) >= strlen(root)) {
        uint32_t quota = quota_of(folder);
        if (quota && (!known.quota || quota < known.quota)) {
            known.quota = quota;
            memcpy(known.cgroup, folder, sizeof folder);
        }
        *strrchr(folder, '/') = '\0';
    }
}

static void find_quota(void)
{
    static const char *const hierarchies[][2] = {
        {":cpu:", "/sys/fs/cgroup/cpu"}, {":cpu,cpuacct:", "/sys/fs/cgroup/cpu,cpuacct"}, {"0::", "/sys/fs/cgroup"}};
    char text[4096];
    st_read_file("/proc/self/cgroup", text, sizeof text);
    for (size_t i = 0; i < ST_COUNT(hierarchies); i++) {
        const char *line = strstr(text, hierarchies[i][0]);
        if (line)
            find_quota_under(hierarchies[i][1], line + strlen(hierarchies[i][0]));
    }
    known.cgroup_known = true;
}

uint32_t st_count_descriptors(void)
{
    struct stat status;
    if (stat("/proc/self/fd", &status) == 0 && status.st_size > 0) /* Linux 6.2 and later */
        return (uint32_t)status.st_size;
    uint32_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    if (folder)
        closedir(folder);
    return count;
}

static void add_idle_and_steal(struct st_counters *event, const cpu_set_t *allowed, size_t size)
{
    char line[256];
    uint64_t tick_ns = ST_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    FILE *file = fopen("/proc/stat", "r");
    while (file && fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0) {
        char *field = line + 3;
        if (*field == ' ' || !CPU_ISSET_S(strtoul(field, &field, 10), size, allowed))
            continue;
        for (int column = 1; column <= STEAL_COLUMN; column++) {
            uint64_t value = strtoull(field, &field, 10) * tick_ns;
            event->idle_ns += column == IDLE_COLUMN || column == IOWAIT_COLUMN ? value : 0;
            event->steal_ns += column == STEAL_COLUMN ? value : 0;
        }
    }
    if (file)
        fclose(file);
}

void st_report_counters(uint64_t now, uint32_t busy_threads)
{
    char text[1024];
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE] = {0};
    struct rlimit files = {0};
    struct rusage usage = {0};
    struct statvfs shm = {0};
    sched_getaffinity(shim->pid, sizeof allowed, allowed);
    prlimit(0, RLIMIT_NOFILE, NULL, &files);
    getrusage(RUSAGE_SELF, &usage);
    statvfs("/dev/shm", &shm);
    if (!known.cgroup_known)
        find_quota();
    if (!shim->has_torch && st_torch_loaded()) /* a frozen program opens none of its files */
        shim->has_torch = true;
    if (!shim->is_worker && !known.gpu_noted && st_gpu_runtime_loaded()) {
        known.gpu_noted = true;
        st_fire(ST_EVENT_note, &(struct st_note){.topic = "gpu", .text = "A GPU runtime is loaded."});
    }
    struct st_counters event = {
        .time = now,
        .dropped = shim->dropped,
        .cpu_ns = st_clock(CLOCK_PROCESS_CPUTIME_ID),
        .disk_bytes = (uint64_t)usage.ru_inblock * S_BLKSIZE,
        .descriptors = st_count_descriptors(),
        .descriptor_limit = (uint32_t)files.rlim_cur,
        .shm_free_kb = (uint64_t)shm.f_bavail * shm.f_frsize / 1024,
        .allowed_cpus = (uint32_t)CPU_COUNT_S(sizeof allowed, allowed),
        .quota_millicpus = known.quota,
        .busy_threads = busy_threads,
    };
    st_measure_memory(&event, now);
    st_measure_progress(&event, now);
    if (!shim->is_worker)
        add_idle_and_steal(&event, allowed, sizeof allowed);
    if (known.quota) {
        read_in(known.cgroup, "cpu.stat", text, sizeof text);
        event.throttled_ns =
            st_number_after(text, "throttled_time ") + st_number_after(text, "throttled_usec ") * ST_US;
    }
    event.written = st_written + 1;
    st_fire(ST_EVENT_counters, &event);
}
