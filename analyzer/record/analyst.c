#include "record/analyst.h"

#include "base/problem.h"
#include "base/text.h"
#include "record/keeper.h"
#include "record/layout.h"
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

void analyst_lower_priority(void)
{
    setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
}

/* All signals stay blocked in it, as in the keeper. */
static _Noreturn void become_analyst(const struct keeper *keeper, int input)
{
    const struct live_options *options = &keeper->analyst.options;
    double every_s = options->every_s > 0 ? MIN(options->every_s, LONGEST_INTERVAL_S) : DEFAULT_INTERVAL_S;
    const char *metrics = options->metrics ? g_strconcat("--metrics=", options->metrics, NULL) : NULL;
    dup2(input, STDIN_FILENO);
    umask(keeper->analyst.mask);
    setenv(ST_HOME_VARIABLE, keeper->home.path, 1);
    analyst_lower_priority();
    if (fchdir(keeper->recording.fd) == 0) /* the trace may be renamed */
        execl(layout_executable(), "stalltrace", "summarize", intern_printf("--follow=%.10g", every_s),
              metrics ? metrics : "--", ".", (char *)NULL);
    _exit(1);
}

static void start(struct keeper *keeper)
{
    struct analyst *analyst = &keeper->analyst;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    analyst->pid = task_fork_follower();
    if (analyst->pid == 0)
        become_analyst(keeper, ends[0]);
    close(ends[0]);
    analyst->pipe = ends[1];
}

static bool has_ended(struct analyst *analyst, int64_t patience_us)
{
    if (analyst->pid > 0 && task_has_ended(analyst->pid, patience_us))
        analyst->pid = -1;
    return analyst->pid < 0;
}

void analyst_tend(struct keeper *keeper, double age_s)
{
    struct analyst *analyst = &keeper->analyst;
    bool is_wanted = analyst->is_wanted || faccessat(keeper->home.fd, ST_WANTED_FILE, F_OK, 0) == 0;
    bool has_news = is_wanted != analyst->is_wanted || keeper->home.board->generation != analyst->generation;
    analyst->is_wanted = is_wanted;
    analyst->generation = keeper->home.board->generation;
    bool starts = !analyst->pid && (has_news || analyst->options.metrics || age_s >= START_AFTER_S);
    if (starts)
        start(keeper);
    struct analyst_news news = {analyst->most_bytes, analyst->generation};
    if (analyst->pid && !has_ended(analyst, 0) && (has_news || starts) && write(analyst->pipe, &news, sizeof news) < 0)
        return; /* it has unread news */
}

void analyst_finish(struct keeper *keeper)
{
    struct analyst *analyst = &keeper->analyst;
    analyst_tend(keeper, 0);
    if (analyst->pid <= 0)
        return;
    close(analyst->pipe);
    if (!has_ended(analyst, analyst->options.metrics || analyst->generation ? FINISH_LIMIT_US : 0)) {
        kill(analyst->pid, SIGKILL);
        waitpid(analyst->pid, NULL, 0);
    }
}
