#include "cli/checks.h"

#include "base/problem.h"
#include "record/buffers.h"
#include "record/home.h"
#include "record/identity.h"
#include "record/layout.h"
#include "record/recorder.h"
#include "record/tree.h"
#include "record/version.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <stalltrace/close_range.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

static bool libraries_load(void)
{
    if (!layout_libraries())
        return false;
    g_autofree char *tracer = g_build_filename(layout_libraries(), LAYOUT_TRACER, NULL);
    setenv("LTTNG_UST_REGISTER_TIMEOUT", "0", 1);
    return dlopen(tracer, RTLD_LAZY) ||
           problem_set("%s. Install the packages liblttng-ust1 and libunwind8, or stalltrace's wheel (`make wheel`).",
                       dlerror());
}

static bool daemon_is_installed(void)
{
    return layout_daemon() != NULL;
}

static bool home_has_room(void)
{
    struct home home;
    if (!home_create(&home, false))
        return false;
    struct buffers plan = buffers_plan();
    bool fits = plan.in_shm || buffers_free_space(home.path) > plan.total_bytes;
    home_destroy(&home);
    g_autofree char *base = g_path_get_dirname(home.path);
    return fits || problem_set("The buffers for %u CPUs take %u MB. Free that much in %s, or enlarge /dev/shm.",
                               plan.cpus, (unsigned)(plan.total_bytes >> 20) + 1, base);
}

static bool descriptors_suffice(void)
{
    struct buffers plan = buffers_plan();
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max >= plan.descriptors ||
           problem_set("For %u CPUs the daemon needs %u descriptors, and `ulimit -Hn` is %u. Raise it, in "
                       "limits.conf or with the container's --ulimit nofile.",
                       plan.cpus, plan.descriptors, (unsigned)limit.rlim_max);
}

static bool processes_suffice(void)
{
    return headroom_measure(true).verdict != HEADROOM_TOO_LITTLE;
}

static bool processes_are_ample(void)
{
    return headroom_measure(true).verdict != HEADROOM_TIGHT;
}

static bool descriptor_table_unshares(void)
{
    return st_unshare_and_close_from(~0U) || unshare(CLONE_FILES) == 0 ||
           problem_set("Both close_range and unshare(CLONE_FILES) are refused (%m). Allow either in the container's "
                       "seccomp profile, or use Linux 5.9 or later.");
}

static bool own_memory_reads(void)
{
    int original = 1;
    int copy = 0;
    struct iovec from = {&original, sizeof original};
    struct iovec to = {&copy, sizeof copy};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof copy ||
           problem_set("process_vm_readv is refused (%m), so reports will lack Python lines. Allow it in the "
                       "container's seccomp profile.");
}

static bool thread_file_reads(const char *name, const char *loss)
{
    g_autofree char *path = g_strdup_printf("/proc/self/task/%d/%s", getpid(), name);
    g_autofree char *text = NULL;
    return (g_file_get_contents(path, &text, NULL, NULL) && *text) ||
           problem_set("/proc/self/task/*/%s cannot be read, so %s.", name, loss);
}

static bool system_calls_show(void)
{
    return thread_file_reads("syscall",
                             "waits inside libc will be `unknown`. Use a container runtime with a real /proc");
}

static bool run_queue_shows(void)
{
    return thread_file_reads("schedstat", "waits for a core will not show. Use a kernel with CONFIG_SCHED_INFO");
}

static bool recording_works(void)
{
    g_autofree char *folder = g_dir_make_tmp("stalltrace-doctor-XXXXXX", NULL);
    if (!folder)
        return problem_set("Cannot make a folder in %s. Set TMPDIR to one that you can write to.", g_get_tmp_dir());
    char *command[] = {"doctor", NULL};
    struct recorder recorder;
    bool works = recorder_start(&recorder, &(struct recorder_options){folder, 0, command, .quiet = true}) &&
                 recorder_finish(&recorder, 0);
    recorder_clear(&recorder);
    tree_remove(AT_FDCWD, folder);
    return works || problem_set("%.*s", (int)strcspn(problem_text(), "\n"), problem_text());
}

const struct check machine_checks[] = {
    {"the shim and its libraries load", libraries_load, true},
    {"the LTTng daemon is installed", daemon_is_installed, true},
    {"its version is the one that stalltrace was built for", version_check_daemon, true},
    {"the daemon can run without root", identity_assume, true},
    {"there is room for sockets and buffers", home_has_room, true},
    {"/dev/shm is usable", buffers_check_shm, true},
    {"the descriptor limit is high enough", descriptors_suffice, true},
    {"the process limit is high enough", processes_suffice, true},
    {"the process limit is not tight", processes_are_ample, false},
    {"the tracer can have its own descriptor table", descriptor_table_unshares, true},
    {"a process can read its own Python stacks", own_memory_reads, false},
    {"a process can see its threads' system calls", system_calls_show, false},
    {"a process can see its threads' run-queue time", run_queue_shows, false},
    {"a trial recording starts and ends", recording_works, true},
    {NULL, NULL, false},
};
