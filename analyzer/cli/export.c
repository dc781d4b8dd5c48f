/* stalltrace export: a trace for Perfetto, alone or merged with one of torch.profiler's. */
#include "base/problem.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "report/perfetto.h"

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
    struct perfetto trace;
    double profiled_ns[2]; /* the profile's first and last event, in Unix time */
    bool overlaps, has_loader, wants_help;
};

static json_t *read_profile(struct request *request)
{
    json_error_t error;
    g_autoptr(json_t) profile = json_load_file(request->torch, JSON_ALLOW_NUL, &error);
    const json_t *events = json_is_array(profile) ? profile : json_object_get(profile, "traceEvents");
    if (!json_array_size(events)) {
        problem_set("cannot use %s: %s. --torch takes what export_chrome_trace() writes, unpacked if it is a .gz.",
                    request->torch, profile ? "it has no traceEvents" : error.text);
        return NULL;
    }
    /* Microseconds since 1970, or in later releases since baseTimeNanoseconds. */
    request->trace.base_ns = MAX(json_integer_value(json_object_get(profile, "baseTimeNanoseconds")), 0);
    request->profiled_ns[0] = G_MAXDOUBLE;
    EACH_JSON(event, events)
        if (g_str_equal(text_in(event, "ph"), "X")) {
            double begin = (double)request->trace.base_ns + 1e3 * number_in(event, "ts");
            request->profiled_ns[0] = MIN(request->profiled_ns[0], begin);
            request->profiled_ns[1] = MAX(request->profiled_ns[1], begin + 1e3 * number_in(event, "dur"));
        }
    return g_steal_pointer(&profile);
}

static void add_machine(void *pointer, const struct model *model, int first_loader)
{
    struct request *request = pointer;
    request->overlaps |= (double)model->time.begin + (double)model->unix_offset_ns <= request->profiled_ns[1] &&
                         (double)model->time.end + (double)model->unix_offset_ns >= request->profiled_ns[0];
    request->has_loader |= model->loaders->len > 0;
    perfetto_add(&request->trace, model, first_loader);
}

static bool write_trace(struct request *request, const json_t *profile)
{
    perfetto_begin(&request->trace, profile);
    if (!analysis_visit(request->folder, request->selection, add_machine, request))
        return false;
    perfetto_end(&request->trace);
    if (!request->has_loader)
        return problem_set("there is nothing to export: no data loader was seen. `stalltrace report` says what was.");
    return !profile || request->overlaps ||
           problem_set("%s and %s do not overlap in time. Profile the run that you trace, with a PyTorch that has "
                       "Kineto (torch.profiler.kineto_available()).",
                       request->torch, request->folder);
}

static int run_export(void *pointer)
{
    struct request *request = pointer;
    struct output output;
    request->trace = (struct perfetto){.base_ns = -1, .only_loader = request->selection.loader};
    g_autoptr(json_t) profile = request->torch ? read_profile(request) : NULL;
    if ((request->torch && !profile) || !output_open(&output, request->output))
        return problem_print(1);
    request->trace.out = output.stream;
    return output_close(&output, write_trace(request, profile)) ? 0 : problem_print(1);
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
    struct request request = {.selection.loader = -1};
    if (!parse(argc, argv, &request))
        return problem_print(USAGE_ERROR);
    return request.wants_help ? fputs(usage, stdout) < 0 : analysis_guarded(run_export, &request);
}
