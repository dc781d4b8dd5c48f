#include "commands.h"
#include "failure.h"
#include "record_options.h"

#include <glib.h>
#include <stdio.h>

static const char help[] = "Usage: stalltrace stop\n\n"
                           "End the recording that `stalltrace start` began. Traced programs keep running.\n";

int cmd_stop(int argc, char **argv)
{
    struct record_options options;
    if (!record_options_parse(&options, "", argc, argv))
        return failure_print(2);
    if (options.help)
        return fputs(help, stdout) == EOF;
    if (options.recorder.command) {
        failure_set("stop takes no arguments");
        return failure_print(2);
    }
    g_autofree char *trace = recorder_stop_user_wide();
    if (!trace)
        return failure_print(1);
    fprintf(stderr, "The trace is in %s\n`stalltrace report` explains it.\n", trace);
    return 0;
}
