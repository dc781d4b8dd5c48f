#include "record/version.h"

#include "base/problem.h"
#include "record/layout.h"
#include "record/task.h"

#include <glib.h>

#define ASK_LIMIT_MS 20000

/* A daemon that names no version is given its chance: starting it says best what is wrong. */
static bool is_of_our_series(const void *daemon)
{
    char *command[] = {(char *)daemon, "--version", NULL};
    g_autofree char *version = NULL;
    GSpawnFlags flags = G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    if (!g_spawn_sync(NULL, command, NULL, flags, NULL, NULL, &version, NULL, NULL, NULL) ||
        !g_ascii_isdigit(*version) || g_str_has_prefix(version, ST_LTTNG_SERIES "."))
        return true;
    return problem_set("%s is LTTng %.*s, and this stalltrace needs " ST_LTTNG_SERIES ". Put that version first in "
                       "PATH, or install stalltrace's wheel (`make wheel`), which brings its own.",
                       command[0], (int)strspn(version, "0123456789."), version);
}

bool version_check_daemon(void)
{
    const char *daemon = layout_daemon();
    return daemon &&
           (layout_bundle() || task_run(is_of_our_series, daemon, ASK_LIMIT_MS, "asking for LTTng's version"));
}
