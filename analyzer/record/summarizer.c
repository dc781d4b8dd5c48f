#include "record/summarizer.h"

#include "base/problem.h"
#include "base/text.h"
#include "record/layout.h"
#include "record/supervisor.h"
#include "record/task.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_AFTER_S 60
#define DEFAULT_INTERVAL_S 10
#define LONGEST_INTERVAL_S 600 /* whose events are held in memory */
#define NICENESS 10
#define FINISH_LIMIT_US (5 * G_USEC_PER_SEC)

bool live_options_check(struct live_options *options)
{
    if (!options->metrics)
        return true;
    g_autofree char *path = g_canonicalize_filename(options->metrics, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    bool is_replaced = g_str_has_suffix(path, ".prom");
    struct stat status;
    int file = is_replaced && access(folder, W_OK) != 0
                   ? -1
                   : open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
    if (file < 0)
        return problem_set("cannot write the metrics to %s: %m. Give --metrics another file.", options->metrics);
    bool is_regular = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    close(file);
    if (!is_regular)
        return problem_set("--metrics takes an ordinary file, which %s is not. `tail -f` can follow one.",
                           options->metrics);
    options->metrics = g_intern_string(path);
    return true;
}

void summarizer_lower_priority(void)
{
    setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
}

/* All signals stay blocked in it, as in the supervisor. */
static _Noreturn void become_summarizer(const struct supervisor *supervisor, int input)
{
    const struct live_options *options = &supervisor->summarizer.options;
    double every_s = options->every_s > 0 ? MIN(options->every_s, LONGEST_INTERVAL_S) : DEFAULT_INTERVAL_S;
    const char *metrics = options->metrics ? g_strconcat("--metrics=", options->metrics, NULL) : NULL;
    dup2(input, STDIN_FILENO);
    umask(supervisor->summarizer.mask);
    setenv(ST_HOME_VARIABLE, supervisor->home.path, 1);
    summarizer_lower_priority();
    if (fchdir(supervisor->recording.fd) == 0) /* the trace may be renamed */
        execl(layout_executable(), "stalltrace", "summarize", intern_printf("--follow=%.10g", every_s),
              metrics ? metrics : "--", ".", (char *)NULL);
    _exit(1);
}

static void start(struct supervisor *supervisor)
{
    struct summarizer *summarizer = &supervisor->summarizer;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    summarizer->pid = task_fork_follower();
    if (summarizer->pid == 0)
        become_summarizer(supervisor, ends[0]);
    close(ends[0]);
    summarizer->pipe = ends[1];
}

static bool has_ended(struct summarizer *summarizer, int64_t patience_us)
{
    if (summarizer->pid > 0 && task_has_ended(summarizer->pid, patience_us))
        summarizer->pid = -1;
    return summarizer->pid < 0;
}

void summarizer_tend(struct supervisor *supervisor, double age_s)
{
    struct summarizer *summarizer = &supervisor->summarizer;
    bool is_wanted = summarizer->is_wanted || faccessat(supervisor->home.fd, ST_WANTED_FILE, F_OK, 0) == 0;
    bool has_news = is_wanted != summarizer->is_wanted || supervisor->home.shared->generation != summarizer->generation;
    summarizer->is_wanted = is_wanted;
    summarizer->generation = supervisor->home.shared->generation;
    bool starts = !summarizer->pid && (has_news || summarizer->options.metrics || age_s >= START_AFTER_S);
    if (starts)
        start(supervisor);
    struct summarizer_news news = {summarizer->most_bytes, summarizer->generation};
    if (summarizer->pid && !has_ended(summarizer, 0) && (has_news || starts) &&
        write(summarizer->pipe, &news, sizeof news) < 0)
        return; /* it has unread news */
}

void summarizer_finish(struct supervisor *supervisor)
{
    struct summarizer *summarizer = &supervisor->summarizer;
    summarizer_tend(supervisor, 0);
    if (summarizer->pid <= 0)
        return;
    close(summarizer->pipe);
    if (!has_ended(summarizer, summarizer->options.metrics || summarizer->generation ? FINISH_LIMIT_US : 0)) {
        kill(summarizer->pid, SIGKILL);
        waitpid(summarizer->pid, NULL, 0);
    }
}
