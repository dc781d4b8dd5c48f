#include "record/gpu_users.h"

#include "base/containers.h"
#include "record/members.h"
#include "record/tree.h"

#include <fcntl.h>
#include <string.h>

#define DEVICE_FILE "nvidia" /* and its minor number */

static uint64_t opened_by(int32_t pid, const struct gpu *gpus, int count)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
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

/* The device that CUDA numbers as the process's LOCAL_RANK, or 0. That follows the order of CUDA_VISIBLE_DEVICES. */
static uint64_t device_of_rank(GStrv environment, uint64_t devices, const struct gpu *gpus, int count)
{
    const char *local_rank = g_environ_getenv(environment, "LOCAL_RANK");
    const char *list = g_environ_getenv(environment, "CUDA_VISIBLE_DEVICES");
    guint64 place = 0;
    if (!local_rank || !g_ascii_string_to_unsigned(local_rank, 10, 0, MOST_GPUS, &place, NULL))
        return 0;
    if (list) {
        g_auto(GStrv) names = g_strsplit(list, ",", -1);
        bool has_numbers = are_numbered_alike(environment, gpus, count);
        return place < g_strv_length(names) ? named_by(g_strstrip(names[place]), has_numbers, gpus, count) & devices
                                            : 0;
    }
    for (; place > 0 && devices; place--)
        devices &= devices - 1;
    return devices & -devices;
}

GArray *gpu_users_find(const char *home, const struct gpu *gpus, int count)
{
    GArray *users = ARRAY_OF(struct gpu_user);
    g_autoptr(GArray) members = members_find(home);
    EACH(struct member_process, member, members) {
        uint64_t opened = opened_by(member->pid, gpus, count);
        uint64_t visible = visible_to(member->environment, gpus, count);
        /* A script may have changed what is visible before it opened any. */
        uint64_t devices = opened & visible ? opened & visible : opened ? opened : visible;
        struct gpu_user user = {member->pid, devices, opened != 0,
                                device_of_rank(member->environment, devices, gpus, count)};
        if (user.devices)
            g_array_append_val(users, user);
    }
    return users;
}
