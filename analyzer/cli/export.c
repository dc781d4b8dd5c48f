/* stalltrace export: a trace for Perfetto, alone or merged with one of torch.profiler's. */
#include "base/problem.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <getopt.h>

#define USAGE_ERROR 2

static const char usage[] = "Usage: stalltrace export DIR -o FILE [OPTION]...\n"
                            "Writes the waits, fetches and counters of DIR as JSON that Perfetto opens.\n\n"
                            "  -o, --output FILE  where to write; - is standard output\n"
                            "  --torch FILE       merge with this torch.profiler trace of the same run, on its clock\n"
                            "  --from, --to TIME  only this part, counted from the start (90s, 5m, 2h)\n"
                            "  --last TIME        only the end\n"
                            "  --attempt N        this start of a restarted job, counted from 1 (default: the latest)\n"
                            "  --loader N         only this loader, counted from 0\n";

struct request {
    const char *folder, *output, *torch;
    struct selection selection;
    bool wants_help;
};

static int run_export(void *pointer)
{
    const struct request *request = pointer;
    struct output output;
    if (!output_open(&output, request->output))
        return problem_print(1);
    struct writer writer = {.out = output.stream, .torch_trace = request->torch};
    g_autoptr(diagnosis_t) diagnosis = analysis_write(request->folder, request->selection, &format_perfetto, &writer);
    return output_close(&output, diagnosis != NULL) ? 0 : problem_print(1);
}

static bool parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"output", 1, NULL, 'o'},  {"torch", 1, NULL, 't'}, {"from", 1, NULL, 'F'},
        {"to", 1, NULL, 'T'},      {"last", 1, NULL, 'E'},  {"loader", 1, NULL, 'L'},
        {"attempt", 1, NULL, 'A'}, {"help", 0, NULL, 'h'},  {0},
    };
    for (int option = 0; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (option == '?' || option == ':')
            return problem_set("%s %s. See `stalltrace export --help`.", argv[optind - 1],
                               option == ':' ? "needs a value" : "is not an option");
        if (option == 'h')
            request->wants_help = true;
        else if (option == 'o' || option == 't')
            *(option == 'o' ? &request->output : &request->torch) = optarg;
        else if (!selection_take(&request->selection, option, optarg))
            return false;
    }
    request->folder = argv[optind];
    return selection_check(&request->selection) &&
           (request->wants_help || (optind == argc - 1 && request->output) ||
            problem_set("give one trace folder and a file: stalltrace export DIR -o FILE"));
}

int cmd_export(int argc, char **argv)
{
    struct request request = {.selection.loader = NO_LOADER};
    if (!parse(argc, argv, &request))
        return problem_print(USAGE_ERROR);
    return request.wants_help ? fputs(usage, stdout) < 0 : analysis_guarded(run_export, &request);
}
