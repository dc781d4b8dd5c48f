#include "record/claim.h"

#include "base/problem.h"
#include "record/recorder_status.h"
#include "record/recording.h"
#include "record/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWNER_FILE ".launch" /* holds the first attempt's key and job; .launch-2 holds the second's */
#define MEMBER_PREFIX ".member-"
#define SUMMARY_PREFIX ".summary-"
#define MOST_ATTEMPTS 1000000
#define KEY_WAIT_STEPS 200
#define KEY_WAIT_STEP_US 10000

enum outcome { TAKEN, OCCUPIED, FAILED };

static bool create_once(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) >= 0;
    close(fd);
    if (!written)
        unlink(path);
    return written;
}

static char *owner_file(const struct claim *claim, unsigned attempt)
{
    return attempt == ST_FIRST_ATTEMPT ? g_build_filename(claim->path, OWNER_FILE, NULL)
                                       : g_strdup_printf("%s/" OWNER_FILE "-%u", claim->path, attempt);
}

static char *member_file(const struct claim *claim)
{
    return g_strdup_printf("%s/" MEMBER_PREFIX "%u-%s", claim->path, claim->attempt, claim->launch.member);
}

/* 0 if there is none. */
static unsigned latest_attempt(char **names)
{
    unsigned latest = 0;
    for (; *names; names++) {
        guint64 number = g_str_equal(*names, OWNER_FILE) ? ST_FIRST_ATTEMPT : 0;
        if (g_str_has_prefix(*names, OWNER_FILE "-"))
            g_ascii_string_to_unsigned(*names + strlen(OWNER_FILE "-"), 10, 0, MOST_ATTEMPTS, &number, NULL);
        latest = MAX(latest, (unsigned)number);
    }
    return latest;
}

static enum outcome cannot_write(struct claim *claim)
{
    claim->lacks_disk = errno == ENOSPC || errno == EDQUOT;
    problem_set("cannot write to %s: %m. Choose another folder with -o.", claim->name);
    return FAILED;
}

static enum outcome create_or_yield(struct claim *claim, const char *path, const char *text)
{
    if (create_once(path, text))
        return TAKEN;
    return errno == EEXIST ? OCCUPIED : cannot_write(claim);
}

/* No rank is in an attempt twice. */
static enum outcome enrol(struct claim *claim)
{
    g_autofree char *member = member_file(claim);
    return *claim->launch.member ? create_or_yield(claim, member, "") : TAKEN;
}

/* The owner writes its line just after it creates the file. */
static char *read_owner(const char *owner)
{
    for (int step = 0; step < KEY_WAIT_STEPS; step++) {
        g_autofree char *text = NULL;
        if (!g_file_get_contents(owner, &text, NULL, NULL) || *text)
            return g_steal_pointer(&text);
        g_usleep(KEY_WAIT_STEP_US);
    }
    return NULL;
}

/* Ranks that were started through ssh do not know their job, so that is compared only if both sides do. */
static bool is_same_launch(const struct claim *claim, unsigned attempt)
{
    const struct launch *launch = &claim->launch;
    g_autofree char *owner = owner_file(claim, attempt);
    g_autofree char *line = *launch->key ? read_owner(owner) : NULL;
    g_auto(GStrv) words = g_strsplit(line ? g_strchomp(line) : "", ":", 2);
    return g_strv_length(words) == 2 && g_str_equal(words[0], launch->key) &&
           (!*words[1] || !*launch->job || g_str_equal(words[1], launch->job));
}

/* Whether this recorder belongs to a later start of the job, though its key is the attempt's. */
static bool comes_after(const struct claim *claim, bool may_add)
{
    const struct launch *launch = &claim->launch;
    if (*launch->member && !launch->key_repeats)
        return false;
    struct recorder_status recorders = recorder_status_read(claim->path, claim->attempt, launch->member);
    bool over = recorders.all > 0 && recorders.live == 0;
    if (!*launch->member) /* a recorder that was killed on another machine looks alive for a while, so count too */
        return over || (may_add && launch->machines > 0 && recorders.all >= launch->machines);
    /* Short ranks that succeed need not overlap. But this one may have run on while those were restarted. */
    g_autofree char *owner = owner_file(claim, claim->attempt);
    return over && (recorders.failed > 0 || recorders.member_seen_ns > recorder_written_ns(owner));
}

