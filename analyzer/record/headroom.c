#include "record/headroom.h"

#include "base/problem.h"
#include "record/launch.h"
#include "record/tree.h"

#include <fcntl.h>
#include <unistd.h>

/* Linux counts processes and threads alike, as tasks. */
/* The daemons' 28, `run`, its witness, the supervisor, its summarizer's two, and a report or a step of the
 * supervisor's. */
#define RECORDER_TASKS 38
#define TRACED_PROCESS 4     /* a process and the tracer's three threads */
#define LEAST_ROOM 64        /* for the job: a trainer and 15 workers, if none has other threads */
#define COMFORTABLE_ROOM 256 /* with less, the user is told what recording takes */
#define AMPLE_ROOM 4096      /* with as much, the job's limit is left as it is */
#define UNLIMITED (INT64_MAX / 8)

struct limit {
    int64_t most, used;
    const char *name, *way_out;
};

static int64_t number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? g_ascii_strtoll(at + strlen(label), NULL, 10) : -1;
}

static int64_t tasks_of_user(void)
{
    int64_t tasks = 0;
    g_auto(GStrv) names = tree_list(AT_FDCWD, "/proc");
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename("/proc", *name, "status", NULL);
        g_autofree char *status = NULL;
        if (g_ascii_isdigit(**name) && g_file_get_contents(path, &status, NULL, NULL) &&
            number_after(status, "\nUid:") == getuid())
            tasks += MAX(number_after(status, "\nThreads:"), 1);
    }
    return tasks;
}

/* This one, and those of the launch's other ranks here whose threads are not yet among the tasks in use. */
static unsigned recorders_to_come(void)
{
    unsigned to_come = launch_local_ranks();
    g_auto(GStrv) names = to_come > 1 ? tree_list(AT_FDCWD, "/proc") : NULL;
    for (char **name = names; to_come > 1 && *name; name++) {
        g_autofree char *path = g_build_filename("/proc", *name, "comm", NULL);
        g_autofree char *program = NULL;
        to_come -= g_file_get_contents(path, &program, NULL, NULL) && g_str_equal(program, "lttng-consumerd\n");
    }
    return to_come;
}

static int64_t read_count(const char *folder, const char *name, int64_t otherwise)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    bool is_number = g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text);
    return is_number ? g_ascii_strtoll(text, NULL, 10) : otherwise;
}

static int64_t room_under(struct limit limit)
{
    return limit.most - limit.used;
}

static void tighten_by_ancestors(struct limit *limit, const char *mount, char *group)
{
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *folder = g_strconcat(mount, group, NULL);
        int64_t most = read_count(folder, "pids.max", UNLIMITED);
        int64_t used = read_count(folder, "pids.current", 0);
        if (most - used < room_under(*limit)) {
            limit->most = most;
            limit->used = used;
        }
    }
}

static struct limit cgroup_limit(void)
{
    struct limit limit = {UNLIMITED, 0, "the cgroup's pids.max", "the container's --pids-limit or systemd's TasksMax"};
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = g_strsplit(g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL) ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* number, controllers (none in version 2), path */
        if (g_strv_length(fields) == 3 && (!*fields[1] || g_str_equal(fields[1], "pids")))
            tighten_by_ancestors(&limit, *fields[1] ? "/sys/fs/cgroup/pids" : "/sys/fs/cgroup", fields[2]);
    }
    return limit;
}

static enum headroom_verdict judge(struct limit limit, int64_t recorders_tasks)
{
    int64_t left = room_under(limit) - recorders_tasks;
    if (left >= COMFORTABLE_ROOM)
        return HEADROOM_AMPLE;
    bool enough = left >= LEAST_ROOM;
    problem_set("the process limit is %s: %s allows %" G_GINT64_FORMAT " processes and threads, with %" G_GINT64_FORMAT
                " in use. Recording takes %" G_GINT64_FORMAT
                " more, and %d in each Python process. Raise it to %" G_GINT64_FORMAT " or more, with %s.",
                enough ? "tight" : "too low", limit.name, limit.most, limit.used, recorders_tasks, TRACED_PROCESS - 1,
                limit.used + recorders_tasks + (enough ? COMFORTABLE_ROOM : LEAST_ROOM), limit.way_out);
    return enough ? HEADROOM_TIGHT : HEADROOM_TOO_LITTLE;
}

/* Raises `limit` by what recording can take. Returns what is in the way if that cannot be done in full. */
static struct limit make_up_for(struct rlimit *limit, int64_t recorders_tasks, bool may_raise)
{
    struct limit none = {.most = UNLIMITED};
    if (getuid() == 0 || limit->rlim_cur >= UNLIMITED) /* root is exempt, and its daemons count for another user */
        return none;
    struct limit user = {(int64_t)limit->rlim_cur, tasks_of_user(), "`ulimit -u`", "ulimit or in limits.conf"};
    if (room_under(user) >= AMPLE_ROOM || !may_raise)
        return user;
    rlim_t wanted = limit->rlim_cur * TRACED_PROCESS + (rlim_t)recorders_tasks;
    limit->rlim_cur = MIN(wanted, limit->rlim_max);
    user.most = (int64_t)limit->rlim_cur;
    return limit->rlim_cur == wanted ? none : user;
}

struct headroom headroom_measure(bool starts_job)
{
    struct headroom headroom = {0};
    getrlimit(RLIMIT_NPROC, &headroom.callers);
    headroom.jobs = headroom.callers;
    int64_t to_come = (int64_t)RECORDER_TASKS * recorders_to_come();
    struct limit user = make_up_for(&headroom.jobs, (int64_t)RECORDER_TASKS * launch_local_ranks(), starts_job);
    struct limit cgroup = cgroup_limit();
    headroom.verdict = judge(room_under(user) < room_under(cgroup) ? user : cgroup, to_come);
    return headroom;
}

void headroom_lift(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NPROC, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NPROC, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) != 0)
        setrlimit(RLIMIT_NPROC, &limit);
}
