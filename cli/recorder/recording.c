#include "recorder/recording.h"

#include "failure.h"
#include "recorder/identity.h"
#include "recorder/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL_RESERVE 16384 /* so that a full disk can still be noted */
#define SILENT_FOR_DEAD_S 300 /* generous: file servers cache times, and clocks differ */

const char *recording_host(void)
{
    static char *host;
    if (!host)
        host = g_strcanon(g_strdup(g_get_host_name()), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
    return host;
}

bool recording_create(struct recording *recording, const char *trace, pid_t pid)
{
    *recording = (struct recording){g_strdup_printf("%s/%s-%d", trace, recording_host(), pid), -1, -1};
    /* Containers can share both a host name and a pid. */
    for (int attempt = 2; mkdir(recording->path, 0700) != 0; attempt++) {
        if (errno != EEXIST)
            return failure_set("cannot write to %s: %m. Choose another folder with -o.", trace);
        g_free(recording->path);
        recording->path = g_strdup_printf("%s/%s-%d.%d", trace, recording_host(), pid, attempt);
    }
    recording->fd = open(recording->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    recording->journal = openat(recording->fd, ST_JOURNAL_FILE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (recording->journal < 0)
        failure_set("cannot write to %s: %m. Choose another folder with -o.", trace);
    if (recording->journal < 0 || !identity_admit(recording->fd)) {
        recording_discard(recording);
        return false;
    }
    flock(recording->journal, LOCK_EX);
    fallocate(recording->journal, FALLOC_FL_KEEP_SIZE, 0, JOURNAL_RESERVE);
    recording_note(recording, ST_JOURNAL_START, "%s", g_get_host_name());
    return true;
}

void recording_note(const struct recording *recording, const char *word, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdelimit(g_strdup_vprintf(format, arguments), "\n", ' ');
    va_end(arguments);
    dprintf(recording->journal, "%s %" G_GINT64_FORMAT " %s\n", word, g_get_monotonic_time() * 1000, text);
}

void recording_touch(const struct recording *recording)
{
    futimens(recording->journal, NULL);
}

static void release(struct recording *recording)
{
    close(recording->journal);
    close(recording->fd);
    g_clear_pointer(&recording->path, g_free);
}

void recording_end(struct recording *recording)
{
    tree_reclaim(recording->fd, ".");
    recording_note(recording, ST_JOURNAL_END, "%s", "");
    release(recording);
}

void recording_discard(struct recording *recording)
{
    g_autofree char *path = g_steal_pointer(&recording->path);
    release(recording);
    tree_remove(AT_FDCWD, path);
}

static bool is_live(const char *journal, bool here)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(journal, &text, NULL, NULL) || !*text)
        return true; /* it is being made */
    int fd = strstr(text, "\n" ST_JOURNAL_END " ") ? -1 : open(journal, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    bool recent = fstat(fd, &status) == 0 && time(NULL) - status.st_mtime < SILENT_FOR_DEAD_S;
    bool abandoned = here && flock(fd, LOCK_SH | LOCK_NB) == 0;
    close(fd);
    return recent && !abandoned;
}

struct census recording_census(const char *trace)
{
    struct census census = {0};
    g_auto(GStrv) names = tree_list(AT_FDCWD, trace);
    for (char **name = names; *name; name++) {
        g_autofree char *folder = g_build_filename(trace, *name, NULL);
        g_autofree char *journal = g_build_filename(folder, ST_JOURNAL_FILE, NULL);
        char *pid = strrchr(*name, '-');
        if (!pid || !g_file_test(folder, G_FILE_TEST_IS_DIR))
            continue;
        *pid = '\0';
        bool here = g_str_equal(*name, recording_host());
        bool live = is_live(journal, here);
        census.all++;
        census.live += live;
        census.here += here;
        census.live_here += here && live;
    }
    return census;
}
