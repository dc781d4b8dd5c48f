#include "cli/analysis.h"
#include "base/problem.h"
#include "record/task.h"

#include <errno.h>
#include <signal.h>
#include <stalltrace/board.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define REACHES_DISK_US 2600000 /* a little more than the recorder's switch timer */
#define MOST_GAPS_QUOTED 3

struct job {
    pid_t pid;
    int result; /* a file in memory */
};

static GPtrArray *find_attempt(const char *folder, unsigned wanted, struct attempts *attempts)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) recordings = trace_find(folder, &error);
    if (!recordings)
        problem_set("%s", error->message);
    return recordings && attempts_choose(attempts, recordings, wanted, folder) ? g_steal_pointer(&recordings) : NULL;
}

static GPtrArray *find(const char *folder, unsigned wanted, struct attempts *attempts)
{
    GPtrArray *recordings = find_attempt(folder, wanted, attempts);
    if (recordings && !((struct recording *)recordings->pdata[0])->ended && getenv(ST_HOME_VARIABLE)) {
        /* Asked from inside the job, as from a notebook's cell: its last loop may not have reached the disk yet. */
        g_ptr_array_unref(recordings);
        g_usleep(REACHES_DISK_US);
        recordings = find_attempt(folder, wanted, attempts);
    }
    trace_shows_progress = recordings && recordings->len == 1 && isatty(STDERR_FILENO);
    return recordings;
}

/* Those of the first recording that has any, or NULL. */
static char *first_gaps(const GPtrArray *recordings)
{
    EACH_POINTER(const struct recording, recording, recordings) {
        g_autoptr(GString) gaps = g_string_new(NULL);
        for (guint i = 0; i < MIN(recording->gaps->len, MOST_GAPS_QUOTED); i++)
            g_string_append_printf(gaps, "%s%s", i ? " " : "", (const char *)recording->gaps->pdata[i]);
        if (gaps->len)
            return g_strdup(gaps->str);
    }
    return NULL;
}

/* `note` may be NULL, and gives way to the gaps. */
static bool fail_empty(const char *folder, const GPtrArray *recordings, const char *note)
{
    const struct recording *first = recordings->pdata[0];
    g_autofree char *gaps = first_gaps(recordings);
    if (gaps || note)
        return problem_set("%s has no events that can be read. %s", folder, gaps ? gaps : note);
    if (first->has_journal)
        return problem_set("%s has no events. The job must be dynamically linked and keep LD_PRELOAD; `stalltrace "
                           "doctor` checks the rest.",
                           folder);
    return problem_set("%s has no stalltrace events. Record with `stalltrace run`, or in your own session enable them "
                       "with `lttng enable-event -u 'stalltrace:*'`.",
                       folder);
}

static json_t *summarize_recording(struct recording *recording, struct window window)
{
    struct model *model = model_read(recording, window);
    json_t *machine = summarize_machine(model, recording);
    model_free(model);
    return machine;
}

static struct job start_job(struct recording *recording, struct window window)
{
    struct job job = {.result = memfd_create("summary", 0)};
    job.pid = job.result < 0 ? -1 : task_fork_follower();
    if (job.pid == 0) {
        FILE *out = fdopen(job.result, "w");
        _exit(!out || json_dumpf(summarize_recording(recording, window), out, JSON_COMPACT) != 0 || fclose(out) != 0);
    }
    return job;
}

static json_t *finish_job(struct job job)
{
    while (job.pid > 0 && waitpid(job.pid, NULL, 0) < 0 && errno == EINTR)
        ;
    FILE *in = job.result < 0 ? NULL : fdopen(job.result, "r");
    json_t *machine = in && fseek(in, 0, SEEK_SET) == 0 ? json_loadf(in, 0, NULL) : NULL;
    if (in)
        fclose(in);
    return machine ? machine
                   : json_pack("{s[s]}", "notes", "One machine's recording is too damaged to read, and is left out.");
}

