/* stalltrace report: a trace's summary, as text, JSON, CSV or HTML. */
#include "report/report.h"
#include "base/problem.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "report/html.h"

#include <errno.h>
#include <getopt.h>

#define USAGE_ERROR 2
#define OVER_LIMIT 3

static const char usage[] = "Usage: stalltrace report DIR [OPTION]...\n"
                            "Says why the job that DIR recorded waited for data.\n\n"
                            "  --json             the whole report, as JSON\n"
                            "  --batches          a CSV row for each batch\n"
                            "  --html FILE        one page with the findings, a timeline and a flame graph\n"
                            "  --line             the verdict alone, on one line\n"
                            "  --steps            time a sample by step, and the slowest samples\n"
                            "  --startup          what happened before the first batch\n"
                            "  --threads          who started each thread, and the setting that controls it\n"
                            "  --limits           how close to its limits each loader runs\n"
                            "  --what-if          the loop's predicted time with other loader options\n"
                            "  --all              all five, and every finding, loader and worker\n"
                            "  --from, --to TIME  only this part, counted from the start (90s, 5m, 2h)\n"
                            "  --last TIME        only the end\n"
                            "  --attempt N        this start of a restarted job, counted from 1 (default: the latest)\n"
                            "  --loader N         only this loader, counted from 0\n"
                            "  --fail-over SHARE  exit with 3 if training waited for more than this share (20%)\n";

enum format { TEXT, JSON = 'j', BATCHES = 'b', LINE = 'l', HTML = 'H' };

struct request {
    const char *folder, *page;
    struct selection selection;
    enum format format;
    unsigned details;
    double fail_over; /* negative for never */
    bool wrote_header, wants_help;
};

static bool parse_share(const char *text, double *share)
{
    char *rest = NULL;
    double number = g_ascii_strtod(text, &rest);
    *share = number / 100;
    return (rest != text && number >= 0 && number <= 100 && g_str_equal(rest, "%")) ||
           problem_set("--fail-over takes a percentage such as 20%%, not \"%s\".", text);
}

static bool take_option(struct request *request, int option, const char *word)
{
    switch (option) {
    case JSON:
    case BATCHES:
    case LINE:
    case HTML:
        if (request->format != TEXT && (int)request->format != option)
            return problem_set("give only one of --json, --batches, --html and --line.");
        request->format = option;
        request->page = optarg;
        return true;
    case 'F':
    case 'T':
    case 'E':
    case 'A':
    case 'L':
        return selection_take(&request->selection, option, optarg);
    case 'O':
        return parse_share(optarg, &request->fail_over);
    case 'h':
        request->wants_help = true;
        return true;
    case '?':
    case ':':
        return problem_set("%s %s. See `stalltrace report --help`.", word,
                           option == ':' ? "needs a value" : "is not an option");
    default:
        request->details |= (unsigned)option;
        return true;
    }
}

static bool parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"json", 0, NULL, JSON},
        {"batches", 0, NULL, BATCHES},
        {"html", 1, NULL, HTML},
        {"line", 0, NULL, LINE},
        {"steps", 0, NULL, DETAIL_STEPS},
        {"startup", 0, NULL, DETAIL_STARTUP},
        {"threads", 0, NULL, DETAIL_THREADS},
        {"limits", 0, NULL, DETAIL_LIMITS},
        {"what-if", 0, NULL, DETAIL_WHAT_IF},
        {"all", 0, NULL, DETAIL_ALL},
        {"from", 1, NULL, 'F'},
        {"to", 1, NULL, 'T'},
        {"last", 1, NULL, 'E'},
        {"loader", 1, NULL, 'L'},
        {"attempt", 1, NULL, 'A'},
        {"a", 0, NULL, DETAIL_ALL}, /* was enough for --all before there was --attempt */
        {"fail-over", 1, NULL, 'O'},
        {"help", 0, NULL, 'h'},
        {0},
    };
    for (int option = 0; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;)
        if (!take_option(request, option, argv[optind - 1]))
            return false;
    request->folder = argv[optind];
    if (!selection_check(&request->selection))
        return false;
    return request->wants_help || optind == argc - 1 || problem_set("give one trace folder: stalltrace report DIR");
}

static void print_batches(void *pointer, const struct model *model, int first_loader)
{
    struct request *request = pointer;
    if (!request->wrote_header)
        report_batches_header(stdout);
    request->wrote_header = true;
    report_batches(stdout, model, first_loader, request->selection.loader);
}

static bool write_page(const struct request *request, const json_t *report, FILE *out)
{
    struct timelines *timelines = timelines_new(report);
    struct selection selection = request->selection;
    selection.attempt = (unsigned)number_in(report, "attempt"); /* another may have begun since */
    bool read = analysis_visit(request->folder, selection, timelines_add, timelines);
    g_autoptr(json_t) drawn = timelines_finish(timelines);
    if (read)
        report_html(out, report, drawn);
    return read;
}

/* The file is opened first, so that a bad path fails before a long analysis. */
static json_t *report_to_page(const struct request *request)
{
    struct output output;
    if (!output_open(&output, request->page))
        return NULL;
    g_autoptr(json_t) report = analysis_report(request->folder, request->selection);
    bool whole = report && write_page(request, report, output.stream);
    return output_close(&output, whole) ? g_steal_pointer(&report) : NULL;
}

static int check_share(const json_t *report, double limit)
{
    if (!json_array_size(json_object_get(report, "loaders"))) {
        problem_set("--fail-over has nothing to check: no data loader was seen.");
        return problem_print(1);
    }
    if (number_in(report, "wait_share") <= limit)
        return 0;
    problem_set("training waited for data %.1f%% of its time, which is over %g%%.",
                100 * number_in(report, "wait_share"), 100 * limit);
    return problem_print(OVER_LIMIT);
}

static int run_report(void *pointer)
{
    struct request *request = pointer;
    g_autoptr(json_t) report = NULL;
    if (request->format == BATCHES && !analysis_visit(request->folder, request->selection, print_batches, request))
        return problem_print(1);
    if ((request->format != BATCHES || request->fail_over >= 0) &&
        !(report =
              request->format == HTML ? report_to_page(request) : analysis_report(request->folder, request->selection)))
        return problem_print(1);
    if (request->format == JSON) {
        json_dumpf(report, stdout, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
        putchar('\n');
    } else if (request->format == LINE) {
        report_line(stdout, report);
    } else if (request->format == TEXT) {
        report_text(stdout, report, request->details);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        problem_set("cannot write the report: %s.", g_strerror(errno));
        return problem_print(1);
    }
    return request->fail_over >= 0 ? check_share(report, request->fail_over) : 0;
}

int cmd_report(int argc, char **argv)
{
    struct request request = {.selection.loader = -1, .fail_over = -1};
    if (!parse(argc, argv, &request))
        return problem_print(USAGE_ERROR);
    return request.wants_help ? fputs(usage, stdout) < 0 : analysis_guarded(run_report, &request);
}
