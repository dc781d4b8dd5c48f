#include "record/home.h"

#include "base/problem.h"
#include "record/buffers.h"
#include "record/identity.h"
#include "record/layout.h"
#include "record/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_BASE 48

/* /tmp comes first: $TMPDIR is often on a network, or closed to the daemon's user. */
static const char *base_folder(void)
{
    const char *other = getenv("TMPDIR");
    return access("/tmp", W_OK) != 0 && other && other[0] == '/' && strlen(other) <= LONGEST_BASE ? other : "/tmp";
}

/* Fails with EWOULDBLOCK if a recorder lives there. */
static int lock_home(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -1;
    struct stat status;
    bool ours = fstat(fd, &status) == 0 && status.st_uid == geteuid();
    if (ours && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    int error = ours ? errno : EPERM;
    close(fd);
    errno = error;
    return -1;
}

void home_sweep(void)
{
    g_autofree char *pattern = g_strdup_printf("stalltrace-%u.??????", geteuid());
    g_autofree char *user_wide = g_strdup_printf(ST_USER_HOME, geteuid());
    g_autofree char *base = g_strconcat(base_folder(), "/", NULL);
    g_auto(GStrv) names = tree_list(AT_FDCWD, base);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_strconcat(base, *name, NULL);
        if (!g_pattern_match_simple(pattern, *name) && !g_str_equal(path, user_wide))
            continue;
        /* The shared state is made after the lock is taken, so a home that is being made is left alone. */
        g_autofree char *shared = g_build_filename(path, ST_SHARED_FILE, NULL);
        int fd = access(shared, F_OK) == 0 ? lock_home(path) : -1;
        if (fd >= 0) {
            tree_remove(AT_FDCWD, path);
            close(fd);
        }
    }
}

static bool make_shared_state(struct home *home)
{
    int fd = openat(home->fd, ST_SHARED_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return problem_set("cannot write to %s: %m", home->path);
    errno = posix_fallocate(fd, 0, sizeof *home->shared);
    void *page = errno ? MAP_FAILED : mmap(NULL, sizeof *home->shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (page == MAP_FAILED)
        return problem_set("cannot write to %s: %m. Free some space there.", home->path);
    home->shared = page;
    struct buffers buffers = buffers_plan();
    home->shared->magic = ST_SHARED_MAGIC;
    home->shared->buffers = buffers.cpus;
    home->shared->events_per_buffer = buffers.events_per_turn;
    g_snprintf(home->shared->path, sizeof home->shared->path, "%s/" ST_SHARED_FILE, home->path);
    return true;
}

bool home_create(struct home *home, bool user_wide)
{
    home_sweep();
    if (user_wide)
        snprintf(home->path, sizeof home->path, ST_USER_HOME, geteuid());
    else
        snprintf(home->path, sizeof home->path, "%s/stalltrace-%u.XXXXXX", base_folder(), geteuid());
    if (user_wide ? mkdir(home->path, 0700) != 0 && errno != EEXIST : !mkdtemp(home->path))
        return problem_set("cannot make %s: %m. Make /tmp writable, or set TMPDIR to a short local path.", home->path);
    home->fd = lock_home(home->path);
    if (home->fd < 0 && errno == EWOULDBLOCK)
        return problem_set("you are already recording. End that with `stalltrace stop`, or use `stalltrace run`.");
    if (home->fd < 0)
        return problem_set("%s is not a folder of yours (%m). Have it removed, or use `stalltrace run`.", home->path);
    if (identity_admit(home->fd) && make_shared_state(home))
        return true;
    home_destroy(home);
    return false;
}

void home_destroy(struct home *home)
{
    if (tree_is_at(home->fd, home->path))
        tree_remove(AT_FDCWD, home->path);
    close(home->fd);
}

bool home_is_whole(const struct home *home)
{
    return tree_is_at(home->fd, home->path) && faccessat(home->fd, ST_SHARED_FILE, F_OK, 0) == 0;
}

static bool remake_folder(struct home *home)
{
    int fd = mkdir(home->path, 0700) == 0 ? lock_home(home->path) : -1;
    if (fd < 0)
        return problem_set("cannot make %s again: %m", home->path);
    close(home->fd);
    home->fd = fd;
    return identity_admit(fd);
}

bool home_restore(struct home *home)
{
    if (home_is_whole(home))
        return true;
    struct st_shared_state *old = home->shared;
    if (!tree_is_at(home->fd, home->path) && !remake_folder(home))
        return false;
    if (!make_shared_state(home)) {
        unlinkat(home->fd, ST_SHARED_FILE, 0);
        return false;
    }
    g_free(home_libraries(home->path));
    home->shared->run = old->run;
    home->shared->daemon = old->daemon;
    home->shared->generation = old->generation;
    home->shared->untraced = old->untraced;
    memcpy(home->shared->untraced_why, old->untraced_why, sizeof old->untraced_why);
    home->shared->recording = 1;
    old->replaced = 1;
    munmap(old, sizeof *old);
    return true;
}

/* LD_PRELOAD splits at spaces and colons, and has no way to quote them. */
char *home_libraries(const char *path)
{
    g_autofree char *alias = g_build_filename(path, "lib", NULL);
    bool aliased = strpbrk(layout_libraries(), " :") && symlink(layout_libraries(), alias) == 0;
    return g_strdup(aliased ? alias : layout_libraries());
}

struct sockaddr_un home_control_address(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, ST_USER_HOME "/control", geteuid());
    return address;
}
