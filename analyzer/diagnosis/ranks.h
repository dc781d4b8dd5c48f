/* How the ranks of a job keep pace with each other. Machines share no clock, so all of it is lengths of time. */
#ifndef DIAGNOSIS_RANKS_H
#define DIAGNOSIS_RANKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define UNKNOWN_LENGTH (-1.0F)

/* From a rank's asking for one batch of its main loader to its asking for the next. */
struct rank_step {
    uint32_t epoch, number;
    float wait_s;   /* for any of its loaders */
    float length_s; /* with the wait; or UNKNOWN_LENGTH */
};

/* Of a trainer that is a rank. */
struct rank_pace {
    GArray *steps;    /* in order. Of a long run only a sample, which is the same on every rank. */
    uint64_t batches; /* of its main loader */
    bool sampled;
    double queued_s; /* of its wait: it was fetching for itself, and had no core */

    /* Set when the job is judged. */
    bool late;         /* the straggler, or one of them */
    double late_share; /* of the time that ranks lost to a later one */
};

/* The ranks as one job. */
struct ranks {
    int count;
    bool together; /* they wait for each other, so the figures below are the job's */
    double wait_s, wall_s;
    bool sampled;      /* the wait is estimated from some of the steps */
    int round_batches; /* after which the ranks meet; 0 if only their totals were compared */
    bool hidden;       /* the longest waits cost nothing, as another rank's steps are slower */
    int slowest;       /* the trainer whose steps the others wait for; or NO_TRAINER */

    /* Of a straggler. */
    int late; /* how many ranks are; 0 if all are, in turn */
    bool in_turn, in_collectives;
    double usual_wait_s; /* the mean of the ranks that are not late, or of all if they are in turn */
};

#define NO_TRAINER (-1)

/* What the steps that all ranks took show. A round is the steps from one meeting of the ranks to the next. */
struct lockstep {
    int round_batches; /* 0 if the ranks do not wait for each other */
    bool sampled, hidden;
    double wait_s;
};

/* rank_steps.c */
struct model;
struct rank_pace rank_pace_of(const struct model *model, const GArray *loader_ids);
void rank_pace_extend(struct rank_pace *pace, const struct rank_pace *later);
int rank_step_order(const void *one, const void *other);

/* lockstep.c. `trainers` are two or more with steps, the one that waited most first. This drops the steps that any of
 * them lacks, and sets each one's late_share. */
struct lockstep lockstep_of(const GPtrArray *trainers);

/* ranks.c: the first sets diagnosis->ranks, and the second needs that. */
struct diagnosis;
struct finding;
void ranks_judge(struct diagnosis *diagnosis);
bool ranks_find_straggler(struct diagnosis *diagnosis, struct finding *into);

#endif
