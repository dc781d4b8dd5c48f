#include "record/identity.h"

#include "base/problem.h"

#include <fcntl.h>
#include <glib.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNUSED_ID 65533
#define NOBODY_ID 65534

static bool is_mapped(unsigned long id)
{
    g_autofree char *map = NULL;
    if (!g_file_get_contents("/proc/self/uid_map", &map, NULL, NULL))
        return true;
    for (char *at = map;;) {
        unsigned long first = strtoul(at, &at, 10);
        (void)strtoul(at, &at, 10);
        unsigned long count = strtoul(at, &at, 10);
        if (count == 0)
            return false;
        if (id >= first && id - first < count)
            return true;
    }
}

static unsigned lent_id(void)
{
    static unsigned id;
    if (!id)
        id = is_mapped(UNUSED_ID) && !getpwuid(UNUSED_ID) ? UNUSED_ID : NOBODY_ID;
    return id;
}

static bool refuse(void)
{
    return problem_set("as root, stalltrace runs its daemon as user %u, which this container or file system does not "
                       "allow (%m). Run as an ordinary user, or record to a local disk with -o.",
                       lent_id());
}

bool identity_assume(void)
{
    if (getuid() != 0)
        return true;
    unsigned id = lent_id();
    return (setgroups(0, NULL) == 0 && setgid(id) == 0 && setuid(id) == 0) || refuse();
}

bool identity_make_folder(int parent, const char *name)
{
    if (mkdirat(parent, name, 0700) != 0)
        return problem_set("cannot make the folder %s: %m", name);
    return getuid() != 0 || fchownat(parent, name, lent_id(), lent_id(), AT_SYMLINK_NOFOLLOW) == 0 || refuse();
}

bool identity_admit(int folder)
{
    return getuid() != 0 || (fchown(folder, 0, lent_id()) == 0 && fchmod(folder, 0710) == 0) || refuse();
}
