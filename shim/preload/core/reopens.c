/* Paths that the fetches of one epoch open again and again. */
#include "preload/core/call.h"

#define SETS 64        /* of paths, by their hash. A set that overflows, or threads that race, only lose counts */
#define SET_SIZE 4     /* so that the files opened once do not push out one that every sample opens */
#define USUAL_OPENS 3  /* a library may look at a file, check it and then read it */
#define FIRST_REPORT 8 /* and then at each fourfold */

struct opened_path {
    uint64_t key;
    uint64_t last_open; /* the value of `opens` then */
    uint32_t count;
};

static struct opened_path paths[SETS][SET_SIZE];
static uint64_t opens;

static struct st_allowance reports = {.interval = ST_SECOND, .burst = 4};

static bool is_worth_reporting(uint32_t count)
{
    return count >= FIRST_REPORT && (count & (count - 1)) == 0 && __builtin_ctz(count / FIRST_REPORT) % 2 == 0;
}

/* A new path takes the place of the one in its set that was opened longest ago. */
static struct opened_path *find_or_add(uint64_t key)
{
    struct opened_path *set = paths[(key >> 32) % SETS];
    struct opened_path *oldest = set;
    for (struct opened_path *each = set; each < set + SET_SIZE; each++) {
        if (each->key == key)
            return each;
        if (each->last_open < oldest->last_open)
            oldest = each;
    }
    *oldest = (struct opened_path){.key = key};
    return oldest;
}

void st_count_open(const char *path)
{
    const struct st_span *span = &st_self->span;
    if (!span->exact || (span->phase != ST_PHASE_FETCH && span->phase != ST_PHASE_NEXT))
        return;
    uint64_t key = st_mix_text(st_mix(st_mix((uint64_t)st_shim.pid, span->loader), span->epoch), path);
    struct opened_path *opened = find_or_add(key);
    opened->last_open = ++opens;
    uint32_t count = ++opened->count;
    st_self->reopens += count > USUAL_OPENS;
    if (is_worth_reporting(count) && st_allow(&reports, st_now()))
        st_emit(ST_EVENT_reopened, &(struct st_reopened){.path = path, .count = count});
}
