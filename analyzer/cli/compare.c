/* stalltrace compare: what changed between two traces. */
#include "base/problem.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "report/comparison.h"

#include <errno.h>
#include <getopt.h>

#define USAGE_ERROR 2

static const char usage[] =
    "Usage: stalltrace compare BEFORE AFTER [OPTION]...\n"
    "Says what changed between two traces: start-up, first batch and steady state apart.\n\n"
    "  --json           the whole comparison, as JSON\n"
    "  --attempt N[,M]  attempt N of both traces, or N of BEFORE and M of AFTER (default: the latest)\n";

struct request {
    const char *before, *after;
    unsigned attempt_before, attempt_after;
    bool json;
};

static void add_periods(struct writer *writer, const struct examined *examined)
{
    EACH(struct attribution, attribution, examined->attributions) {
        struct periods periods = periods_of(attribution);
        g_array_append_val((GArray *)writer->state, periods);
    }
}

static struct diagnosis *read_side(const char *folder, unsigned attempt, GArray *periods)
{
    static const struct format gathering = {.add_recording = add_periods};
    g_array_set_clear_func(periods, periods_clear);
    return analysis_write(folder, (struct selection){.loader = NO_LOADER, .attempt = attempt}, &gathering,
                          &(struct writer){.state = periods});
}

static int run_compare(void *pointer)
{
    const struct request *request = pointer;
    g_autoptr(GArray) periods_before = ARRAY_OF(struct periods);
    g_autoptr(GArray) periods_after = ARRAY_OF(struct periods);
    g_autoptr(diagnosis_t) before = read_side(request->before, request->attempt_before, periods_before);
    g_autoptr(diagnosis_t) after = before ? read_side(request->after, request->attempt_after, periods_after) : NULL;
    if (!after)
        return problem_print(1);
    struct comparison comparison = compare((struct side){before, periods_before}, (struct side){after, periods_after});
    (request->json ? comparison_print_json : comparison_print)(stdout, &comparison);
    comparison_clear(&comparison);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    problem_set("cannot write the comparison: %s.", g_strerror(errno));
    return problem_print(1);
}

static bool take_attempts(struct request *request, const char *text)
{
    const char *comma = strchr(text, ',');
    g_autofree char *first = g_strndup(text, strcspn(text, ","));
    return attempts_parse(first, &request->attempt_before) &&
           attempts_parse(comma ? comma + 1 : first, &request->attempt_after);
}

int cmd_compare(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", 0, NULL, 'j'}, {"attempt", 1, NULL, 'A'}, {"help", 0, NULL, 'h'}, {0}};
    struct request request = {0};
    for (int option = 0; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(usage, stdout) < 0;
        if (option == '?' || option == ':') {
            problem_set("%s %s. See `stalltrace compare --help`.", argv[optind - 1],
                        option == ':' ? "needs a value" : "is not an option");
            return problem_print(USAGE_ERROR);
        }
        if (option == 'A' && !take_attempts(&request, optarg))
            return problem_print(USAGE_ERROR);
        request.json |= option == 'j';
    }
    if (optind != argc - 2) {
        problem_set("give two trace folders: stalltrace compare BEFORE AFTER");
        return problem_print(USAGE_ERROR);
    }
    request.before = argv[optind];
    request.after = argv[optind + 1];
    return analysis_guarded(run_compare, &request);
}
