/* A process's memory: what it has allocated, what it has copied of its parent's, and the tensors that it shares. */
#include "tracer/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define FIRST_WALK (ST_SECOND / 2)
#define WALK_SHARE 2000        /* walking the page tables may cost one part in this many of the time, */
#define COPYING_WALK_SHARE 200 /* or in this many while each walk finds more copies */
#define MORE_COPIES_KB 4000
#define WALKS_PER_LIFE 4 /* an old worker changes slowly */
#define LONGEST_PAUSE (60 * ST_SECOND)
#define SCAN_SHARE 500        /* of the time, for reading the list of mappings, */
#define KEEPING_SCAN_SHARE 50 /* or this in the first scans, and while each finds more tensors than ever */
#define FIRST_SCANS 3
#define SCAN_CHANGE_KB 16000 /* of the address space, after which the list is worth reading again */

struct sizes {
    uint64_t mapped_kb, anonymous_kb;
};

static struct {
    uint64_t inherited_kb, copied_kb, next_walk;
    uint64_t mapped_kb, tensors_kb, most_tensors_kb, scans, next_scan;
} known;

static uint64_t in_kb(uint64_t pages)
{
    return pages * (uint64_t)sysconf(_SC_PAGESIZE) / 1024;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static struct sizes read_sizes(void)
{
    char text[128];
    char *rest = NULL;
    st_read_file("/proc/self/statm", text, sizeof text);
    uint64_t mapped = strtoull(text, &rest, 10);
    uint64_t resident = strtoull(rest, &rest, 10);
    return (struct sizes){in_kb(mapped), in_kb(less(resident, strtoull(rest, NULL, 10)))};
}

void st_memory_forget(bool forked)
{
    memset(&known, 0, sizeof known);
    known.inherited_kb = forked ? read_sizes().anonymous_kb : 0;
    known.next_walk = shim->started + FIRST_WALK;
}

/* The kernel gives no figure for private anonymous memory. Each of these two is at most that, and is exact unless
 * batches are being shared. */
static uint64_t walk_for_private(void)
{
    char text[2048];
    st_read_file("/proc/self/smaps_rollup", text, sizeof text);
    uint64_t unshared = less(st_number_after(text, "Anonymous:"), st_number_after(text, "Shared_Dirty:"));
    uint64_t dirty = less(st_number_after(text, "Private_Dirty:"), st_number_after(text, "Pss_Shmem:"));
    return strstr(text, "Pss_Shmem:") && dirty > unshared ? dirty : unshared;
}

/* A page that a forked worker copies by touching it is no new resident memory, so only a walk finds it. A page also
 * becomes private when the parent writes to it, and that costs the worker no fault. */
static void find_copies(uint64_t now, uint64_t allocated_kb)
{
    struct rusage usage = {0};
    uint64_t cpu = st_clock(CLOCK_THREAD_CPUTIME_ID);
    uint64_t copied_kb = less(walk_for_private(), allocated_kb);
    getrusage(RUSAGE_SELF, &usage);
    uint64_t faulted_kb = in_kb((uint64_t)usage.ru_minflt);
    copied_kb = copied_kb < faulted_kb ? copied_kb : faulted_kb;
    uint64_t share = copied_kb >= known.copied_kb + MORE_COPIES_KB ? COPYING_WALK_SHARE : WALK_SHARE;
    uint64_t by_cost = (st_clock(CLOCK_THREAD_CPUTIME_ID) - cpu) * share;
    uint64_t by_age = (now - shim->started) / WALKS_PER_LIFE;
    by_age = by_age < LONGEST_PAUSE ? by_age : LONGEST_PAUSE;
    known.next_walk = now + (by_cost > by_age ? by_cost : by_age);
    known.copied_kb = copied_kb;
}

/* A batch from a worker takes up memory whether or not the trainer has touched it. */
static void find_tensors(uint64_t now, uint64_t mapped_kb)
{
    char line[ST_MAX_TEXT];
    uint64_t cpu = st_clock(CLOCK_THREAD_CPUTIME_ID);
    FILE *maps = fopen("/proc/self/maps", "r");
    known.tensors_kb = 0;
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        uint64_t begin = strtoull(line, &rest, 16);
        if (*rest == '-' && strstr(rest, " " ST_TENSOR_FILES))
            known.tensors_kb += (strtoull(rest + 1, NULL, 16) - begin) / 1024;
    }
    if (maps)
        fclose(maps);
    known.mapped_kb = mapped_kb;
    bool may_be_keeping = ++known.scans < FIRST_SCANS || known.tensors_kb >= known.most_tensors_kb + SCAN_CHANGE_KB / 2;
    known.most_tensors_kb = known.tensors_kb > known.most_tensors_kb ? known.tensors_kb : known.most_tensors_kb;
    known.next_scan =
        now + (st_clock(CLOCK_THREAD_CPUTIME_ID) - cpu) * (may_be_keeping ? KEEPING_SCAN_SHARE : SCAN_SHARE);
}

void st_measure_memory(struct st_counters *event, uint64_t now)
{
    struct sizes sizes = read_sizes();
    bool may_take_time = !shim->parked; /* else the host is waiting */
    if (shim->is_worker) {
        uint64_t allocated_kb = less(sizes.anonymous_kb, known.inherited_kb);
        if (known.inherited_kb && now >= known.next_walk && may_take_time)
            find_copies(now, allocated_kb);
        event->private_kb = allocated_kb + known.copied_kb;
        event->copied_kb = known.copied_kb;
        return;
    }
    bool changed = less(sizes.mapped_kb, known.mapped_kb) + less(known.mapped_kb, sizes.mapped_kb) >= SCAN_CHANGE_KB;
    if (shim->first_span && changed && now >= known.next_scan && may_take_time)
        find_tensors(now, sizes.mapped_kb);
    event->private_kb = sizes.anonymous_kb;
    event->tensors_kb = known.tensors_kb;
}
