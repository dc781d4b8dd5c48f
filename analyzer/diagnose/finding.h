/* A finding: one cause, with the figures that show it. Its texts are names from the trace. */
#ifndef DIAGNOSE_FINDING_H
#define DIAGNOSE_FINDING_H

#include "diagnose/causes.h"

#include <stalltrace/events.h>
#include <stdbool.h>

#define MAX_WHERE 5
#define MAX_PEERS 3
#define NO_LOADER (-1)

struct place {
    const char *function, *file;
    uint32_t line;
    double share; /* of the profile, in this frame or in the one that it called */
    bool caller;  /* of the place before it */
};

/* The frames that best explain a profile: the hottest functions, each followed by the user's own that called it. */
struct where {
    int count;
    struct place places[MAX_WHERE];
};

struct wait_evidence {
    uint64_t waits; /* that the cause had a share in */
    double per_batch_s, per_epoch_s;
    double longest_fetch_s;
    bool by_pinning; /* of a hand-over */
    double pinning_per_batch_s;
    enum trap trap;
    double trap_share; /* of the stacks */
};

enum last_act { LAST_ACT_UNKNOWN, LAST_ACT_STARTING, LAST_ACT_IN_BATCH, LAST_ACT_AFTER_BATCH, LAST_ACT_ENDING };

struct death_evidence {
    int32_t worker, pid, signal, status;
    enum last_act last_act;
    int32_t batch;
    uint64_t private_kb; /* 0 if it was never measured */
};

struct exhaustion_evidence {
    int32_t pid;
    bool in_trainer, by_shared_tensors;
    uint64_t limit, used;
};

struct hang_evidence {
    bool timed_out;
    double from_s;       /* into the trace */
    enum st_phase phase; /* of the trainer */
    int32_t batch;
    int32_t worker, tid; /* tid is 0 where the trainer waits for no worker */
    enum st_state state; /* of whoever is stuck */
    bool without_task, forked;
};

struct growth_evidence {
    int32_t worker;
    double grown_bytes, bytes, over_s;
};

struct straggler_evidence {
    int trainer; /* in the diagnosis */
    int loader;  /* that holds the late rank up, with its largest cause */
    enum cause cause;
    int victims;
    double victim_wait_s; /* mean */
    bool dispatches;
};

/* Why the job as a whole has no verdict. */
enum gap { GAP_MISSING_TRACE, GAP_ONLY_POOLS, GAP_NO_LOADER, GAP_LOOP_ALONE, GAP_NO_BATCH };

struct gap_evidence {
    enum gap gap;
    double missing_share;
    int job_status;
};

struct finding {
    enum cause cause;
    int loader; /* its id, or NO_LOADER */
    double seconds;
    struct where where;
    const char
        *subject; /* the path, peer or lock that was waited for, what holds a resource, or a likely loader; or NULL */
    const char *peers[MAX_PEERS]; /* that a loader without workers reads from; the rest are NULL */
    union {
        struct wait_evidence wait;
        struct death_evidence death;
        struct exhaustion_evidence exhaustion;
        struct hang_evidence hang;
        struct growth_evidence growth;
        struct straggler_evidence straggler;
        struct gap_evidence gap; /* of `unknown` with NO_LOADER */
    };
};

#endif
