/* stalltrace compare: what changed between two traces. */
#include "diagnose/compare.h"
#include "base/problem.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "report/report.h"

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

static void add_machine(void *machines, const struct model *model, int first_loader)
{
    (void)first_loader;
    json_t *machine = summarize_machine(model, NULL);
    EACH_JSON(loader, json_object_get(machine, "loaders"))
        json_object_set_new(loader, "phases", phases_of(model, model->loaders->pdata[loader_at]));
    json_array_append_new(machines, machine);
}

static json_t *read_side(const char *folder, unsigned attempt)
{
    g_autoptr(json_t) machines = json_array();
    struct selection selection = {.loader = -1, .attempt = attempt};
    return analysis_visit(folder, selection, add_machine, machines) ? summarize(machines, -1) : NULL;
}

static int run_compare(void *pointer)
{
    const struct request *request = pointer;
    g_autoptr(json_t) before = read_side(request->before, request->attempt_before);
    g_autoptr(json_t) after = before ? read_side(request->after, request->attempt_after) : NULL;
    if (!after)
        return problem_print(1);
    g_autoptr(json_t) comparison = compare(before, after);
    if (request->json) {
        json_dumpf(comparison, stdout, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        report_comparison(stdout, comparison);
    }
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
