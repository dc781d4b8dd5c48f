/* Tables of cases. Each row is a job, and the figures that its diagnosis must have, worked out by hand. */
#ifndef TESTS_UNIT_CASES_H
#define TESTS_UNIT_CASES_H

#include "diagnosis/rule.h"
#include "stream.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define MOST_EVENTS 6
#define MOST_FIGURES 12

/* Ten batches from one worker. It is the slower side, so the loop takes 10 * 40 ms and waits 40 + 9 * 30 = 310 ms. */
#define TEN_BATCHES(workers) .options.num_workers = (workers), .batches = 10, .step = SPAN(ST_CPU, 10, "train@job.py")
#define SLOW_LOADER TEN_BATCHES(1), .fetch = SPAN(ST_CPU, 40, "load@job.py")
/* The same with a worker that keeps up: the loop takes 5 + 9 * 10 ms, and waits only 5 ms for the first batch. */
#define FAST_LOADER TEN_BATCHES(1), .fetch = SPAN(ST_CPU, 5, "load@job.py")

#define PIN "pin_memory@/site-packages/torch/utils/data/_utils/pin_memory.py"

/* clang-format off */
/* Batches of 8 samples and 1 MB, whose fetches spend 40 ms in that stack. */
#define FETCHES(stack) TEN_BATCHES(1), .options.batch_size = 8, .batch.bytes = 1000000, .fetch = SPAN(ST_CPU, 40, stack)
#define FAILED(ms, times) \
    EVENT(failure, failure, .pid = WORKER(0), .tid = WORKER(0), .time = AT(ms), .function = "open", .target = "a.png", \
          .error = ENOENT, .count = (times), .phase = ST_PHASE_FETCH)
#define TENSORS(ms, count, mb) \
    EVENT(counters, counters, .pid = TRAINER, .time = AT(ms), .private_kb = 1, .batches = (count), .tensors_kb = (mb) * 1024)
#define SIXTY_BATCHES \
    .options.num_workers = 1, .batches = 60, .step = SPAN(ST_CPU, 10), .fetch = SPAN(ST_CPU, 5), .batch.bytes = 2 << 20
/* clang-format on */

enum figure_type { FIGURE_BOOL, FIGURE_INT, FIGURE_UNSIGNED, FIGURE_U64, FIGURE_DOUBLE, FIGURE_TEXT, FIGURE_OF_TRAP };

/* The value that a member of a struct must have. */
struct figure {
    const char *member;
    size_t offset;
    enum figure_type type;
    double value;
    const char *text;
};

/* clang-format off */
#define FIGURE_TYPE(member) \
    _Generic((member), bool: FIGURE_BOOL, int: FIGURE_INT, unsigned: FIGURE_UNSIGNED, uint64_t: FIGURE_U64, \
             double: FIGURE_DOUBLE)
#define FIGURE_IN(type, member, value) {#member, offsetof(type, member), FIGURE_TYPE(((type *)0)->member), value, NULL}
#define TEXT_IN(type, member, text) {#member, offsetof(type, member), FIGURE_TEXT, 0, text}
/* clang-format on */
void assert_figures(const void *actual, const struct figure figures[MOST_FIGURES]);

/* What the figures of a rule's case can name. */
struct diagnosed {
    struct diagnosis job;
    struct loader_diagnosis loader; /* the first */
    struct finding finding;         /* of the case's cause */
    struct trap_finding trap;       /* likewise */
    struct fix fix;                 /* the first of the first loader */
    guint loaders, fixes;
};
#define FIGURE(member, value) FIGURE_IN(struct diagnosed, member, value)
#define TEXT(member, text) TEXT_IN(struct diagnosed, member, text)
#define EVIDENCE(name, value)                                               \
    {                                                                       \
        name, offsetof(struct diagnosed, trap), FIGURE_OF_TRAP, value, NULL \
    }

struct rule_case {
    const char *name;
    enum cause cause;
    const char *trap; /* if set, the case is about the trap, which is behind that cause if it is of waiting */
    bool near_miss;   /* the rule must not fire */

    struct job jobs[MOST_JOBS];
    struct typed_event events[MOST_EVENTS]; /* after those of the jobs */
    void (*add_events)(struct stream *stream);
    bool lost[ST_EVENT_COUNT];
    const char *source; /* the text of job.py */
    double unread_share;

    enum cause verdict;
    double waited_ms[CAUSE_COUNT]; /* over all loaders; a cause that is left out must have none */
    struct figure figures[MOST_FIGURES];
};

#define FIRES(which, title) .name = #which ": " title, .cause = CAUSE_##which
#define NEAR_MISS(which, title) .name = "not " #which ": " title, .cause = CAUSE_##which, .near_miss = true
#define TRAP_FIRES(which, behind, title) .name = #which ": " title, .trap = #which, .cause = CAUSE_##behind
#define TRAP_NEAR_MISS(which, behind, title) \
    .name = "not " #which ": " title, .trap = #which, .cause = CAUSE_##behind, .near_miss = true

/* The rows of causes.h for each of which a table must have a case that fires and a near miss. */
enum coverage { COVERS_NOTHING, COVERS_WAITS, COVERS_FAILURES, COVERS_JOBS, COVERS_TRAPS };

/* Runs each row as a cmocka test, and returns the number that failed. */
int run_cases(const struct rule_case *cases, size_t count, enum coverage coverage);

#endif
