#include "preload/core/footprint.h"
#include "preload/core/host.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>

#define STACK_BYTES (1U << 20)
#define ARENA_WORDS 256 /* most of an arena is its 127 bins, of two words each */
#define FEWEST_EMPTY_BINS 16

static size_t thread_local_bytes; /* which glibc takes out of each stack */

/* glibc has no call that chooses one thread's arena, and M_ARENA_MAX would bind the job's threads too. It keeps the
 * choice in a thread-local pointer, which lies at the same distance from errno in every thread. */
static uintptr_t arena;
static ptrdiff_t arena_from_errno;

/* An empty bin is a list whose two links point to two words before themselves. Nothing else in libc looks like that, so
 * with another allocator, or a glibc that has changed, no pointer is found and none is written. */
static bool is_arena(uintptr_t address)
{
    uintptr_t words[ARENA_WORDS];
    size_t count = st_peek(st_shim.pid, words, address, sizeof words) / sizeof words[0];
    int empty_bins = 0;
    for (size_t i = 2; i + 1 < count; i++)
        empty_bins += words[i] == address + (i - 2) * sizeof words[0] && words[i + 1] == words[i];
    return empty_bins >= FEWEST_EMPTY_BINS;
}

static void find_arena(const uintptr_t *variables, size_t size)
{
    for (const uintptr_t *each = variables; !arena && each < variables + size / sizeof *each; each++)
        if (*each && is_arena(*each)) {
            arena = *each;
            arena_from_errno = (const char *)each - (const char *)&errno;
        }
}

static int inspect_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
        if (part->p_type != PT_TLS)
            continue;
        thread_local_bytes += part->p_memsz;
        if ((uintptr_t)&errno - (uintptr_t)library->dlpi_tls_data < part->p_memsz)
            find_arena(library->dlpi_tls_data, part->p_memsz);
    }
    return 0;
}

void st_footprint_prepare(void)
{
    void *volatile first = malloc(1); /* gives this thread its arena */
    free(first);
    dl_iterate_phdr(inspect_library, NULL);
}

void st_footprint_options(pthread_attr_t *options)
{
    pthread_attr_init(options);
    pthread_attr_setdetachstate(options, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(options, STACK_BYTES + thread_local_bytes);
}

static void set_own_arena(uintptr_t value)
{
    if (arena)
        *(uintptr_t *)((uintptr_t)&errno + (uintptr_t)arena_from_errno) = value;
}

void st_arena_borrow(void)
{
    set_own_arena(arena);
}

/* glibc counts an arena's threads as they end, and has not counted this one in. */
void st_arena_return(void)
{
    set_own_arena(0);
}
