/* How much of the disk a recording may keep. Quotas are invisible from here, so the default is modest. */
#ifndef RECORD_ALLOWANCE_H
#define RECORD_ALLOWANCE_H

#include <stdbool.h>
#include <stdint.h>

struct allowance_facts {
    uint64_t max_size;      /* that the user gave, or 0 for a share of the folder's cap */
    uint64_t least;         /* with which a recording can go on */
    uint64_t room_at_start; /* what was free, with what the folder's ended attempts held */
    uint64_t free;
    uint64_t own, ended; /* what this recording holds, and what those attempts do */
    unsigned sharers;    /* recordings beside those attempts', this one included */
};

struct allowance {
    uint64_t most;  /* for this recording, however much is free */
    uint64_t now;   /* less than that while free space is low */
    uint64_t ended; /* for the ended attempts together */
};

struct allowance allowance_for(const struct allowance_facts *facts);

#endif
