#include "base/problem.h"
#include "cli/checks.h"
#include "cli/commands.h"
#include "cli/record_options.h"
#include "record/task.h"

#include <stdio.h>

#define CHECK_LIMIT_MS 120000

static const char help[] = "Usage: stalltrace doctor\n\n"
                           "Check all that recording needs, and name the fix for each miss.\n"
                           "The exit status is 1 if recording cannot work; a warning does not stop it.\n";

static bool perform(const void *check)
{
    return ((const struct check *)check)->passes();
}

int cmd_doctor(int argc, char **argv)
{
    struct record_options options;
    if (!record_options_parse(&options, "", argc, argv))
        return problem_print(2);
    if (options.help)
        return fputs(help, stdout) == EOF;
    if (options.recorder.command) {
        problem_set("doctor takes no arguments");
        return problem_print(2);
    }
    bool can_record = true;
    for (const struct check *check = machine_checks; check->name; check++) {
        bool passed = task_run(perform, check, CHECK_LIMIT_MS, "checking this");
        printf("%-5s %s\n", passed ? "ok" : check->required ? "FAIL" : "warn", check->name);
        if (!passed)
            printf("      %s\n", problem_text());
        fflush(stdout);
        can_record &= passed || !check->required;
    }
    puts(can_record ? "\nThis machine can record." : "\nThis machine cannot record until each FAIL is fixed.");
    return !can_record;
}
