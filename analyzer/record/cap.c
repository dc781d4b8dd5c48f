#include "record/cap.h"

#include "record/tree.h"

#define ARCHIVES "archives" /* where LTTng moves finished chunks */
#define CHUNKS 8
#define FASTEST_BYTES_PER_MS 20000 /* far above what a traced job writes */
#define SHORTEST_PAUSE_MS 200
#define LONGEST_PAUSE_MS 30000

/* LTTng names a finished chunk BEGIN-END-NUMBER. */
static unsigned long chunk_number(const char *name)
{
    const char *number = strrchr(name, '-');
    return number ? strtoul(number + 1, NULL, 10) : 0;
}

static int by_number(const void *left, const void *right)
{
    unsigned long a = chunk_number(*(char *const *)left);
    unsigned long b = chunk_number(*(char *const *)right);
    return (a > b) - (a < b);
}

/* Oldest first. A daemon that was replaced leaves its unfinished chunk, which is all that remains of its folder. */
static GPtrArray *finished_chunks(const struct keeper *keeper)
{
    GPtrArray *chunks = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < keeper->daemon.started; i++) {
        g_autofree char *archives = g_strdup_printf(DAEMON_OUTPUT_FORMAT "/" ARCHIVES, i);
        g_auto(GStrv) names = tree_list(keeper->recording.fd, archives);
        qsort(names, g_strv_length(names), sizeof *names, by_number);
        for (char **name = names; *name; name++)
            g_ptr_array_add(chunks, g_build_filename(archives, *name, NULL));
        if (i + 1 < keeper->daemon.started)
            g_ptr_array_add(chunks, g_strdup_printf(DAEMON_OUTPUT_FORMAT, i));
    }
    return chunks;
}

void cap_trim(struct keeper *keeper, uint64_t limit)
{
    int folder = keeper->recording.fd;
    uint64_t size = tree_size(folder, ".");
    g_autoptr(GPtrArray) chunks = finished_chunks(keeper);
    /* The last finished chunk stays too: the one after it may have only just begun. */
    for (guint i = 0; i + 1 < chunks->len && size > limit; i++) {
        uint64_t freed = tree_size(folder, chunks->pdata[i]);
        tree_remove(folder, chunks->pdata[i]);
        size -= MIN(size, freed);
        if (freed)
            recording_note(&keeper->recording, ST_JOURNAL_TRIMMED, "%s", "");
    }
}

static uint64_t open_chunk_size(const struct keeper *keeper)
{
    const char *output = keeper->daemon.session.output;
    g_auto(GStrv) names = tree_list(keeper->recording.fd, output);
    uint64_t size = 0;
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(output, *name, NULL);
        size += g_str_equal(*name, ARCHIVES) ? 0 : tree_size(keeper->recording.fd, path);
    }
    return size;
}

int cap_enforce(struct keeper *keeper)
{
    uint64_t chunk_limit = keeper->max_size / CHUNKS;
    uint64_t size = open_chunk_size(keeper);
    if (size >= chunk_limit && session_rotate(&keeper->daemon.session))
        keeper->home.board->generation++;
    cap_trim(keeper, keeper->max_size - chunk_limit + MIN(size, chunk_limit));
    uint64_t pause_ms = (chunk_limit - MIN(size, chunk_limit)) / FASTEST_BYTES_PER_MS;
    return (int)CLAMP(pause_ms, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);
}
