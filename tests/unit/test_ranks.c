/* Ranks that wait for each other, or do not. Each is a recording of its own, on a clock of its own. */
#include "cases.h"
#include "report/format.h"

#include <math.h>
#include <string.h>

#define ALL_REDUCE "all_reduce@/site-packages/torch/distributed/distributed_c10d.py < train@job.py"
#define BACKWARD "_engine_run_backward@/site-packages/torch/autograd/graph.py < train@job.py"
#define OWN_BACKWARD "backward@job.py < apply@/site-packages/torch/autograd/function.py < " BACKWARD
#define ITEM "train@job.py:9"
#define STEP_MS 10
#define PAUSE_MS 1000
#define CLOCKS_APART_MS 7777
#define RANKS_ON_A_HOST 8
#define SUMMARY_LINES 22

/* Each rank fetches its own batch, takes a step, and after every `meets_after` batches waits for the others. */
struct group {
    const char *name;
    int ranks, batches, epochs;
    int meets_after; /* 0 for never */
    double (*wait_ms)(int rank, int batch);
    double (*step_ms)(int rank, int batch);  /* STEP_MS unless set */
    double (*fetch_ms)(int rank, int batch); /* if set, each rank has one worker, which takes that long for a batch */
    int (*first_seen)(int rank);             /* its trace begins at that batch */
    struct part meeting;                     /* where the ranks wait; ST_UNKNOWN leaves no sample */
    double head_start_ms;                    /* of rank 0, which it loses at the first meeting */
    bool barrier_in_pauses; /* a wait of PAUSE_MS for the others is in a collective, whatever `meeting` is */
    bool gpu, queued;       /* queued: the waits are for a core */

    enum cause verdict;
    struct figure figures[MOST_FIGURES];
    const char *says[3]; /* in the summary */
};

struct judged {
    struct diagnosis job;
    struct trainer first, last;
};
#define JOB(member, value) FIGURE_IN(struct judged, job.member, value)
#define FIRST(member, value) FIGURE_IN(struct judged, first.member, value)
#define LAST(member, value) FIGURE_IN(struct judged, last.member, value)

static double step_of(const struct group *group, int rank, int batch)
{
    return group->step_ms ? group->step_ms(rank, batch) : STEP_MS;
}

static double own_time(const struct group *group, int rank, int last)
{
    double ms = 0;
    for (int batch = last - last % MAX(group->meets_after, 1); batch <= last; batch++)
        ms += group->wait_ms(rank, batch) + step_of(group, rank, batch);
    return ms;
}

/* By the batch that ends a round: how long the latest rank takes for that round. */
static double *rounds_of(const struct group *group)
{
    double *ms = g_new0(double, group->batches);
    for (int batch = group->meets_after - 1; group->meets_after && batch < group->batches; batch += group->meets_after)
        for (int rank = 0; rank < group->ranks; rank++)
            ms[batch] = MAX(ms[batch], own_time(group, rank, batch));
    return ms;
}

static uint64_t spend(struct stream *stream, uint64_t now, struct part part)
{
    return part.ms > 0 ? stream_add_samples(stream, TRAINER, TRAINER, now, &(struct span){{part}}) : now;
}

