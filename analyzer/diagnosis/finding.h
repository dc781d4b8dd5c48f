/* A finding: one cause, with the figures that show it. Its texts are names from the trace. */
#ifndef DIAGNOSIS_FINDING_H
#define DIAGNOSIS_FINDING_H

#include "base/containers.h"
#include "diagnosis/causes.h"

#include <signal.h>
#include <stalltrace/events.h>
#include <stdbool.h>

#define MAX_WHERE 5
#define MAX_PEERS 3
#define MAX_HOT_LINES 3
#define MAX_PATH 4
#define MAX_FIGURES 8
#define NO_LOADER (-1)

struct place {
    const char *function, *file;
    uint32_t line;
    double share; /* of the profile, in this frame or in the one that it called */
    bool caller;  /* of the place before it */
    bool own;     /* in the user's code */
};

/* The frames that best explain a profile: the hottest functions, each followed by the user's own that called it. */
struct where {
    int count;
    struct place places[MAX_WHERE];
};

/* where.c. Each gives NULL where there is none. */
const struct place *where_own_place(const struct where *where);
const struct place *where_telling_place(const struct where *where); /* the user's own, or else the hottest */

/* Time summed by the innermost line of the user's own code. Where all the code is a library's, by its function. */
struct hot_line {
    struct place place;
    const char *call; /* the library's function that most of the time is in, or NULL */
    const char
        *path[MAX_PATH]; /* the functions from its caller to the innermost that holds most of it; the rest are NULL */
    const char *text;    /* or NULL */
};

struct hot_lines {
    int count;
    struct hot_line lines[MAX_HOT_LINES]; /* largest first */
};

struct failing_call {
    const char *function, *target; /* NULL if nothing keeps failing */
    int32_t error;                 /* an errno, or if negative one of getaddrinfo's */
    uint64_t count;
    double over_s;
};

struct wait_evidence {
    uint64_t waits;                                   /* that the cause had a share in */
    uint64_t epochs, slow_batches;                    /* the same; and the fetches that held up finished ones */
    double per_batch_s, per_epoch_s, most_in_epoch_s; /* per_epoch_s is over `epochs` */
    double longest_fetch_s;
    bool by_pinning; /* of a hand-over */
    double pinning_per_batch_s;
};

enum last_act { LAST_ACT_UNKNOWN, LAST_ACT_STARTING, LAST_ACT_IN_BATCH, LAST_ACT_AFTER_BATCH, LAST_ACT_ENDING };

struct death_evidence {
    int32_t worker, pid, signal, status;
    enum last_act last_act;
    int32_t batch;
    uint64_t private_kb; /* 0 if it was never measured */
    double at_s;         /* into the trace */

    /* Of a trainer. `worker` is the one whose exception ended it, or -1. */
    int32_t rank;
    uint64_t batches;
    uint64_t earlier_kb; /* when its first batches had come */
    bool from_loader;

    /* From the recorder, which is asked anew for each report. */
    bool knows_memory, memory_was_short;
    uint64_t oom_kills, left_kb;
};

/* Any other signal was sent by somebody. */
static inline bool signal_is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGILL || signal == SIGFPE;
}

struct exhaustion_evidence {
    int32_t pid;
    bool in_trainer, by_shared_tensors;
    uint64_t limit, used;
};

enum party { PARTY_TRAINER, PARTY_WORKER, PARTY_THREAD, PARTY_CHILD };

struct hang_evidence {
    double from_s; /* into the trace */
    bool timed_out;

    /* Who waits. */
    int32_t trainer, rank;
    enum st_phase phase; /* none if it is in its step */
    int32_t batch;
    uint64_t batches; /* that it has had */
    bool in_collective;
    bool for_ranks;                /* what it waits for may be another rank */
    uint32_t ranks, waiting_ranks; /* of the job; the others that stand still in their steps */

    /* Who is stuck. */
    enum party party;
    int32_t worker, pid, tid; /* tid is 0 for the trainer itself */
    uint32_t alike;           /* threads or children at the same place */
    enum st_state state;
    bool stopped, without_task, forked;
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
enum gap { GAP_MISSING_TRACE, GAP_ONLY_POOLS, GAP_NO_LOADER, GAP_LOOP_ALONE, GAP_NO_BATCH, GAP_BETWEEN_BATCHES };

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
    struct hot_lines hot;
    const char
        *subject; /* the path, peer or lock that was waited for, what holds a resource, or a likely loader; or NULL */
    struct place waiter;         /* of a hang: the training thread's line */
    struct failing_call failing; /* of a hang */
    struct wait_evidence wait;   /* each of these is of its own causes, and otherwise zero */
    struct death_evidence death;
    struct exhaustion_evidence exhaustion;
    struct hang_evidence hang;
    struct growth_evidence growth;
    struct straggler_evidence straggler;
    struct gap_evidence gap; /* of `unknown` with NO_LOADER */
};

/* What a rule found. A cause says where the time went, and a trap what the program does wrong. */
struct trap_finding {
    const char *name; /* of its rule */
    int loader;
    double seconds; /* that it cost; 0 where it costs memory */
    cause_set explains;
    double share;         /* of those causes' seconds; or, if it explains none, of the steps */
    double opening_share; /* of the time by which a worker's first fetch is longer than its others */
    struct where where;
    struct hot_lines hot;
    const char *paths[MAX_PEERS]; /* or peers; the rest are NULL */
    struct failing_call failing;
    struct amount figures[MAX_FIGURES]; /* its evidence; the rest have no name */
    const char *package_fix;            /* its name in the catalogue, or NULL */
};

/* rule.c */
double trap_figure(const struct trap_finding *trap, const char *name); /* 0 if it has none */
void trap_set_figure(struct trap_finding *trap, const char *name, double value);

#endif
