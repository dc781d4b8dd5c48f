#include "commands.h"
#include "failure.h"
#include "job.h"
#include "layout.h"
#include "record_options.h"

#include <glib.h>
#include <stalltrace/board.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FAILURE 125 /* as env and timeout: set apart from the command's own statuses */

static const char help[] =
    "Usage: stalltrace run [OPTION...] -- COMMAND [ARGUMENT...]\n\n"
    "Record COMMAND and all its children, then print the summary on stderr.\n\n" RECORD_OPTIONS_HELP
    "      --every TIME     print the wait's share and top cause at this interval, such as 60s\n"
    "      --no-summary     only record\n\n"
    "The exit status is COMMAND's, or 125 if recording could not start.\n";

/* Runs `stalltrace report` with its output on stderr. With `last`, only its one line on that much time. */
static pid_t start_report(const struct job *job, const char *trace, const char *last)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    sigprocmask(SIG_SETMASK, &job->old_mask, NULL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    unsetenv(ST_HOME_VARIABLE); /* this report is not asked for from inside the job */
    if (last)
        execl(layout_executable(), "stalltrace", "report", trace, "--last", last, "--line", (char *)NULL);
    else
        execl(layout_executable(), "stalltrace", "report", trace, (char *)NULL);
    failure_set("cannot run the report: %m");
    _exit(failure_print(1));
}

static void wait_with_updates(struct job *job, const char *trace, double every_s)
{
    g_autofree char *last = g_strdup_printf("%.10gs", every_s);
    int64_t interval = (int64_t)(every_s * G_USEC_PER_SEC);
    pid_t report = 0;
    while (!job_wait(job, interval ? g_get_monotonic_time() + interval : INT64_MAX))
        if (report <= 0 || waitpid(report, NULL, WNOHANG) != 0)
            report = start_report(job, trace, last);
    if (report > 0) {
        kill(report, SIGKILL);
        waitpid(report, NULL, 0);
    }
}

static void summarize(const struct job *job, const struct claim *claim)
{
    fputc('\n', stderr);
    pid_t report = start_report(job, claim->path, NULL);
    if (report > 0)
        waitpid(report, NULL, 0);
    fprintf(stderr, "\nThe trace is in %s\n", claim->name);
}

int cmd_run(int argc, char **argv)
{
    struct record_options options;
    if (!record_options_parse(&options, "omen", argc, argv))
        return failure_print(2);
    if (options.help)
        return fputs(help, stdout) == EOF;
    char **command = options.recorder.command;
    if (!command) {
        failure_set("run needs a command, as in: stalltrace run -- python train.py");
        return failure_print(2);
    }
    int unusable = job_check(command[0]);
    if (unusable)
        return failure_print(unusable);

    sighandler_t sigchld = signal(SIGCHLD, SIG_DFL);
    struct recorder recorder;
    if (!recorder_start(&recorder, &options.recorder))
        return failure_print(OWN_FAILURE);
    struct job job;
    bool started = job_start(&job, command, &recorder, sigchld);
    if (started)
        wait_with_updates(&job, recorder.claim.path, options.every_s);
    else
        job.status = W_EXITCODE(failure_print(OWN_FAILURE), 0);
    if (!recorder_finish(&recorder, job.status))
        failure_print(0);
    job_release_signals(&job);
    if (started && !options.no_summary && claim_summary(&recorder.claim))
        summarize(&job, &recorder.claim);
    recorder_clear(&recorder);
    return job_imitate(&job);
}
