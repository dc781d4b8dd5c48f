/* The verdicts on a job as a whole: a rank that is late, a loader that keeps up, and too little evidence. */
#include "cases.h"

/* clang-format off */
#define RANK(number) .rank = (number), .world_size = 2
#define ALL_REDUCE "all_reduce@/site-packages/torch/distributed/distributed_c10d.py < train@job.py"
#define POOL_TASK "task@job.py < worker@/usr/lib/python3.12/multiprocessing/pool.py"

/* A rank that waits 5 ms for data, and is blocked in each of its nine steps. */
#define BLOCKED_IN(stack, ms) \
    .options.num_workers = 1, .batches = 10, .fetch = SPAN(ST_CPU, 5), \
    .step.parts = {PART(ST_CPU, 10), PART(ST_NETWORK, ms, stack)}

static const struct rule_case cases[] = {
    {FIRES(rank_straggler, "the other rank waits in a collective"),
     .jobs = {{RANK(0), BLOCKED_IN(ALL_REDUCE, 30)},
              {RANK(1), TEN_BATCHES(1), .fetch = SPAN(ST_STORAGE, 40, "read@job.py")}},
     .verdict = CAUSE_rank_straggler, .waited_ms = {[CAUSE_worker_cpu] = 5, [CAUSE_storage] = 310},
     .figures = {FIGURE(finding.seconds, 0.305), FIGURE(finding.straggler.trainer, 1),
                 FIGURE(finding.straggler.loader, 1), FIGURE(finding.straggler.cause, CAUSE_storage),
                 FIGURE(finding.straggler.victims, 1), FIGURE(finding.straggler.dispatches, false),
                 FIGURE(job.wait_s, 0.31), FIGURE(job.wait_share, 0.775),
                 TEXT(finding.where.places[0].function, "read")}},
    {FIRES(rank_straggler, "rank 0 fetches for a rank without a loader"),
     .jobs = {{RANK(0), SLOW_LOADER, .options.dispatches = 1}, {RANK(1), .startup = SPAN(ST_NETWORK, 300, ALL_REDUCE)}},
     .verdict = CAUSE_rank_straggler, .waited_ms = {[CAUSE_worker_cpu] = 310},
     .figures = {FIGURE(finding.straggler.trainer, 0), FIGURE(finding.straggler.victim_wait_s, 0.3),
                 FIGURE(finding.straggler.dispatches, true)}},
    {FIRES(rank_straggler, "the other rank's steps are as much longer, in no collective"),
     .jobs = {{RANK(0), BLOCKED_IN("synchronize@job.py", 30)}, {RANK(1), SLOW_LOADER}},
     .verdict = CAUSE_rank_straggler, .waited_ms = {[CAUSE_worker_cpu] = 315},
     .figures = {FIGURE(job.wait_s, 0.31), FIGURE(job.training_s, 0.4), FIGURE(finding.seconds, 0.305),
                 FIGURE(job.ranks.in_collectives, false)}},
    {NEAR_MISS(rank_straggler, "the other rank runs ahead, so the job's figures are the ranks' mean"),
     .jobs = {{RANK(0), FAST_LOADER}, {RANK(1), SLOW_LOADER}},
     .verdict = CAUSE_worker_cpu, .waited_ms = {[CAUSE_worker_cpu] = 315},
     .figures = {FIGURE(job.wait_s, (0.005 + 0.31) / 2), FIGURE(job.training_s, (0.095 + 0.4) / 2)}},
    {NEAR_MISS(rank_straggler, "the other rank's worker is as slow, and only has a head start"),
     .jobs = {{RANK(0), .options.num_workers = 1, .batches = 10, .fetch = SPAN(ST_CPU, 40),
               .step.parts = {PART(ST_CPU, 10), PART(ST_NETWORK, 30, ALL_REDUCE)}},
              {RANK(1), SLOW_LOADER}},
     .verdict = CAUSE_worker_cpu, .waited_ms = {[CAUSE_worker_cpu] = 40 + 310},
     .figures = {FIGURE(job.ranks.together, true), FIGURE(job.wait_s, 0.31)}},
    {NEAR_MISS(rank_straggler, "9 * 16 ms in collectives are under half of the 305 ms that it is ahead"),
     .jobs = {{RANK(0), BLOCKED_IN(ALL_REDUCE, 16)}, {RANK(1), SLOW_LOADER}},
     .verdict = CAUSE_worker_cpu, .waited_ms = {[CAUSE_worker_cpu] = 315}},
    {NEAR_MISS(rank_straggler, "the other rank waits over half as long for its own data"),
     .jobs = {{RANK(0), BLOCKED_IN(ALL_REDUCE, 30), .odd = {{0, SPAN(ST_CPU, 160)}}}, {RANK(1), SLOW_LOADER}},
     .verdict = CAUSE_worker_cpu, .waited_ms = {[CAUSE_worker_cpu] = 160 + 310}},
    {NEAR_MISS(rank_straggler, "trainers that are no ranks, whose figures add up"),
     .jobs = {{BLOCKED_IN(ALL_REDUCE, 30)}, {SLOW_LOADER}},
     .verdict = CAUSE_worker_cpu, .waited_ms = {[CAUSE_worker_cpu] = 315},
     .figures = {FIGURE(job.wait_s, 0.315), FIGURE(job.training_s, 0.765)}},

    {FIRES(not_loader, "a wait of 9 ms in 99"), .jobs = {{FAST_LOADER, .odd = {{0, SPAN(ST_CPU, 9)}}}},
     .verdict = CAUSE_not_loader, .waited_ms = {[CAUSE_worker_cpu] = 9},
     .figures = {FIGURE(finding.seconds, 0.09), FIGURE(job.wait_share, 9.0 / 99),
                 FIGURE(loader.verdict, CAUSE_not_loader), TEXT(finding.where.places[0].function, "train")}},
    {NEAR_MISS(not_loader, "a wait of 11 ms in 101"), .jobs = {{FAST_LOADER, .odd = {{0, SPAN(ST_CPU, 11)}}}},
     .verdict = CAUSE_worker_cpu, .waited_ms = {[CAUSE_worker_cpu] = 11},
     .figures = {FIGURE(job.wait_share, 11.0 / 101), FIGURE(loader.verdict, CAUSE_worker_cpu)}},

    {FIRES(unknown, "most of the trace is missing"), .jobs = {{SLOW_LOADER}}, .unread_share = 0.51,
     .verdict = CAUSE_unknown, .waited_ms = {[CAUSE_worker_cpu] = 310},
     .figures = {FIGURE(finding.loader, NO_LOADER), FIGURE(finding.gap.gap, GAP_MISSING_TRACE),
                 FIGURE(finding.gap.missing_share, 0.51)}},
    {NEAR_MISS(unknown, "half a trace shows a stall"), .jobs = {{SLOW_LOADER}}, .unread_share = 0.5,
     .verdict = CAUSE_worker_cpu, .waited_ms = {[CAUSE_worker_cpu] = 310}},
    {FIRES(unknown, "too much is missing to clear the loader"), .jobs = {{FAST_LOADER}}, .unread_share = 0.11,
     .verdict = CAUSE_unknown, .waited_ms = {[CAUSE_worker_cpu] = 5},
     .figures = {FIGURE(finding.gap.gap, GAP_MISSING_TRACE), FIGURE(finding.gap.missing_share, 0.11)}},
    {NEAR_MISS(unknown, "a tenth is missing"), .jobs = {{FAST_LOADER}}, .unread_share = 0.1,
     .verdict = CAUSE_not_loader, .waited_ms = {[CAUSE_worker_cpu] = 5}},
    {FIRES(unknown, "there is only a pool"), .jobs = {{.startup = SPAN(ST_CPU, 100, POOL_TASK)}},
     .verdict = CAUSE_unknown, .figures = {FIGURE(finding.gap.gap, GAP_ONLY_POOLS), FIGURE(loaders, 0)}},
    {NEAR_MISS(unknown, "a pool beside a loader"), .jobs = {{FAST_LOADER}, {.startup = SPAN(ST_CPU, 100, POOL_TASK)}},
     .verdict = CAUSE_not_loader, .waited_ms = {[CAUSE_worker_cpu] = 5}},
    {FIRES(unknown, "there is no loader"), .jobs = {{.startup = SPAN(ST_CPU, 100, "task@job.py")}},
     .verdict = CAUSE_unknown, .figures = {FIGURE(finding.gap.gap, GAP_NO_LOADER), FIGURE(job.wall_s, 0.1)}},
    {NEAR_MISS(unknown, "a loader with one batch"), .jobs = {{.batches = 1, .fetch = SPAN(ST_CPU, 100)}},
     .verdict = CAUSE_no_workers, .waited_ms = {[CAUSE_no_workers] = 100}},
};
/* clang-format on */

int main(void)
{
    return run_cases(cases, G_N_ELEMENTS(cases), COVERS_JOBS);
}
