#include "record/census.h"

#include "record/recording.h"
#include "record/tree.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define NS_PER_S INT64_C(1000000000)
#define SILENT_FOR_DEAD_S 300 /* generous: file servers cache times, and clocks differ */

int64_t census_written_ns(const char *path)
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
    bool recent = time(NULL) - census_written_ns(journal) / NS_PER_S < SILENT_FOR_DEAD_S;
    bool abandoned = here && flock(fd, LOCK_SH | LOCK_NB) == 0;
    close(fd);
    return recent && !abandoned;
}

struct census census_take(const char *trace, unsigned attempt, const char *member)
{
    struct census census = {0};
    g_auto(GStrv) names = tree_list(AT_FDCWD, trace);
    for (char **name = names; *name; name++) {
        g_autofree char *journal = g_build_filename(trace, *name, ST_JOURNAL_FILE, NULL);
        g_autofree char *text = NULL;
        char *pid = strrchr(*name, '-');
        if (!pid || !g_file_get_contents(journal, &text, NULL, NULL) || !*text)
            continue;
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        const char *number = noted(lines, ST_JOURNAL_ATTEMPT);
        unsigned long its_attempt = number ? strtoul(number, NULL, 10) : ST_FIRST_ATTEMPT;
        if (its_attempt < attempt && g_strcmp0(noted(lines, ST_JOURNAL_MEMBER), member) == 0)
            census.member_seen_ns = MAX(census.member_seen_ns, census_written_ns(journal));
        if (its_attempt != attempt)
            continue;
        *pid = '\0';
        bool here = g_str_equal(*name, recording_host());
        bool live = !noted(lines, ST_JOURNAL_END) && is_kept(journal, here);
        census.all++;
        census.live += live;
        census.failed += !live && g_strcmp0(noted(lines, ST_JOURNAL_EXIT), "0") != 0;
        census.here += here;
        census.live_here += here && live;
    }
    return census;
}
