#include "base/problem.h"
#include "cli/commands.h"
#include "cli/record_options.h"

#include <stdio.h>

static const char help[] = "Usage: stalltrace start [OPTION...]\n\n"
                           "Record every program that you start with the shim in LD_PRELOAD, until `stalltrace stop`.\n"
                           "Prints the assignment to use on stdout.\n\n" RECORD_OPTIONS_HELP;

int cmd_start(int argc, char **argv)
{
    struct record_options options;
    if (!record_options_parse(&options, "omx", argc, argv))
        return problem_print(2);
    if (options.help)
        return fputs(help, stdout) == EOF;
    if (options.recorder.command) {
        problem_set("start takes no command. To record one: stalltrace run -- %s", options.recorder.command[0]);
        return problem_print(2);
    }
    struct recorder recorder;
    if (!recorder_start(&recorder, &options.recorder))
        return problem_print(1);
    fprintf(stderr, "Recording to %s until `stalltrace stop`. Start your programs with:\n", recorder.claim.name);
    printf("LD_PRELOAD=%s\n", recorder.shim);
    recorder_clear(&recorder);
    return 0;
}
