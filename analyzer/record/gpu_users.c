#include "record/gpu_users.h"

#include "record/layout.h"
#include "record/tree.h"

#include <fcntl.h>
#include <stalltrace/board.h>
#include <string.h>
#include <unistd.h>

#define DEVICE_FILE "nvidia" /* and its minor number */

/* The one that a process began with; NULL if it is another user's. */
static GStrv environment_of(const char *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/environ", pid);
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    g_autoptr(GStrvBuilder) entries = g_strv_builder_new();
    for (const char *entry = text; entry < text + size; entry += strlen(entry) + 1)
        g_strv_builder_add(entries, entry);
    return g_strv_builder_end(entries);
}

static bool is_recorded_through(GStrv environment, const char *home)
{
    const char *preload = g_environ_getenv(environment, "LD_PRELOAD");
    const char *own = g_environ_getenv(environment, ST_HOME_VARIABLE);
    g_autofree char *user_wide = g_strdup_printf(ST_USER_HOME, geteuid());
    return preload && strstr(preload, LAYOUT_SHIM) && g_str_equal(own ? own : user_wide, home);
}

static uint64_t opened_by(const char *pid, const struct gpu *gpus, int count)
{
    g_autofree char *folder = g_strdup_printf("/proc/%s/fd", pid);
    g_auto(GStrv) descriptors = tree_list(AT_FDCWD, folder);
    uint64_t opened = 0;
    for (char **descriptor = descriptors; *descriptor; descriptor++) {
        g_autofree char *link = g_build_filename(folder, *descriptor, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        const char *name = target ? strrchr(target, '/') : NULL;
        guint64 minor = 0;
        if (!name || !g_str_has_prefix(name + 1, DEVICE_FILE) ||
            !g_ascii_string_to_unsigned(name + 1 + strlen(DEVICE_FILE), 10, 0, G_MAXUINT32, &minor, NULL))
            continue;
        for (int i = 0; i < count; i++)
            opened |= (uint64_t)(gpus[i].has_minor && gpus[i].minor == minor) << i;
    }
    return opened;
}

/* CUDA numbers the fastest device first, and NVML by their buses, so a number says nothing unless all are alike. */
static bool are_numbered_alike(GStrv environment, const struct gpu *gpus, int count)
{
    bool alike = true;
    for (int i = 1; i < count; i++)
        alike &= g_str_equal(gpus[i].name, gpus[0].name);
    return alike || g_strcmp0(g_environ_getenv(environment, "CUDA_DEVICE_ORDER"), "PCI_BUS_ID") == 0;
}

static uint64_t named_by(const char *name, bool has_numbers, const struct gpu *gpus, int count)
{
    guint64 number = 0;
    bool is_number = g_ascii_string_to_unsigned(name, 10, 0, G_MAXINT, &number, NULL);
    uint64_t named = 0;
    for (int i = 0; i < count && *name; i++) {
        bool matches = is_number                        ? !has_numbers || number == (guint64)i
                       : g_str_has_prefix(name, "MIG-") ? gpus[i].is_partitioned
                                                        : g_str_has_prefix(gpus[i].uuid, name);
        named |= (uint64_t)matches << i;
    }
    return named;
}

/* CUDA stops at the first name that it does not know. */
static uint64_t visible_to(GStrv environment, const struct gpu *gpus, int count)
{
    const char *list = g_environ_getenv(environment, "CUDA_VISIBLE_DEVICES");
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", -1);
    uint64_t visible = list ? 0 : UINT64_MAX >> (MOST_GPUS - count);
    uint64_t named = 1;
    for (char **name = names; *name && named; name++) {
        named = named_by(g_strstrip(*name), are_numbered_alike(environment, gpus, count), gpus, count);
        visible |= named;
    }
    return visible;
}

GArray *gpu_users_find(const char *home, const struct gpu *gpus, int count)
{
    GArray *users = g_array_new(FALSE, FALSE, sizeof(struct gpu_user));
    g_auto(GStrv) pids = tree_list(AT_FDCWD, "/proc");
    for (char **pid = pids; *pid; pid++) {
        g_auto(GStrv) environment = g_ascii_isdigit(**pid) ? environment_of(*pid) : NULL;
        if (!environment || !is_recorded_through(environment, home))
            continue;
        const char *local_rank = g_environ_getenv(environment, "LOCAL_RANK");
        uint64_t opened = opened_by(*pid, gpus, count);
        uint64_t visible = visible_to(environment, gpus, count);
        /* A script may have changed what is visible before it opened any. */
        struct gpu_user user = {(int32_t)g_ascii_strtoll(*pid, NULL, 10),
                                opened & visible ? opened & visible
                                : opened         ? opened
                                                 : visible,
                                opened != 0, local_rank ? (int)g_ascii_strtoll(local_rank, NULL, 10) : -1};
        if (user.devices)
            g_array_append_val(users, user);
    }
    return users;
}
