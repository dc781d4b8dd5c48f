#include "record/recording.h"

#include "base/problem.h"
#include "record/identity.h"
#include "record/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL_RESERVE 16384 /* so that a full disk can still be noted */

const char *recording_host(void)
{
    static char *host;
    if (!host)
        host = g_strcanon(g_strdup(g_get_host_name()), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
    return host;
}

bool recording_create(struct recording_folder *recording, const struct claim *claim, pid_t pid, bool shares_cap)
{
    const char *trace = claim->path;
    *recording = (struct recording_folder){g_strdup_printf("%s/%s-%d", trace, recording_host(), pid), -1, -1};
    /* Containers can share both a host name and a pid. */
    for (int suffix = 2; mkdir(recording->path, 0700) != 0; suffix++) {
        if (errno != EEXIST)
            return problem_set("cannot write to %s: %m. Choose another folder with -o.", trace);
        g_free(recording->path);
        recording->path = g_strdup_printf("%s/%s-%d.%d", trace, recording_host(), pid, suffix);
    }
    recording->fd = open(recording->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    recording->journal = openat(recording->fd, ST_JOURNAL_FILE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (recording->journal < 0)
        problem_set("cannot write to %s: %m. Choose another folder with -o.", trace);
    if (recording->journal < 0 || !identity_admit(recording->fd)) {
        recording_discard(recording);
        return false;
    }
    flock(recording->journal, LOCK_EX);
    fallocate(recording->journal, FALLOC_FL_KEEP_SIZE, 0, JOURNAL_RESERVE);
    /* First, so that no reader takes this for a part of another attempt. */
    recording_note(recording, ST_JOURNAL_ATTEMPT, "%u", claim->attempt);
    if (*claim->launch.member)
        recording_note(recording, ST_JOURNAL_MEMBER, "%s", claim->launch.member);
    if (shares_cap)
        recording_note(recording, ST_JOURNAL_SHARES, "%s", "");
    recording_note(recording, ST_JOURNAL_START, "%s", g_get_host_name());
    return true;
}

int64_t recording_now_ns(void)
{
    return g_get_monotonic_time() * 1000;
}

void recording_note_at(const struct recording_folder *recording, int64_t time_ns, const char *word, const char *text)
{
    dprintf(recording->journal, "%s %" G_GINT64_FORMAT " %s\n", word, time_ns, text);
}

void recording_note(const struct recording_folder *recording, const char *word, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdelimit(g_strdup_vprintf(format, arguments), "\n", ' ');
    va_end(arguments);
    recording_note_at(recording, recording_now_ns(), word, text);
}

void recording_touch(const struct recording_folder *recording)
{
    futimens(recording->journal, NULL);
}

bool recording_exists(const struct recording_folder *recording)
{
    return faccessat(recording->fd, ST_JOURNAL_FILE, F_OK, 0) == 0 || errno != ENOENT;
}

static void release(struct recording_folder *recording)
{
    close(recording->journal);
    close(recording->fd);
    g_clear_pointer(&recording->path, g_free);
}

void recording_end(struct recording_folder *recording)
{
    tree_reclaim(recording->fd, ".");
    recording_note(recording, ST_JOURNAL_END, "%s", "");
    release(recording);
}

void recording_discard(struct recording_folder *recording)
{
    g_autofree char *path = g_steal_pointer(&recording->path);
    release(recording);
    tree_remove(AT_FDCWD, path);
}
