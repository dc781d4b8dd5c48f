/* stalltrace summarize: writes a trace's summaries. --follow and --to-end are a recorder's, not for users. */
#include "base/problem.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/follow.h"
#include "history/analyze.h"

#include <getopt.h>
#include <unistd.h>

static const char usage[] = "Usage: stalltrace summarize DIR\n"
                            "Writes the summaries that DIR lacks, so that reports on a long trace are quick.\n"
                            "`run` and `start` do that as they record.\n";

struct summarize_orders {
    const char *folder;
    bool to_end;
};

static int summarize(void *pointer)
{
    const struct summarize_orders *orders = pointer;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) recordings = trace_find(orders->folder, &error);
    if (!recordings) {
        problem_set("%s", error->message);
        return problem_print(1);
    }
    trace_shows_progress = isatty(STDERR_FILENO);
    EACH_POINTER(struct recording, recording, recordings)
        if (!summarize_recording(recording, orders->to_end))
            return problem_print(1);
    return 0;
}

int cmd_summarize(int argc, char **argv)
{
    static const struct option options[] = {
        {"follow", 1, NULL, 'f'}, {"metrics", 1, NULL, 'x'}, {"to-end", 0, NULL, 'e'}, {"help", 0, NULL, 'h'}, {0}};
    struct follow_orders orders = {0};
    bool to_end = false;
    for (int option = 0; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(usage, stdout) < 0;
        if (option == 'f') {
            orders.every_s = g_ascii_strtod(optarg, NULL);
        } else if (option == 'x') {
            orders.metrics = optarg;
        } else if (option == 'e') {
            to_end = true;
        } else {
            problem_set("%s is not an option. See `stalltrace summarize --help`.", argv[optind - 1]);
            return problem_print(2);
        }
    }
    if (optind != argc - 1) {
        problem_set("give one trace folder: stalltrace summarize DIR");
        return problem_print(2);
    }
    orders.recording = argv[optind];
    return orders.every_s > 0 ? follow_recording(&orders)
                              : analysis_guarded(summarize, &(struct summarize_orders){argv[optind], to_end});
}