static void add_rank(struct stream *stream, const struct group *group, int rank, const double *rounds_ms)
{
    uint64_t now = AT((uint64_t)rank * CLOCKS_APART_MS);
    ADD(stream, process, process, .pid = TRAINER, .tid = TRAINER, .time = now, .started = now, .program = "python",
        .python = "3.12", .host = intern_printf("node%d", rank / RANKS_ON_A_HOST), .rank = rank,
        .world_size = group->ranks);
    ADD(stream, loader, loader, .pid = TRAINER, .time = now, .dataset = "Data", .file = "job.py", .role = "",
        .framework = "", .start_method = "", .in_order = 1);
    if (group->gpu)
        ADD(stream, note, note, .pid = TRAINER, .time = now, .topic = "gpu", .text = "");
    for (uint32_t epoch = 0; epoch < (uint32_t)MAX(group->epochs, 1); epoch++) {
        for (int batch = group->first_seen ? group->first_seen(rank) : 0; batch < group->batches; batch++) {
            float ms = (float)group->wait_ms(rank, batch);
            struct part meeting = group->meeting;
            now += (uint64_t)(ms * MS);
            ADD(stream, work, work, .pid = TRAINER, .tid = TRAINER, .time = now, .duration_ns = (uint64_t)(ms * MS),
                .phase = ST_PHASE_NEXT, .outcome = ST_BATCH, .epoch = epoch, .index = batch,
                .sleep_ms = group->queued ? 0 : ms);
            if (group->queued) { /* the sample comes before its span */
                struct typed_event sample =
                    EVENT(sample, sample, .pid = TRAINER, .tid = TRAINER, .time = now, .state = ST_CPU,
                          .waits_in = ST_CPU, .phase = ST_PHASE_NEXT, .weight_ms = ms, .runqueue_ms = ms);
                g_array_insert_val(stream->events, stream->events->len - 1, sample);
            }
            now = spend(stream, now, (struct part)PART(ST_CPU, step_of(group, rank, batch), "step@job.py"));
            meeting.ms = rounds_ms[batch] > 0 ? rounds_ms[batch] - own_time(group, rank, batch) : 0;
            meeting.ms += !rank && !epoch && !batch ? group->head_start_ms : 0;
            if (group->barrier_in_pauses && meeting.ms >= PAUSE_MS)
                meeting = (struct part)PART(ST_LOCK, meeting.ms, ALL_REDUCE);
            now = spend(stream, now, meeting);
        }
        ADD(stream, work, work, .pid = TRAINER, .tid = TRAINER, .time = now, .phase = ST_PHASE_NEXT,
            .outcome = ST_EXHAUSTED, .epoch = epoch, .index = -1);
    }
}

static struct diagnosis *as_from_another_process(struct diagnosis *part)
{
    FILE *file = tmpfile();
    assert_true(diagnosis_write(part, file));
    diagnosis_free(part);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    part = diagnosis_read(file);
    fclose(file);
    return part;
}

static struct diagnosis *judge(const struct group *group)
{
    struct diagnosis *whole = diagnosis_new();
    g_autofree double *rounds_ms = rounds_of(group);
    for (int rank = 0; rank < group->ranks; rank++) {
        g_auto(stream_t) stream = stream_new();
        struct model *model = model_new((struct window){0});
        add_rank(&stream, group, rank, rounds_ms);
        EACH(struct typed_event, each, stream.events)
            model_add(model, each->type, &each->event);
        model_finish(model);
        struct diagnosis *part = diagnose(model, NULL);
        if (group->fetch_ms) {
            struct loader_diagnosis *loader = &g_array_index(part->loaders, struct loader_diagnosis, 0);
            loader->options.num_workers = 1;
            loader->load.mean_fetch_s = group->fetch_ms(rank, 0) / 1e3;
        }
        diagnosis_merge(whole, as_from_another_process(part));
        model_free(model);
    }
    diagnosis_judge(whole, NO_LOADER);
    return whole;
}

static void check_summary(const struct diagnosis *diagnosis, const struct group *group)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    struct writer writer = {.out = open_memstream(&text, &size), .only_loader = NO_LOADER};
    format_text.finish(&writer, diagnosis);
    fclose(writer.out);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    if (g_strv_length(lines) > SUMMARY_LINES + RANKS_ON_A_HOST * (group->ranks <= RANKS_ON_A_HOST))
        fail_msg("the summary is too long:\n%s", text);
    g_autoptr(GRegex) spaces = g_regex_new("\\s+", 0, 0, NULL);
    g_autofree char *unwrapped = g_regex_replace_literal(spaces, text, -1, 0, " ", 0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(group->says) && group->says[i]; i++)
        if (!strstr(unwrapped, group->says[i]))
            fail_msg("the summary lacks '%s':\n%s", group->says[i], text);
}

static void check_group(void **state)
{
    const struct group *group = *state;
    g_autoptr(diagnosis_t) diagnosis = judge(group);
    const struct trainer *trainers = (const void *)diagnosis->trainers->data;
    assert_string_equal(cause_name(diagnosis->verdict.cause), cause_name(group->verdict));
    assert_figures(&(struct judged){*diagnosis, trainers[0], trainers[group->ranks - 1]}, group->figures);
    check_summary(diagnosis, group);
}

