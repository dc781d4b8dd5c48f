#include "history/summaries.h"
#include "base/problem.h"
#include "diagnosis/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file is the SHA-1 of its second line, and that line. */
#define SUFFIX ".summary"

static char *name_of(struct interval time)
{
    return g_strdup_printf("%" G_GUINT64_FORMAT "-%" G_GUINT64_FORMAT SUFFIX, time.begin, time.end);
}

static int by_beginning(const void *one, const void *other)
{
    const struct interval *first = one;
    const struct interval *second = other;
    return first->begin != second->begin ? ORDER(first->begin, second->begin) : ORDER(second->end, first->end);
}

GArray *summaries_list(const char *recording)
{
    GArray *times = intervals_new();
    g_autofree char *folder = g_build_filename(recording, SUMMARIES_FOLDER, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        char *rest = NULL;
        struct interval time = {g_ascii_strtoull(name, &rest, 10), 0};
        time.end = *rest == '-' ? g_ascii_strtoull(rest + 1, &rest, 10) : 0;
        if (time.begin < time.end && g_str_equal(rest, SUFFIX))
            g_array_append_val(times, time);
    }
    g_array_sort(times, by_beginning);
    return times;
}

/* The gains that another analyzer promised for changes of code are not this one's. */
static void withdraw_promises(struct diagnosis *diagnosis)
{
    EACH(struct loader_diagnosis, loader, diagnosis->loaders)
        EACH(struct fix, fix, loader->prediction.fixes) {
            if (fix->kind != FIX_OPTIONS)
                fix->low_s = fix->high_s = 0;
            fix->trap = fix->kind == FIX_TRAP ? fix->trap : NULL;
            fix->loop_s = (fix->low_s + fix->high_s) / 2;
        }
}

bool summary_is_current(const struct diagnosis *summary)
{
    return summary->analyzer == ST_ANALYZER_SUM;
}

struct diagnosis *summary_read(const char *recording, struct interval time)
{
    g_autofree char *name = name_of(time);
    g_autofree char *path = g_build_filename(recording, SUMMARIES_FOLDER, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    const char *body = strchr(text, '\n');
    g_autofree char *sum = body ? g_compute_checksum_for_string(G_CHECKSUM_SHA1, body + 1, -1) : NULL;
    struct diagnosis *diagnosis = sum && g_str_has_prefix(text, sum) ? diagnosis_from_text(body + 1) : NULL;
    if (diagnosis)
        diagnosis->end = time.end;
    if (diagnosis && !summary_is_current(diagnosis))
        withdraw_promises(diagnosis);
    return diagnosis;
}

static bool write_part(int folder, const struct part_of_run *part)
{
    g_autofree char *name = name_of(part->time);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", folder, name);
    part->diagnosis->analyzer = ST_ANALYZER_SUM;
    g_autofree char *body = diagnosis_to_text(part->diagnosis);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA1, body, -1);
    g_autofree char *text = g_strconcat(sum, "\n", body, NULL);
    g_autoptr(GError) error = NULL;
    return g_file_set_contents(path, text, -1, &error) || problem_set("cannot write a summary: %s", error->message);
}

static void remove_overlapping(const char *recording, int folder, struct interval whole)
{
    g_autoptr(GArray) times = summaries_list(recording);
    EACH(struct interval, time, times) {
        g_autofree char *name = name_of(*time);
        if (time->begin < whole.end && time->end > whole.begin && by_beginning(time, &whole))
            unlinkat(folder, name, 0);
    }
}

/* Under root, the daemon's user can write in a recording, so no link is followed. */
bool summaries_store(const char *recording, GArray *parts)
{
    g_autofree char *path = g_build_filename(recording, SUMMARIES_FOLDER, NULL);
    int folder = mkdir(path, 0700) == 0 || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW) : -1;
    bool stored = folder >= 0 || problem_set("cannot write to %s: %m", path);
    EACH(struct part_of_run, part, parts)
        if (stored && !part->is_stored && (stored = part->is_stored = write_part(folder, part)))
            remove_overlapping(recording, folder, part->time);
    if (folder >= 0)
        close(folder);
    return stored;
}
