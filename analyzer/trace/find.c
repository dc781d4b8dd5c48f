/* Finds the recordings in a trace folder: those with a journal, or else whatever CTF traces it holds. */
#include "trace/trace.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stalltrace/journal.h>
#include <string.h>

#define MAX_NESTING 12

static void free_recording(void *pointer)
{
    struct recording *recording = pointer;
    g_free(recording->folder);
    g_ptr_array_unref(recording->chunks);
    g_ptr_array_unref(recording->gaps);
    g_clear_pointer(&recording->memory, g_array_unref);
    g_free(recording);
}

static struct recording *new_recording(const char *folder)
{
    struct recording *recording = g_new0(struct recording, 1);
    recording->folder = g_strdup(folder);
    recording->chunks = g_ptr_array_new_with_free_func(g_free);
    recording->gaps = g_ptr_array_new_with_free_func(g_free);
    recording->attempt = ST_FIRST_ATTEMPT;
    return recording;
}

/* `times` has the time of each gap so far. */
static void add_gap(struct recording *recording, GPtrArray *times, const char *time, const char *sentence)
{
    guint revised = 0;
    if (g_ptr_array_find_with_equal_func(times, time, g_str_equal, &revised)) {
        g_ptr_array_remove_index(times, revised);
        g_ptr_array_remove_index(recording->gaps, revised);
    }
    g_ptr_array_add(times, g_strdup(time));
    g_ptr_array_add(recording->gaps, g_utf8_make_valid(sentence, -1));
}

static void add_memory(struct recording *recording, const char *time, char *figures)
{
    struct memory_reading reading = {.time = g_ascii_strtoull(time, NULL, 10)};
    reading.oom_kills = g_ascii_strtoull(figures, &figures, 10);
    reading.left_kb = g_ascii_strtoull(figures, &figures, 10);
    reading.limit_kb = g_ascii_strtoull(figures, NULL, 10);
    if (!recording->memory)
        recording->memory = g_array_new(FALSE, FALSE, sizeof reading);
    if (reading.limit_kb)
        g_array_append_val(recording->memory, reading);
}

static void read_journal(struct recording *recording, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GPtrArray) gap_times = g_ptr_array_new_with_free_func(g_free);
    recording->has_journal = true;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        if (g_strv_length(words) < 2)
            continue;
        const char *rest = words[2] ? words[2] : "";
        if (g_str_equal(words[0], ST_JOURNAL_GAP))
            add_gap(recording, gap_times, words[1], rest);
        if (g_str_equal(words[0], ST_JOURNAL_MEMORY) && words[2])
            add_memory(recording, words[1], words[2]);
        if (g_str_equal(words[0], ST_JOURNAL_SIGNAL)) {
            recording->signal = (int)g_ascii_strtoll(rest, NULL, 10);
            recording->signalled_at = g_ascii_strtoull(words[1], NULL, 10);
        }
        guint64 attempt = 0;
        if (g_str_equal(words[0], ST_JOURNAL_ATTEMPT) &&
            g_ascii_string_to_unsigned(rest, 10, ST_FIRST_ATTEMPT, G_MAXINT, &attempt, NULL))
            recording->attempt = (unsigned)attempt;
        if (g_str_equal(words[0], ST_JOURNAL_EXIT)) {
            recording->exited = true;
            recording->status = (int)g_ascii_strtoll(rest, NULL, 10);
        }
        if (g_str_equal(words[0], ST_JOURNAL_START) || g_str_equal(words[0], ST_JOURNAL_READY))
            recording->began = g_ascii_strtoull(words[1], NULL, 10);
        recording->trimmed |= g_str_equal(words[0], ST_JOURNAL_TRIMMED);
        recording->ended |= g_str_equal(words[0], ST_JOURNAL_END);
    }
}

/* Natural order puts ctf-2 before ctf-10 and LTTng's dated chunks in sequence. Its archives precede the live chunk. */
static int by_age(const void *one, const void *other)
{
    const char *first = *(char *const *)one;
    const char *second = *(char *const *)other;
    int archived = g_str_equal(second, "archives") - g_str_equal(first, "archives");
    return archived ? archived : strverscmp(first, second);
}

static void search(const char *folder, int depth, struct recording *recording, GPtrArray *recordings)
{
    g_autofree char *journal = g_build_filename(folder, ST_JOURNAL_FILE, NULL);
    g_autofree char *metadata = g_build_filename(folder, "metadata", NULL);
    g_autofree char *text = NULL;
    if (g_file_test(journal, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(journal, &text, NULL, NULL)) {
        recording = new_recording(folder);
        read_journal(recording, text);
        g_ptr_array_add(recordings, recording);
    }
    bool is_chunk = g_file_test(metadata, G_FILE_TEST_IS_REGULAR);
    if (is_chunk)
        g_ptr_array_add(recording->chunks, g_strdup(folder));

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, by_age);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        GStatBuf status;
        if (g_stat(path, &status) != 0)
            continue;
        if (is_chunk)
            recording->bytes += (uint64_t)status.st_size;
        else if (S_ISDIR(status.st_mode) && depth < MAX_NESTING &&
                 (depth < 2 || !g_file_test(path, G_FILE_TEST_IS_SYMLINK)))
            search(path, depth + 1, recording, recordings);
    }
}

GPtrArray *trace_find(const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (!listing) {
        g_set_error(error, TRACE_ERROR, 0,
                    "cannot read the trace %s: %s. Give the folder that `stalltrace run -o DIR` wrote.", folder,
                    g_strerror(errno));
        return NULL;
    }
    g_autoptr(GPtrArray) recordings = g_ptr_array_new_with_free_func(free_recording);
    struct recording *loose = new_recording(folder);
    g_ptr_array_add(recordings, loose);
    search(folder, 0, loose, recordings);
    if (!loose->chunks->len)
        g_ptr_array_remove_index(recordings, 0);
    if (!recordings->len) {
        g_set_error(error, TRACE_ERROR, 0, "%s holds no trace. Record one with `stalltrace run -o DIR -- COMMAND`.",
                    folder);
        return NULL;
    }
    return g_steal_pointer(&recordings);
}