/* clang-format off */
#define PATTERN(name, ms) static double name(int rank, int batch) { (void)rank, (void)batch; return (ms); }
PATTERN(second_late, rank == 1 ? 41 : 1)
PATTERN(second_barely_late, rank == 1 ? 2 : 1)
PATTERN(second_later, rank == 1 ? 40 : 21)
PATTERN(second_late_at_times, rank == 1 && batch % 4 == 0 ? 41 : 1)
PATTERN(second_late_once, rank == 1 && batch == 5000 ? 100001 : 1)
PATTERN(second_host_late, rank / RANKS_ON_A_HOST == 1 ? 41 + (rank % RANKS_ON_A_HOST == batch % RANKS_ON_A_HOST) : 1)
PATTERN(scattered_late, rank % 50 == 3 ? 41 : 1)
PATTERN(second_late_after_slow_start, batch == 0 ? 400 : rank == 1 ? 41 : 1)
PATTERN(all_slow, 40)
PATTERN(all_fetch_in_50, 50)
PATTERN(second_fetches_in_50, rank == 1 ? 50 : 8)
PATTERN(two_in_turn, rank == batch % 2 ? 41 : 1)
PATTERN(four_in_turn, rank == batch % 4 ? 41 : 1)
PATTERN(all_in_turn, rank == batch ? 41 : 1)
PATTERN(slow_and_in_turn, rank == batch % 2 ? 50 : 40)
PATTERN(rounds_in_turn, rank == batch / 4 % 2 && batch % 4 == 1 ? 81 : 1)
PATTERN(first_steps_slowly, rank == 0 ? 90 : STEP_MS)
PATTERN(first_steps_in_35, rank == 0 ? 35 : STEP_MS)
PATTERN(steps_jitter, STEP_MS + (rank * 7 + batch * 3) % 5)

PATTERN(first_saves_once, rank == 0 && batch == 10 ? 1050 : STEP_MS)
PATTERN(second_steps_slowly, rank == 1 ? 50 : STEP_MS)
PATTERN(first_slow_at_times, rank == 0 && batch % 5 == 4 ? 170 : STEP_MS)

static int a_few_batches_apart(int rank) { return 3 + 2 * rank; }

#define EACH_STEP .meets_after = 1
#define SPINNING .meeting = PART(ST_CPU, 0, ITEM)
#define IN_ALL_REDUCE .meeting = PART(ST_LOCK, 0, ALL_REDUCE)
#define STRAGGLER .verdict = CAUSE_rank_straggler

