#include "record/allowance.h"

#include <glib.h>

#define FOLDER_CAP 1000000000
#define PART_OF_ROOM 10         /* one in this many, by default */
#define PART_OF_ROOM_IF_ASKED 2 /* under --max-size: never more than is left for the job */
#define PART_FOR_ENDED 2        /* of the folder's cap */

static uint64_t share_of(uint64_t cap, const struct allowance_facts *facts)
{
    return (cap - MIN(facts->ended, cap / PART_FOR_ENDED)) / MAX(facts->sharers, 1);
}

/* The last events say how a job ended, also one that filled the disk. So the least is not given back. */
static uint64_t lowered(uint64_t most, uint64_t wanted, const struct allowance_facts *facts)
{
    return MIN(most, MAX(wanted, facts->least));
}

struct allowance allowance_for(const struct allowance_facts *facts)
{
    if (facts->max_size) {
        uint64_t most = MIN(MAX(facts->max_size, facts->least), facts->room_at_start / PART_OF_ROOM_IF_ASKED);
        uint64_t wanted = facts->free / PART_OF_ROOM_IF_ASKED + facts->own / PART_OF_ROOM_IF_ASKED;
        return (struct allowance){most, lowered(most, wanted, facts), UINT64_MAX};
    }
    uint64_t held = facts->ended + facts->own * facts->sharers;
    uint64_t cap = MIN(FOLDER_CAP, facts->room_at_start / PART_OF_ROOM);
    uint64_t cap_now = MIN(cap, facts->free / PART_OF_ROOM + held / PART_OF_ROOM);
    uint64_t most = share_of(cap, facts);
    return (struct allowance){most, lowered(most, share_of(cap_now, facts), facts), cap_now / PART_FOR_ENDED};
}
