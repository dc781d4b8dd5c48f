/* Finds the rank that the others wait for. Only lengths of time are compared: machines do not share a clock. */
#include "diagnose/rules.h"

static const struct finding *largest_finding(const struct diagnosis *diagnosis, const struct trainer *trainer,
                                             bool *dispatches)
{
    const struct finding *largest = NULL;
    EACH(int, id, trainer->loaders) {
        const struct loader_diagnosis *loader = diagnosis_loader(diagnosis, *id);
        *dispatches |= loader->options.dispatches;
        EACH(struct finding, finding, loader->findings)
            if (!largest || finding->seconds > largest->seconds)
                largest = finding;
    }
    return largest;
}

/* The seconds that a rank spent in collectives for the late one, if that is most of what it was ahead by; else 0. */
static double held_up_for(const struct trainer *trainer, const struct trainer *late)
{
    double ahead = late->wait_s - trainer->wait_s;
    double cost = MIN(trainer->collective_s, ahead);
    bool is_peer = trainer->rank >= 0 && trainer->rank != late->rank;
    bool held_up = late->wait_s >= MUCH_MORE * trainer->wait_s && cost >= ahead / 2;
    return is_peer && held_up && cost >= STALL_SHARE * late->wall_s ? cost : 0;
}

bool ranks_find_straggler(const struct diagnosis *diagnosis, struct finding *into)
{
    const struct trainer *late = NULL;
    EACH(struct trainer, trainer, diagnosis->trainers)
        if (trainer->rank >= 0 && (!late || trainer->wait_s > late->wait_s))
            late = trainer;
    if (!late)
        return false;
    struct straggler_evidence evidence = {.trainer = (int)(late - (struct trainer *)(void *)diagnosis->trainers->data)};
    double held_up = 0;
    EACH(struct trainer, trainer, diagnosis->trainers) {
        held_up += held_up_for(trainer, late);
        evidence.victims += held_up_for(trainer, late) > 0;
    }
    const struct finding *cause = evidence.victims ? largest_finding(diagnosis, late, &evidence.dispatches) : NULL;
    if (!cause)
        return false;
    evidence.loader = cause->loader;
    evidence.cause = cause->cause;
    evidence.victim_wait_s = held_up / evidence.victims;
    *into = (struct finding){.cause = CAUSE_rank_straggler,
                             .loader = NO_LOADER,
                             .seconds = rounded(evidence.victim_wait_s),
                             .where = cause->where,
                             .straggler = evidence};
    return true;
}
