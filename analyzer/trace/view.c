#include "trace/view.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

#define MOST_TRIES 8 /* another report may sweep a new view before it is locked */

/* A lock on a folder holds only within one machine, and TMPDIR may be shared. */
static char *own_prefix(void)
{
    return g_strdup_printf("stalltrace-view-%u-%08x.", geteuid(), g_str_hash(g_get_host_name()));
}

/* False if the folder is another's, in use or gone. One that cannot be locked at all is good only for its maker. */
static bool take(struct view *view, bool is_maker)
{
    struct stat status;
    view->lock = open(view->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (view->lock >= 0 && (flock(view->lock, LOCK_EX | LOCK_NB) == 0 || (is_maker && errno != EWOULDBLOCK)) &&
        lstat(view->path, &status) == 0 && status.st_uid == geteuid())
        return true;
    if (view->lock >= 0)
        close(view->lock);
    g_clear_pointer(&view->path, g_free);
    return false;
}

static void sweep(const char *prefix)
{
    g_autoptr(GDir) listing = g_dir_open(g_get_tmp_dir(), 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        struct view left = {g_str_has_prefix(name, prefix) ? g_build_filename(g_get_tmp_dir(), name, NULL) : NULL, -1};
        if (left.path && take(&left, false))
            view_remove(&left);
    }
}

bool view_make(struct view *view)
{
    static bool swept;
    g_autofree char *prefix = own_prefix();
    g_autofree char *pattern = g_strconcat(prefix, "XXXXXX", NULL);
    if (!swept)
        sweep(prefix);
    swept = true;
    for (int tries = 0; tries < MOST_TRIES && (view->path = g_dir_make_tmp(pattern, NULL)); tries++)
        if (take(view, true))
            return true;
    return false;
}

void view_remove(struct view *view)
{
    g_autoptr(GDir) listing = g_dir_open(view->path, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));)
        unlinkat(view->lock, name, 0);
    g_rmdir(view->path);
    close(view->lock);
    g_clear_pointer(&view->path, g_free);
}
