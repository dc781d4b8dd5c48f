/* Finds the rank that the others wait for. Only lengths of time are compared: machines do not share a clock. */
#include "diagnose/summary.h"

#define MUCH_MORE 2 /* the straggler waits at least this many times as long as the rank that waits least */

static const json_t *largest_finding(const json_t *trainer, const json_t *loaders, bool *dispatches)
{
    const json_t *largest = NULL;
    EACH_JSON(number, json_object_get(trainer, "loaders")) {
        const json_t *loader = json_array_get(loaders, (size_t)json_integer_value(number));
        *dispatches |= json_is_true(json_object_get(loader, "dispatches"));
        EACH_JSON(finding, json_object_get(loader, "findings"))
            if (!largest || number_in(finding, "seconds") > number_in(largest, "seconds"))
                largest = finding;
    }
    return largest;
}

json_t *ranks_straggler(json_t *trainers, const json_t *loaders)
{
    const json_t *late = NULL;
    EACH_JSON(trainer, trainers)
        if (number_in(trainer, "rank") >= 0 && (!late || number_in(trainer, "wait_s") > number_in(late, "wait_s")))
            late = trainer;
    double wait = number_in(late, "wait_s");
    double held_up = 0;
    int victims = 0;
    EACH_JSON(trainer, trainers) {
        double excess = wait - number_in(trainer, "wait_s");
        double cost = MIN(number_in(trainer, "collective_s"), excess);
        if (number_in(trainer, "rank") >= 0 && number_in(trainer, "rank") != number_in(late, "rank") &&
            wait >= MUCH_MORE * number_in(trainer, "wait_s") && cost >= excess / 2 && cost > 0 &&
            cost >= STALL_SHARE * number_in(late, "wall_s")) {
            held_up += cost;
            victims++;
        }
    }
    bool dispatches = false;
    const json_t *cause = victims ? largest_finding(late, loaders, &dispatches) : NULL;
    if (!cause)
        return NULL;
    g_autofree char *title =
        g_strdup_printf("The other ranks wait for rank %.0f. %s", number_in(late, "rank"), text_in(cause, "title"));
    g_autofree char *evidence = g_strdup_printf(
        "rank %.0f on %s waited %s for data, mostly %s; %d other rank%s waited %s for it in collectives%s",
        number_in(late, "rank"), text_in(late, "host"), say_time(wait), text_in(cause, "cause"), victims,
        plural(victims), say_time(held_up / victims), dispatches ? "; accelerate has this rank fetch for all" : "");
    const char *advice = dispatches ? "Set dispatch_batches=False, with a `datasets` stream of more shards than ranks: "
                                      "each rank would read all of any other stream."
                                    : text_in(cause, "advice");
    json_t *finding = finding_new("rank_straggler", held_up / victims, title, evidence, advice,
                                  json_incref(json_object_get(cause, "where")));
    json_object_update_new(finding, json_pack("{sO ss sO sO}", "rank", json_object_get(late, "rank"), "rank_cause",
                                              text_in(cause, "cause"), "rank_wait_s", json_object_get(late, "wait_s"),
                                              "rank_wall_s", json_object_get(late, "wall_s")));
    return finding;
}