static const struct group groups[] = {
    {"seven ranks spin for one, in no collective", 8, 20, .wait_ms = second_late, EACH_STEP, SPINNING, STRAGGLER,
     .figures = {JOB(wait_s, 0.82), JOB(training_s, 1.02), JOB(verdict.seconds, 0.8), JOB(verdict.straggler.trainer, 1),
                 JOB(verdict.straggler.victims, 7), JOB(ranks.round_batches, 1), JOB(ranks.late, 1),
                 LAST(collective_s, 0), LAST(pace.late, false), LAST(pace.late_share, 0)},
     .says = {"820 ms of 1.0 s (80%). The other ranks wait for rank 1.",
              "rank 1 on node0 waited 820 ms for data, mostly no_workers; 7 other ranks waited 800 ms for it in their steps"}},
    {"the same in a collective, over epochs", 2, 10, 2, .wait_ms = second_late, EACH_STEP, IN_ALL_REDUCE, STRAGGLER,
     .figures = {JOB(wait_s, 0.82), FIRST(collective_s, 0.8), LAST(pace.late, true), LAST(pace.late_share, 1)},
     .says = {"1 other rank waited 800 ms for it in collectives"}},
    {"steps that differ a little hide nothing", 4, 20, .wait_ms = second_late, steps_jitter, EACH_STEP, STRAGGLER,
     .figures = {JOB(wait_s, 0.82), JOB(training_s, 1.06), JOB(verdict.seconds, 0.8)}},
    {"a rank that is late at times", 2, 40, .wait_ms = second_late_at_times, EACH_STEP, STRAGGLER,
     .figures = {JOB(wait_s, 0.44), JOB(training_s, 0.84), JOB(verdict.seconds, 0.4)}},
    {"traces that begin at different batches", 2, 25, .wait_ms = two_in_turn, EACH_STEP,
     .first_seen = a_few_batches_apart, STRAGGLER,
     .figures = {JOB(ranks.in_turn, true), JOB(ranks.round_batches, 1), JOB(wait_s, 0.042 + 20 * 0.041)}},
    {"a rank that begins long before the other", 2, 20, .wait_ms = second_late, EACH_STEP, .head_start_ms = 2000,
     STRAGGLER, .figures = {JOB(ranks.round_batches, 1), JOB(wait_s, 0.82), JOB(training_s, 3.02)}},
    {"a rank that is late in its step as well", 2, 20, .wait_ms = second_late, second_steps_slowly, EACH_STEP,
     IN_ALL_REDUCE, STRAGGLER, .figures = {JOB(wait_s, 0.82), JOB(training_s, 1.82), JOB(verdict.seconds, 0.8)}},
    {"the late rank once waits at a barrier for the other", 2, 20, .wait_ms = second_late, first_saves_once, EACH_STEP,
     SPINNING, .barrier_in_pauses = true, STRAGGLER,
     .figures = {LAST(collective_s, 1), JOB(ranks.slowest, NO_TRAINER), JOB(ranks.hidden, false)}},
    {"not: a rank that costs the others 1 ms in 12", 2, 20, .wait_ms = second_barely_late, EACH_STEP,
     .verdict = CAUSE_no_workers, .figures = {JOB(ranks.together, true), JOB(wait_s, 0.04), JOB(training_s, 0.24)}},
    {"not: the other waits over half as long", 2, 20, .wait_ms = second_later, EACH_STEP, .verdict = CAUSE_no_workers,
     .figures = {JOB(wait_s, 0.8), JOB(training_s, 1), LAST(pace.late, false)},
     .says = {"The job's wait is its latest rank's in each step."}},
    {"not: all are equally slow", 8, 20, .wait_ms = all_slow, EACH_STEP, .verdict = CAUSE_no_workers,
     .figures = {JOB(wait_s, 0.8), JOB(training_s, 1)}},
    {"not: the workers are equally slow, and were as slow to start", 2, 20, .wait_ms = second_late_after_slow_start,
     .fetch_ms = all_fetch_in_50, EACH_STEP, .verdict = CAUSE_no_workers, .figures = {LAST(pace.late, false)}},
    {"the same waits, where only one rank's worker is slow", 2, 20, .wait_ms = second_late_after_slow_start,
     .fetch_ms = second_fetches_in_50, EACH_STEP, STRAGGLER, .figures = {LAST(pace.late, true)}},

    {"not: independent jobs", 2, 20, .wait_ms = second_late, .verdict = CAUSE_no_workers,
     .figures = {JOB(ranks.together, false), JOB(wait_s, (0.02 + 0.82) / 2), JOB(training_s, (0.22 + 1.02) / 2)},
     .says = {"No rank was seen to hold up another, so the job's wait is their mean."}},
    {"not: independent jobs, of which the punctual one has the longer step", 2, 20, .wait_ms = second_late,
     first_steps_in_35, .verdict = CAUSE_no_workers, .figures = {JOB(ranks.together, false), JOB(wait_s, 0.42)}},
    {"not: independent jobs that are late in turn, and take equally long", 4, 20, .wait_ms = four_in_turn,
     .verdict = CAUSE_no_workers, .figures = {JOB(ranks.together, false), JOB(wait_s, 0.22), JOB(training_s, 0.42)}},

    {"four ranks in turn", 4, 20, .wait_ms = four_in_turn, EACH_STEP, SPINNING, STRAGGLER,
     .figures = {JOB(wait_s, 0.82), JOB(training_s, 1.02), JOB(verdict.seconds, 0.6), JOB(ranks.in_turn, true),
                 JOB(ranks.late, 0), FIRST(wait_s, 0.22), FIRST(pace.late_share, 0.25)},
     .says = {"The ranks are late in turn", "each of 4 ranks waited 220 ms for its own data, and 600 ms for whichever"}},
    {"two ranks in turn", 2, 20, .wait_ms = two_in_turn, EACH_STEP, STRAGGLER,
     .figures = {JOB(wait_s, 0.82), JOB(verdict.seconds, 0.4), JOB(ranks.in_turn, true)}},
    {"and a slow step of one hides two waits of the other", 2, 20, .wait_ms = two_in_turn, first_slow_at_times, EACH_STEP,
     IN_ALL_REDUCE, STRAGGLER, .figures = {JOB(ranks.slowest, 0), JOB(ranks.in_turn, true), JOB(wait_s, 0.82 - 2 * 0.04)}},
    {"not: slow ranks that are a little later in turn", 2, 20, .wait_ms = slow_and_in_turn, EACH_STEP,
     .verdict = CAUSE_no_workers, .figures = {JOB(wait_s, 1), JOB(training_s, 1.2), JOB(ranks.in_turn, false)}},
    {"not: ranks of one machine that take turns on its cores", 4, 20, .wait_ms = four_in_turn, EACH_STEP,
     .queued = true, .verdict = CAUSE_no_workers, .figures = {JOB(wait_s, 0.82), JOB(ranks.in_turn, false)}},
    {"a machine without free cores holds up another", 16, 16, .wait_ms = second_host_late, EACH_STEP, .queued = true,
     STRAGGLER, .figures = {JOB(ranks.late, 8)}},

    {"gradients accumulate over four batches", 2, 24, .wait_ms = second_late, .meets_after = 4, STRAGGLER,
     .figures = {JOB(ranks.round_batches, 4), JOB(wait_s, 0.984), JOB(training_s, 1.224), JOB(verdict.seconds, 0.96)}},
    {"and the ranks are late in alternate rounds", 2, 24, .wait_ms = rounds_in_turn, .meets_after = 4, STRAGGLER,
     .figures = {JOB(ranks.round_batches, 4), JOB(wait_s, 6 * 0.084), JOB(ranks.in_turn, true)}},
    {"not: each is late once in a round, and none is when they meet", 4, 24, .wait_ms = four_in_turn, .meets_after = 4,
     .verdict = CAUSE_no_workers, .figures = {JOB(wait_s, 6 * 0.044), JOB(training_s, 6 * 0.084)}},

    {"not: a rank's step is slow, and no loader", 4, 20, .wait_ms = second_barely_late, first_steps_slowly, EACH_STEP,
     IN_ALL_REDUCE, .verdict = CAUSE_not_loader,
     .figures = {JOB(ranks.slowest, 0), JOB(wait_s, 0.02), JOB(training_s, 1.82)},
     .says = {"those of rank 0 on node0 are the slowest", "in step (job.py:1)"}},
    {"not: a rank waits for data, and then for one whose step is slow", 2, 20, .wait_ms = second_late,
     first_steps_slowly, EACH_STEP, IN_ALL_REDUCE, .verdict = CAUSE_not_loader,
     .figures = {JOB(ranks.hidden, true), JOB(ranks.slowest, 0), JOB(wait_s, 0.02), LAST(wait_s, 0.82)},
     .says = {"Their waits do not count."}},
    {"not: the same in no collective, where the long waits lengthen no step", 2, 40, .wait_ms = second_late_at_times,
     first_steps_slowly, EACH_STEP, SPINNING, .verdict = CAUSE_not_loader,
     .figures = {JOB(ranks.hidden, true), JOB(wait_s, 0.04), JOB(training_s, 3.64), LAST(wait_s, 0.44)}},

    {"a backward pass that blocks on the CPU is a collective", 2, 20, .wait_ms = second_late, EACH_STEP,
     .meeting = PART(ST_LOCK, 0, BACKWARD), STRAGGLER, .figures = {FIRST(collective_s, 0.8)}},
    {"on a GPU it is none", 2, 20, .wait_ms = second_late, EACH_STEP, .meeting = PART(ST_LOCK, 0, BACKWARD),
     .gpu = true, STRAGGLER, .figures = {FIRST(collective_s, 0), JOB(ranks.in_collectives, false)}},
    {"nor is the user's own code under it", 2, 20, .wait_ms = second_late, EACH_STEP,
     .meeting = PART(ST_SLEEP, 0, OWN_BACKWARD), STRAGGLER, .figures = {FIRST(collective_s, 0)}},

    {"one machine of 32 is late", 256, 16, .wait_ms = second_host_late, EACH_STEP, SPINNING, STRAGGLER,
     .figures = {JOB(wait_s, 16 * 0.042), JOB(ranks.late, 8), JOB(verdict.straggler.victims, 248),
                 JOB(verdict.seconds, 16 * 0.041)},
     .says = {"The other ranks wait for ranks 8-15.", "all 8 are on node1; rank 8 waited 658 ms",
              "and 252 more that waited 16 ms to 658 ms"}},
    {"six scattered ranks of 256 are late", 256, 16, .wait_ms = scattered_late, EACH_STEP, STRAGGLER,
     .figures = {JOB(wait_s, 16 * 0.041)}, .says = {"The other ranks wait for ranks 3, 53, 103, 153, 203, 253.", "rank 3 on node0 waited"}},
    {"each of 256 ranks is late once", 256, 256, .wait_ms = all_in_turn, EACH_STEP, STRAGGLER,
     .figures = {JOB(wait_s, 256 * 0.041), LAST(wait_s, 0.296), JOB(verdict.seconds, 255 * 0.04)},
     .says = {"10.5 s of 13.1 s (80%). The ranks are late in turn", "and 252 more that waited 296 ms",
              "the training thread loads its own data (296 ms)"}},

    {"a long run is sampled", 4, 10000, 2, .wait_ms = four_in_turn, EACH_STEP, STRAGGLER,
     .figures = {JOB(ranks.sampled, true), JOB(wait_share, 41.0 / 51), JOB(ranks.in_turn, true)},
     .says = {"estimated from a sample of the steps"}},
    {"and its one long wait counts though the sample lacks it", 2, 20000, .wait_ms = second_late_once, EACH_STEP,
     STRAGGLER, .figures = {JOB(ranks.round_batches, 0), JOB(wait_s, 120), JOB(training_s, 320), JOB(verdict.seconds, 100)}},
};
/* clang-format on */

