#include "record/chunks.h"

#include "record/buffers.h"
#include "record/tree.h"

#include <unistd.h>

#define ARCHIVES "archives" /* where LTTng moves finished chunks */
#define METADATA_BYTES (64U << 10)
#define PAGES_PER_BUFFER 2 /* an empty packet, and its index */

uint64_t chunks_empty_size(void)
{
    return METADATA_BYTES + (uint64_t)buffers_plan().cpus * PAGES_PER_BUFFER * (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t chunks_open_size(int recording, const char *output)
{
    g_auto(GStrv) names = tree_list(recording, output);
    uint64_t size = 0;
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(output, *name, NULL);
        size += g_str_equal(*name, ARCHIVES) ? 0 : tree_size(recording, path);
    }
    return size;
}

/* An output is named ctf-NUMBER, and a finished chunk BEGIN-END-NUMBER. */
static unsigned long number_in(const char *name)
{
    const char *number = strrchr(name, '-');
    return number ? strtoul(number + 1, NULL, 10) : 0;
}

static int by_number(const void *left, const void *right)
{
    unsigned long a = number_in(*(char *const *)left);
    unsigned long b = number_in(*(char *const *)right);
    return (a > b) - (a < b);
}

static GStrv list_by_number(int parent, const char *folder)
{
    GStrv names = tree_list(parent, folder);
    qsort(names, g_strv_length(names), sizeof *names, by_number);
    return names;
}

/* Oldest first. A daemon that has ended leaves its last chunk unfinished, as all that remains of its folder. */
static GPtrArray *closed_chunks(int recording, const char *open_output)
{
    GPtrArray *chunks = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) outputs = list_by_number(recording, ".");
    for (char **output = outputs; *output; output++) {
        if (!g_str_has_prefix(*output, CHUNKS_OUTPUT_PREFIX))
            continue;
        g_autofree char *archives = g_build_filename(*output, ARCHIVES, NULL);
        g_auto(GStrv) names = list_by_number(recording, archives);
        for (char **name = names; *name; name++)
            g_ptr_array_add(chunks, g_build_filename(archives, *name, NULL));
        if (g_strcmp0(*output, open_output) != 0)
            g_ptr_array_add(chunks, g_strdup(*output));
    }
    return chunks;
}

uint64_t chunks_delete(int recording, const char *output, unsigned spared, uint64_t bytes)
{
    g_autoptr(GPtrArray) chunks = closed_chunks(recording, output);
    uint64_t freed = 0;
    for (guint i = 0; i + spared < chunks->len && freed < bytes; i++) {
        freed += tree_size(recording, chunks->pdata[i]);
        tree_remove(recording, chunks->pdata[i]);
    }
    return freed;
}
