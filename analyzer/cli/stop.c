#include "base/problem.h"
#include "cli/commands.h"
#include "cli/record_options.h"

#include <glib.h>
#include <stdio.h>

static const char help[] = "Usage: stalltrace stop\n\n"
                           "End the recording that `stalltrace start` began. Traced programs keep running.\n";

int cmd_stop(int argc, char **argv)
{
    struct record_options options;
    if (!record_options_parse(&options, "", argc, argv))
        return problem_print(2);
    if (options.help)
        return fputs(help, stdout) == EOF;
    if (options.recorder.command) {
        problem_set("stop takes no arguments");
        return problem_print(2);
    }
    g_autofree char *trace = recorder_stop_user_wide();
    if (!trace)
        return problem_print(1);
    fprintf(stderr, "The trace is in %s\n`stalltrace report` explains it.\n", trace);
    return 0;
}
