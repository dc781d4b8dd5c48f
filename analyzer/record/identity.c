#include "record/identity.h"

#include "base/problem.h"
#include "record/task.h"

#include <fcntl.h>
#include <glib.h>
#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RENAMED_ROOT_ID 65532
#define UNUSED_ID 65533
#define NOBODY_ID 65534
#define TRIAL_LIMIT_MS 20000

static struct {
    enum { UNDECIDED, OWN_USER, LENT_USER, RENAMED_USER } way;
    unsigned id;
} identity;

/* What the namespace above calls this id, or -1 if it is not mapped. */
static long id_outside(unsigned long id)
{
    g_autofree char *map = NULL;
    if (!g_file_get_contents("/proc/self/uid_map", &map, NULL, NULL))
        return (long)id;
    for (char *at = map;;) {
        unsigned long first = strtoul(at, &at, 10);
        unsigned long outside = strtoul(at, &at, 10);
        unsigned long count = strtoul(at, &at, 10);
        if (count == 0)
            return -1;
        if (id >= first && id - first < count)
            return (long)(outside + id - first);
    }
}

/* A seccomp filter or fakeroot may report success and do nothing, so the kernel is asked afterwards. */
static bool change_user(G_GNUC_UNUSED const void *unused)
{
    bool changed = setgroups(0, NULL) == 0 && setgid(identity.id) == 0 && setuid(identity.id) == 0;
    return (changed && syscall(SYS_getuid) == identity.id) || problem_set("cannot become user %u", identity.id);
}

/* LTTng names a file in /dev/shm after the daemon's user, so two real users must not get one name. */
static void decide(void)
{
    if (identity.way != UNDECIDED)
        return;
    identity.way = getuid() == 0 ? LENT_USER : OWN_USER;
    if (identity.way == OWN_USER)
        return;
    identity.id = id_outside(UNUSED_ID) >= 0 && !getpwuid(UNUSED_ID) ? UNUSED_ID : NOBODY_ID;
    if (task_run(change_user, NULL, TRIAL_LIMIT_MS, "changing the user"))
        return;
    long outside = id_outside((unsigned long)syscall(SYS_geteuid));
    identity.way = RENAMED_USER;
    identity.id = outside > 0 ? (unsigned)outside : RENAMED_ROOT_ID;
}

static bool write_to(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write(fd, text, strlen(text)) >= 0;
    if (fd >= 0)
        close(fd);
    return written;
}

static bool rename_user(void)
{
    g_autofree char *users = g_strdup_printf("%u %ld 1", identity.id, syscall(SYS_geteuid));
    g_autofree char *groups = g_strdup_printf("%u %ld 1", identity.id, syscall(SYS_getegid));
    if (unshare(CLONE_NEWUSER) == 0 && write_to("/proc/self/setgroups", "deny") &&
        write_to("/proc/self/uid_map", users) && write_to("/proc/self/gid_map", groups) && setgid(identity.id) == 0 &&
        setuid(identity.id) == 0) /* these two only tell fakeroot */
        return true;
    return problem_set("as root, stalltrace runs its daemon as another user or in a user namespace, and this container "
                       "allows neither (%m). Run as an ordinary user, or allow the capabilities SETUID and SETGID.");
}

bool identity_assume(void)
{
    decide();
    return identity.way == OWN_USER || (identity.way == LENT_USER ? change_user(NULL) : rename_user());
}

static bool is_lent(void)
{
    decide();
    return identity.way == LENT_USER;
}

static bool refuse(void)
{
    return problem_set("as root, stalltrace runs its daemon as user %u, which this container or file system does not "
                       "allow (%m). Run as an ordinary user, or record to a local disk with -o.",
                       identity.id);
}

bool identity_make_folder(int parent, const char *name)
{
    if (mkdirat(parent, name, 0700) != 0)
        return problem_set("cannot make the folder %s: %m", name);
    return !is_lent() || fchownat(parent, name, identity.id, identity.id, AT_SYMLINK_NOFOLLOW) == 0 || refuse();
}

bool identity_admit(int folder)
{
    return !is_lent() || (fchown(folder, 0, identity.id) == 0 && fchmod(folder, 0710) == 0) || refuse();
}
