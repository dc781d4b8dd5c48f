/* Paths that the fetches of one epoch open again and again. */
#include "preload/core/call.h"

#define PATHS 256      /* by their hash. Paths that collide, or threads that race, only lose counts */
#define USUAL_OPENS 3  /* a library may look at a file, check it and then read it */
#define FIRST_REPORT 8 /* and then at each fourfold */

static struct {
    uint64_t key;
    uint32_t count;
} paths[PATHS];

static struct st_allowance reports = {.interval = ST_SECOND, .burst = 4};

static bool is_worth_reporting(uint32_t count)
{
    return count >= FIRST_REPORT && (count & (count - 1)) == 0 && __builtin_ctz(count / FIRST_REPORT) % 2 == 0;
}

void st_count_open(const char *path)
{
    const struct st_span *span = &st_self->span;
    if (!span->exact || (span->phase != ST_PHASE_FETCH && span->phase != ST_PHASE_NEXT))
        return;
    uint64_t key = st_mix_text(st_mix(st_mix((uint64_t)st_shim.pid, span->loader), span->epoch), path);
    size_t slot = (key >> 32) % PATHS;
    uint32_t count = paths[slot].key == key ? paths[slot].count + 1 : 1;
    paths[slot].key = key;
    paths[slot].count = count;
    st_self->reopens += count > USUAL_OPENS;
    if (is_worth_reporting(count) && st_allow(&reports, st_now()))
        st_emit(ST_EVENT_reopened, &(struct st_reopened){.path = path, .count = count});
}
