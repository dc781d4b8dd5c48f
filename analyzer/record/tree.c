#include "record/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef void visitor(int parent, const char *name, const struct stat *status, void *context);

static int open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

GStrv tree_list(int parent, const char *name)
{
    GPtrArray *names = g_ptr_array_new();
    int fd = open_folder(parent, name);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
                g_ptr_array_add(names, g_strdup(entry->d_name));
        closedir(folder);
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

bool tree_is_at(int folder, const char *path)
{
    struct stat held;
    struct stat named;
    return fstat(folder, &held) == 0 && lstat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

char *tree_path(int folder)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", folder);
    g_autofree char *path = g_file_read_link(link, NULL);
    return path && tree_is_at(folder, path) ? g_steal_pointer(&path) : NULL;
}

/* Visits a folder after its contents. */
static void walk(int parent, const char *name, visitor *visit, void *context)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    int folder = S_ISDIR(status.st_mode) ? open_folder(parent, name) : -1;
    if (folder >= 0) {
        g_auto(GStrv) names = tree_list(folder, ".");
        for (char **child = names; *child; child++)
            walk(folder, *child, visit, context);
        close(folder);
    }
    visit(parent, name, &status, context);
}

static void add_size(G_GNUC_UNUSED int parent, G_GNUC_UNUSED const char *name, const struct stat *status, void *total)
{
    off_t length = S_ISREG(status->st_mode) ? status->st_size : 0; /* a file server may count its blocks late */
    *(uint64_t *)total += (uint64_t)MAX(length, status->st_blocks * S_BLKSIZE);
}

uint64_t tree_size(int parent, const char *name)
{
    uint64_t total = 0;
    walk(parent, name, add_size, &total);
    return total;
}

static void remove_entry(int parent, const char *name, const struct stat *status, G_GNUC_UNUSED void *context)
{
    unlinkat(parent, name, S_ISDIR(status->st_mode) ? AT_REMOVEDIR : 0);
}

void tree_remove(int parent, const char *name)
{
    walk(parent, name, remove_entry, NULL);
}

static void reclaim_entry(int parent, const char *name, const struct stat *status, G_GNUC_UNUSED void *context)
{
    if (!S_ISDIR(status->st_mode) && (!S_ISREG(status->st_mode) || status->st_nlink > 1))
        return;
    if (fchownat(parent, name, geteuid(), getegid(), AT_SYMLINK_NOFOLLOW) == 0)
        fchmodat(parent, name, status->st_mode & S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

void tree_reclaim(int parent, const char *name)
{
    walk(parent, name, reclaim_entry, NULL);
}