static json_t *summarize_all(const GPtrArray *recordings, struct window window)
{
    json_t *machines = json_array();
    if (recordings->len == 1) {
        json_array_append_new(machines, summarize_recording(recordings->pdata[0], window));
        return machines;
    }
    g_autofree struct job *jobs = g_new0(struct job, recordings->len);
    guint started = 0;
    for (guint done = 0; done < recordings->len; done++) {
        for (; started < recordings->len && started - done < MIN(g_get_num_processors(), 32); started++)
            jobs[started] = start_job(recordings->pdata[started], window);
        json_array_append_new(machines, finish_job(jobs[done]));
        /* The first has proved safe to read. Read here too, it leaves its native symbols for the jobs to come. */
        if (!done && recordings->len > 4 * started && number_in(json_array_get(machines, 0), "events") > 0)
            json_decref(summarize_recording(recordings->pdata[0], window));
        if (isatty(STDERR_FILENO))
            fprintf(stderr, done + 1 < recordings->len ? "\rRead %u of %u recordings\033[K" : "\r\033[K", done + 1,
                    recordings->len);
    }
    return machines;
}

static bool has_loader(int wanted, int count)
{
    return wanted < count || problem_set("there is no loader %d: the trace has %d, numbered from 0.", wanted, count);
}

static bool has_time(struct window window, double seconds)
{
    return window.from_s <= 0 || seconds > 0 ||
           problem_set("the trace ends before --from %s. `wall_s` in `report --json` is its length.",
                       say_time(window.from_s));
}

static json_t *with_attempts(json_t *report, const struct attempts *attempts)
{
    json_object_set_new(report, "attempt", json_integer(attempts->chosen));
    json_object_set_new(report, "attempts", json_integer(attempts->latest));
    if (*attempts->note)
        json_array_append_new(json_object_get(report, "notes"), json_string(attempts->note));
    return report;
}

json_t *analysis_report(const char *folder, struct selection selection)
{
    struct attempts attempts;
    g_autoptr(GPtrArray) recordings = find(folder, selection.attempt, &attempts);
    if (!recordings)
        return NULL;
    g_autoptr(json_t) machines = summarize_all(recordings, selection.window);
    double events = 0;
    double seconds = 0;
    int loaders = 0;
    EACH_JSON(machine, machines) {
        events += number_in(machine, "events");
        seconds += number_in(machine, "wall_s");
        loaders += (int)json_array_size(json_object_get(machine, "loaders"));
    }
    if (!events)
        fail_empty(folder, recordings,
                   json_string_value(json_array_get(json_object_get(json_array_get(machines, 0), "notes"), 0)));
    bool usable = events && has_time(selection.window, seconds) && has_loader(selection.loader, loaders);
    if (!usable && *attempts.note)
        problem_set("%s %s", problem_text(), attempts.note);
    return usable ? with_attempts(summarize(machines, selection.loader), &attempts) : NULL;
}

bool analysis_visit(const char *folder, struct selection selection, model_visitor *visit, void *user)
{
    struct attempts attempts;
    g_autoptr(GPtrArray) recordings = find(folder, selection.attempt, &attempts);
    uint64_t events = 0;
    double seconds = 0;
    int loaders = 0;
    if (!recordings)
        return false;
    if (*attempts.note && selection.attempt == ATTEMPT_LATEST)
        fprintf(stderr, "stalltrace: %s: %s\n", folder, attempts.note);
    EACH_POINTER(struct recording, recording, recordings) {
        struct model *model = model_read(recording, selection.window);
        if (model->events)
            visit(user, model, loaders);
        events += model->events;
        seconds += seconds_between(model->window.begin, model->window.end);
        loaders += (int)model->loaders->len;
        model_free(model);
    }
    return events ? has_time(selection.window, seconds) && has_loader(selection.loader, loaders)
                  : fail_empty(folder, recordings, NULL);
}

int analysis_guarded(int (*command)(void *), void *argument)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) { /* a stream file for each CPU is open at once */
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    int status = 0;
    pid_t pid = task_fork_follower();
    if (pid == 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (pid <= 0)
        return command(argument);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        ;
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    if (WTERMSIG(status) != SIGPIPE) {
        problem_set(
            "reading the trace ended with signal %d (%s). It may be damaged: `babeltrace2 DIR` shows how far it reads.",
            WTERMSIG(status), g_strsignal(WTERMSIG(status)));
        return problem_print(1);
    }
    return 128 + SIGPIPE;
}

bool analysis_parse_time(const char *option, const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    char *unit = NULL;
    double number = g_ascii_strtod(text, &unit);
    for (size_t i = 0; unit != text && number >= 0 && number < 1e9 && i < G_N_ELEMENTS(units); i++)
        if (g_str_equal(unit + (*unit == ' '), units[i].name)) {
            *seconds = MIN(number * units[i].seconds, 1e9);
            return true;
        }
    return problem_set("%s takes a time such as 90s, 5m or 2h, not \"%s\".", option, text);
}
