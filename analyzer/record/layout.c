#include "record/layout.h"

#include "base/problem.h"

#include <glib.h>
#include <unistd.h>

#define DAEMON "lttng-sessiond"

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return access(path, R_OK) == 0;
}

const char *layout_executable(void)
{
    static char *path;
    if (!path)
        path = g_file_read_link("/proc/self/exe", NULL);
    if (!path)
        problem_set("/proc is not mounted, and recording needs it: mount -t proc proc /proc");
    return path;
}

const char *layout_libraries(void)
{
    static const char *const places[] = {".", "../libexec/stalltrace", "../lib/stalltrace", ".."};
    static char *found;
    if (found || !layout_executable())
        return found;
    g_autofree char *beside = g_path_get_dirname(layout_executable());
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder = g_canonicalize_filename(places[i], beside);
        if (holds(folder, LAYOUT_SHIM) && holds(folder, LAYOUT_TRACER)) {
            found = g_steal_pointer(&folder);
            return found;
        }
    }
    problem_set(LAYOUT_SHIM " and " LAYOUT_TRACER " are neither in %s nor in ../lib/stalltrace from there. "
                            "Run `make`, or install stalltrace again.",
                beside);
    return NULL;
}

const char *layout_bundle(void)
{
    const char *folder = layout_libraries();
    return folder && holds(folder, DAEMON) ? folder : NULL;
}

const char *layout_daemon(void)
{
    static char *path;
    if (!path)
        path = layout_bundle() ? g_build_filename(layout_bundle(), DAEMON, NULL) : g_find_program_in_path(DAEMON);
    if (!path && holds("/usr/bin", DAEMON))
        path = g_strdup("/usr/bin/" DAEMON);
    if (!path)
        problem_set(DAEMON " is not installed. Install the package lttng-tools or, without root, stalltrace's wheel "
                           "(`make wheel`), which includes it.");
    return path;
}