static void a_rank_keeps_no_more_steps_of_a_longer_run(void **unused)
{
    (void)unused;
    static const int batches[] = {5000, 30000};
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++) {
        g_autoptr(diagnosis_t) diagnosis =
            judge(&(struct group){.ranks = 1, .batches = batches[i], .wait_ms = all_slow});
        assert_int_equal(g_array_index(diagnosis->trainers, struct trainer, 0).pace.steps->len, 4096);
    }
}

#define RANDOM_RUNS 60
#define RANDOM_RANKS 6
#define RANDOM_BATCHES 48
static double drawn_ms[RANDOM_RANKS][RANDOM_BATCHES];
PATTERN(drawn, drawn_ms[rank][batch])

/* With steps of one length, whatever a job takes beyond them is its wait. */
static void random_waits_cost_what_a_perfect_loader_would_gain(void **unused)
{
    (void)unused;
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int run = 0; run < RANDOM_RUNS; run++) {
        for (int rank = 0; rank < RANDOM_RANKS; rank++)
            for (int batch = 0; batch < RANDOM_BATCHES; batch++)
                drawn_ms[rank][batch] = g_rand_int_range(dice, 0, 4) ? 1 : g_rand_int_range(dice, 1, 200);
        struct group group = {.ranks = g_rand_int_range(dice, 2, RANDOM_RANKS + 1),
                              .batches = RANDOM_BATCHES,
                              .wait_ms = drawn,
                              .meets_after = run % 5};
        g_autoptr(diagnosis_t) diagnosis = judge(&group);
        double gain_s = diagnosis->training_s - RANDOM_BATCHES * STEP_MS / 1e3;
        if (diagnosis->ranks.round_batches != group.meets_after || fabs(diagnosis->wait_s - gain_s) > 1e-4 ||
            diagnosis->ranks.together != (group.meets_after > 0))
            fail_msg("run %d: %.3f s in rounds of %d, not %.3f s in rounds of %d", run, diagnosis->wait_s,
                     diagnosis->ranks.round_batches, gain_s, group.meets_after);
    }
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(groups) + 2] = {
        cmocka_unit_test(a_rank_keeps_no_more_steps_of_a_longer_run),
        cmocka_unit_test(random_waits_cost_what_a_perfect_loader_would_gain),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        tests[2 + i] =
            (struct CMUnitTest){.name = groups[i].name, .test_func = check_group, .initial_state = (void *)&groups[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
