#include "record/recorder_status.h"

#include "base/containers.h"
#include "record/recording.h"
#include "record/tree.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define NS_PER_S INT64_C(1000000000)
#define SILENT_FOR_DEAD_S 300 /* generous: file servers cache times, and clocks differ */

int64_t recorder_written_ns(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec : 0;
}

/* The text of the first line with this word, or NULL. */
static const char *noted(char **lines, const char *word)
{
    size_t length = strlen(word);
    for (; *lines; lines++) {
        const char *text =
            g_str_has_prefix(*lines, word) && (*lines)[length] == ' ' ? strchr(*lines + length + 1, ' ') : NULL;
        if (text)
            return text + 1;
    }
    return NULL;
}

/* For a journal that has no end. Locks are trusted only on their own machine. */
static bool is_kept(const char *journal, bool here)
{
    int fd = open(journal, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool recent = time(NULL) - recorder_written_ns(journal) / NS_PER_S < SILENT_FOR_DEAD_S;
    bool abandoned = here && flock(fd, LOCK_SH | LOCK_NB) == 0;
    close(fd);
    return recent && !abandoned;
}

/* One recorder, as its journal shows it. */
struct entry {
    char *journal;
    GStrv lines;
    unsigned long attempt;
    bool here;
};

static void entry_clear(struct entry *entry)
{
    g_free(entry->journal);
    g_strfreev(entry->lines);
}
typedef struct entry entry_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(entry_t, entry_clear)

static bool read_entry(struct entry *entry, const char *trace, const char *name)
{
    g_autofree char *text = NULL;
    const char *pid = strrchr(name, '-');
    entry->journal = g_build_filename(trace, name, ST_JOURNAL_FILE, NULL);
    if (!pid || !g_file_get_contents(entry->journal, &text, NULL, NULL) || !*text)
        return false;
    g_autofree char *host = g_strndup(name, (gsize)(pid - name));
    entry->lines = g_strsplit(text, "\n", -1);
    const char *number = noted(entry->lines, ST_JOURNAL_ATTEMPT);
    entry->attempt = number ? strtoul(number, NULL, 10) : ST_FIRST_ATTEMPT;
    entry->here = g_str_equal(host, recording_host());
    return true;
}

static bool is_live(const struct entry *entry)
{
    return !noted(entry->lines, ST_JOURNAL_END) && is_kept(entry->journal, entry->here);
}

struct recorder_status recorder_status_read(const char *trace, unsigned attempt, const char *member)
{
    struct recorder_status recorders = {0};
    g_auto(GStrv) names = tree_list(AT_FDCWD, trace);
    for (char **name = names; *name; name++) {
        g_auto(entry_t) entry = {0};
        if (!read_entry(&entry, trace, *name))
            continue;
        if (entry.attempt < attempt && g_strcmp0(noted(entry.lines, ST_JOURNAL_MEMBER), member) == 0)
            recorders.member_seen_ns = MAX(recorders.member_seen_ns, recorder_written_ns(entry.journal));
        if (entry.attempt != attempt)
            continue;
        bool live = is_live(&entry);
        recorders.all++;
        recorders.live += live;
        recorders.failed += !live && g_strcmp0(noted(entry.lines, ST_JOURNAL_EXIT), "0") != 0;
        recorders.here += entry.here;
        recorders.live_here += entry.here && live;
    }
    return recorders;
}

static int by_attempt(const void *one, const void *other)
{
    const struct ended_recording *first = one;
    const struct ended_recording *second = other;
    return first->attempt != second->attempt ? ORDER(first->attempt, second->attempt)
                                             : strcmp(first->name, second->name);
}

unsigned recorders_sharing(const char *trace, unsigned attempt, GArray *ended)
{
    unsigned sharers = 0;
    g_auto(GStrv) names = tree_list(AT_FDCWD, trace);
    for (char **name = names; *name; name++) {
        g_auto(entry_t) entry = {0};
        if (!read_entry(&entry, trace, *name) || !noted(entry.lines, ST_JOURNAL_SHARES))
            continue;
        if (entry.attempt == attempt || is_live(&entry))
            sharers++;
        else
            g_array_append_val(ended, ((struct ended_recording){g_intern_string(*name), entry.attempt}));
    }
    g_array_sort(ended, by_attempt);
    return sharers;
}
