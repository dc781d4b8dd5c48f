#include "recorder/claim.h"

#include "failure.h"
#include "recorder/recording.h"
#include "recorder/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWNER_FILE ".launch"
#define MEMBER_PREFIX ".member-"
#define SUMMARY_PREFIX ".summary-"
#define KEY_WAIT_STEPS 200
#define KEY_WAIT_STEP_US 10000

enum outcome { TAKEN, OCCUPIED, FAILED };

static bool create_once(const struct claim *claim, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(claim->path, name, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) >= 0;
    close(fd);
    if (!written)
        unlink(path);
    return written;
}

static bool enrol(const struct claim *claim)
{
    g_autofree char *name = g_strconcat(MEMBER_PREFIX, claim->launch.member, NULL);
    return create_once(claim, name, "");
}

/* The owner writes its key just after it creates the file. */
static bool owner_has_key(const char *owner, const char *key)
{
    for (int step = 0; step < KEY_WAIT_STEPS; step++) {
        g_autofree char *text = NULL;
        if (g_file_get_contents(owner, &text, NULL, NULL) && *text)
            return g_str_equal(g_strchomp(text), key);
        g_usleep(KEY_WAIT_STEP_US);
    }
    return false;
}

/* A second launch can have the same key as the first. Its ranks then repeat, or the first is over. */
static bool may_join(const struct claim *claim, const char *owner)
{
    if (!*claim->launch.key || !owner_has_key(owner, claim->launch.key))
        return false;
    if (*claim->launch.member)
        return enrol(claim);
    struct census census = recording_census(claim->path);
    return census.all == 0 || census.live > 0;
}

static enum outcome cannot_write(const struct claim *claim)
{
    failure_set("cannot write to %s: %m. Choose another folder with -o.", claim->name);
    return FAILED;
}

static enum outcome try_folder(struct claim *claim)
{
    g_autofree char *parent = g_path_get_dirname(claim->name);
    g_mkdir_with_parents(parent, 0777);
    claim->made_folder = mkdir(claim->name, 0700) == 0;
    if (!claim->made_folder && errno != EEXIST)
        return cannot_write(claim);
    g_free(claim->path);
    claim->path = realpath(claim->name, NULL);
    if (!claim->path)
        return cannot_write(claim);

    /* List first: recorders make the owner file before anything else. */
    g_auto(GStrv) names = tree_list(AT_FDCWD, claim->path);
    g_autofree char *owner = g_build_filename(claim->path, OWNER_FILE, NULL);
    if (*names && access(owner, F_OK) != 0)
        return OCCUPIED;
    g_autofree char *line = g_strconcat(claim->launch.key, "\n", NULL);
    if (create_once(claim, OWNER_FILE, line))
        return !*claim->launch.key || !*claim->launch.member || enrol(claim) ? TAKEN : OCCUPIED;
    if (errno != EEXIST)
        return cannot_write(claim);
    return may_join(claim, owner) ? TAKEN : OCCUPIED;
}

/* Peers do not start in the same second, so their name comes from the launch. */
static char *default_name(const struct launch *launch)
{
    if (launch->has_peers)
        return g_strdup_printf("stalltrace-launch-%.8s", launch->key);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return g_date_time_format(now, "stalltrace-%Y%m%d-%H%M%S");
}

bool claim_take(struct claim *claim, const char *requested, char **command)
{
    *claim = (struct claim){.launch = launch_identify(command)};
    g_autofree char *stem = requested ? g_strdup(requested) : default_name(&claim->launch);
    claim->name = g_strdup(stem);
    enum outcome outcome = try_folder(claim);
    for (int attempt = 2; outcome == OCCUPIED && !requested; attempt++) {
        g_free(claim->name);
        claim->name = g_strdup_printf("%s-%d", stem, attempt);
        outcome = try_folder(claim);
    }
    if (outcome == OCCUPIED)
        failure_set("%s is not empty, and a trace never overwrites anything. Remove it, or choose another folder "
                    "with -o.",
                    claim->name);
    if (outcome != TAKEN)
        claim_clear(claim);
    return outcome == TAKEN;
}

void claim_withdraw(const struct claim *claim)
{
    g_autofree char *member = g_strconcat(claim->path, "/" MEMBER_PREFIX, claim->launch.member, NULL);
    g_autofree char *owner = g_build_filename(claim->path, OWNER_FILE, NULL);
    unlink(member);
    g_auto(GStrv) names = tree_list(AT_FDCWD, claim->path);
    if (g_strv_length(names) <= 1)
        unlink(owner);
    if (claim->made_folder)
        rmdir(claim->path);
}

bool claim_summary(const struct claim *claim)
{
    if (!*claim->launch.key)
        return true;
    struct census census = recording_census(claim->path);
    g_autofree char *name = g_strdup_printf(SUMMARY_PREFIX "%s-%u", recording_host(), census.here);
    return census.live_here == 0 && (create_once(claim, name, "") || errno != EEXIST);
}

void claim_clear(struct claim *claim)
{
    g_clear_pointer(&claim->path, g_free);
    g_clear_pointer(&claim->name, g_free);
}