static enum outcome join(struct claim *claim, unsigned attempt, bool may_add)
{
    claim->attempt = attempt;
    return comes_after(claim, may_add) ? OCCUPIED : enrol(claim);
}

/* Begins the attempt, or joins it if another recorder of this launch just did. */
static enum outcome begin(struct claim *claim, unsigned attempt, bool may_add)
{
    claim->attempt = attempt;
    g_autofree char *owner = owner_file(claim, attempt);
    g_autofree char *line = g_strdup_printf("%s:%s\n", claim->launch.key, claim->launch.job);
    enum outcome outcome = create_or_yield(claim, owner, line);
    if (outcome == TAKEN)
        return enrol(claim);
    return outcome == OCCUPIED && is_same_launch(claim, attempt) ? join(claim, attempt, may_add) : outcome;
}

/* Jobs can share a folder side by side, as an array's do, so this launch's last attempt need not be the latest. */
static enum outcome find_attempt(struct claim *claim, unsigned latest, bool may_add)
{
    unsigned own = latest;
    while (own && !is_same_launch(claim, own))
        own--;
    enum outcome outcome = own ? join(claim, own, may_add) : OCCUPIED;
    for (unsigned next = latest + 1; outcome == OCCUPIED && (may_add || next == ST_FIRST_ATTEMPT); next++)
        outcome = begin(claim, next, may_add);
    return outcome;
}

static enum outcome try_folder(struct claim *claim, bool may_add)
{
    g_autofree char *parent = g_path_get_dirname(claim->name);
    if (g_mkdir_with_parents(parent, 0777) != 0)
        return cannot_write(claim);
    claim->made_folder = mkdir(claim->name, 0700) == 0;
    if (!claim->made_folder && errno != EEXIST)
        return cannot_write(claim);
    g_free(claim->path);
    claim->path = realpath(claim->name, NULL);
    if (!claim->path)
        return cannot_write(claim);

    /* List first: recorders make the owner file before anything else. */
    g_auto(GStrv) names = tree_list(AT_FDCWD, claim->path);
    g_autofree char *owner = owner_file(claim, ST_FIRST_ATTEMPT);
    if (*names && access(owner, F_OK) != 0)
        return OCCUPIED;
    return find_attempt(claim, latest_attempt(names), may_add);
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
    *claim = (struct claim){.fd = -1, .launch = launch_identify(command)};
    g_autofree char *stem = requested ? g_strdup(requested) : default_name(&claim->launch);
    claim->name = g_strdup(stem);
    enum outcome outcome = try_folder(claim, requested && claim->launch.is_managed);
    for (int suffix = 2; outcome == OCCUPIED && !requested; suffix++) {
        g_free(claim->name);
        claim->name = g_strdup_printf("%s-%d", stem, suffix);
        outcome = try_folder(claim, false);
    }
    if (outcome == OCCUPIED)
        problem_set("%s is not empty, and a trace never overwrites anything. Remove it, or choose another folder "
                    "with -o.",
                    claim->name);
    if (outcome == TAKEN)
        claim->fd = open(claim->path, O_PATH | O_CLOEXEC);
    else
        claim_clear(claim);
    return outcome == TAKEN;
}

void claim_follow(struct claim *claim)
{
    char *path = tree_is_at(claim->fd, claim->path) ? NULL : tree_path(claim->fd);
    if (!path)
        return;
    g_free(claim->path);
    g_free(claim->name);
    claim->path = path;
    claim->name = g_strdup(path);
}

void claim_withdraw(const struct claim *claim)
{
    g_autofree char *member = member_file(claim);
    g_autofree char *owner = owner_file(claim, ST_FIRST_ATTEMPT);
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
    struct recorder_status recorders = recorder_status_read(claim->path, claim->attempt, claim->launch.member);
    g_autofree char *path =
        g_strdup_printf("%s/" SUMMARY_PREFIX "%u-%s-%u", claim->path, claim->attempt, recording_host(), recorders.here);
    return recorders.live_here == 0 && (create_once(path, "") || errno != EEXIST);
}

void claim_clear(struct claim *claim)
{
    if (claim->fd >= 0)
        close(claim->fd);
    claim->fd = -1;
    g_clear_pointer(&claim->path, g_free);
    g_clear_pointer(&claim->name, g_free);
}
