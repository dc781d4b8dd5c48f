#include "shared/map_state.h"
#include "tracer/emit.h"
#include "tracer/sample.h"

#include <link.h>
#include <lttng/ust-fork.h>
#include <lttng/ust-getcpu.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define MOST_DESCRIPTORS 4096

static bool has_listener;
static uint32_t known_daemon, buffers, events_per_buffer;

static void empty_entry(ElfW(Dyn) * entry, bool read_only)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    void *start = (void *)((uintptr_t)&entry->d_un & ~(page - 1));
    if (mprotect(start, page, PROT_READ | PROT_WRITE) != 0)
        return;
    entry->d_un.d_val = 0;
    if (read_only)
        mprotect(start, page, PROT_READ);
}

/* lttng-ust's destructors would run on the host's exiting thread, where they wait for locks, cancel threads that a
 * fork has left behind, and close our descriptor numbers in the host's table. The kernel cleans up just as well. */
static int drop_destructors(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *name = strrchr(library->dlpi_name, '/');
    if (!name || (!strstr(name, "lttng-ust") && !strstr(name, "stalltrace-tracer")))
        return 0;
    ElfW(Dyn) *entry = NULL;
    uintptr_t protected_start = 0;
    uintptr_t protected_end = 0;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_DYNAMIC)
            entry = (ElfW(Dyn) *)(library->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_GNU_RELRO) {
            protected_start = library->dlpi_addr + segment->p_vaddr;
            protected_end = protected_start + segment->p_memsz;
        }
    }
    protected_end &= ~((uintptr_t)sysconf(_SC_PAGESIZE) - 1);
    for (; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_FINI_ARRAYSZ)
            empty_entry(entry, (uintptr_t)entry >= protected_start && (uintptr_t)entry < protected_end);
    return 0;
}

/* Runs inside dlopen, so that the host cannot exit between the load and this. */
__attribute__((constructor)) static void on_load(void)
{
    dl_iterate_phdr(drop_destructors, NULL);
}

/* Makes lttng-ust drop what it inherited and register anew. It closes its old descriptor numbers, so none of ours may
 * be open. */
static void register_again(void)
{
    sigset_t mask;
    st_proc_close_all();
    lttng_ust_before_fork(&mask);
    lttng_ust_after_fork_child(&mask);
    has_listener = true;
}

/* Taking the buffers in turn lets a burst use them all, so that each can be small. It also saves disk: every buffer
 * that was written to is flushed as whole pages, however little it holds. */
static int next_buffer(void)
{
    struct st_shared_state *shared = shim->shared;
    uint64_t events = atomic_fetch_add_explicit(&shared->events, 1, memory_order_relaxed);
    return (int)(events / events_per_buffer % buffers);
}

/* Under a recorder, a forked child goes on writing to the buffers that it inherited, at no cost. */
void st_session_open(bool forked)
{
    has_listener = !forked;
    if (!forked && shim->shared) {
        known_daemon = shim->shared->daemon;
        buffers = shim->shared->buffers;
        events_per_buffer = shim->shared->events_per_buffer;
    }
    if (buffers && events_per_buffer)
        lttng_ust_getcpu_override(next_buffer);
    if (forked && shim->shared && st_recording())
        shim->registration = NULL;
    else if (forked)
        register_again();
}

/* The old shared state stays mapped: a thread of the host's may be reading it. */
static void follow_shared_state(void)
{
    char path[sizeof shim->shared->path + 1] = "";
    memcpy(path, shim->shared->path, sizeof shim->shared->path);
    struct st_shared_state *shared = st_map_shared_state(path);
    if (shared)
        shim->shared = shared;
}

void st_session_follow(void)
{
    if (shim->shared && shim->shared->replaced)
        follow_shared_state();
    if (shim->shared && shim->shared->daemon != known_daemon) {
        known_daemon = shim->shared->daemon;
        if (!has_listener) /* a listener reconnects by itself */
            register_again();
    }
    if (!shim->attached && (!shim->registration || sem_trywait(shim->registration) == 0)) {
        shim->attached = 1;
        st_futex_wake(&shim->attached);
    }
}

/* Wakes the listeners. The table is the tracer's own, so no socket of the host's is in it. */
void st_session_close(void)
{
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        shutdown(fd, SHUT_RDWR);
}
