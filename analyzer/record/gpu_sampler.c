#include "record/gpu_sampler.h"

#include "base/containers.h"
#include "record/gpu_users.h"
#include "record/layout.h"
#include "record/task.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stalltrace/events.h>
#include <sys/prctl.h>
#include <unistd.h>

#define POLL_MS 150 /* under NVML's shortest sample period, so that it misses none */
#define POLLS_PER_EVENT 3
#define LONGEST_POLL_NS 2000000000ULL /* after a longer call, NVML's latest period says nothing of the rest */
#define EARLY_EVENTS 128              /* for a minute, the job's processes are looked at for every second event, */
#define EVENTS_PER_SCAN 16            /* and then for one in this many */
#define FINISH_LIMIT_US 300000

typedef void fire_fn(enum st_event_type type, void *event);

struct sampling {
    const char *home;
    fire_fn *fire;
    int count;
    struct gpu gpus[MOST_GPUS];
    struct st_gpu events[MOST_GPUS]; /* as they are summed */
    uint64_t opened, used;           /* by any of the job's processes: ever, and now */
};

static uint64_t now_ns(void)
{
    return (uint64_t)g_get_monotonic_time() * 1000;
}

/* CUDA opens every device that it can see. Those that the job computes on have gained a process since. */
static uint64_t narrowed(const struct sampling *sampling, const struct gpu_user *user)
{
    uint64_t with_context = 0;
    for (int i = 0; i < sampling->count; i++)
        with_context |= (uint64_t)(sampling->events[i].processes > sampling->events[i].strangers) << i;
    uint64_t devices = user->devices & with_context ? user->devices & with_context : user->devices;
    return user->by_rank & devices ? user->by_rank & devices : devices;
}

/* A process that had a context before the job could is a stranger's. So the counts are taken first. */
static void scan(struct sampling *sampling, bool is_first)
{
    for (int i = 0; i < sampling->count; i++)
        sampling->events[i].processes = nvml_processes(&sampling->gpus[i]);
    g_autoptr(GArray) users = gpu_users_find(sampling->home, sampling->gpus, sampling->count);
    EACH(struct gpu_user, user, users)
        sampling->opened |= user->has_opened ? user->devices : 0;
    for (int i = 0; i < sampling->count; i++) {
        struct st_gpu *event = &sampling->events[i];
        bool may_be_ours = sampling->opened >> i & 1;
        event->strangers = is_first && !may_be_ours ? event->processes : MIN(event->strangers, event->processes);
    }
    sampling->used = 0;
    EACH(struct gpu_user, user, users) {
        uint64_t devices = narrowed(sampling, user);
        struct st_gpu_user event = {getpid(), getpid(), now_ns(), user->pid, 0, user->has_opened};
        for (int i = 0; i < sampling->count; i++)
            event.devices |= (devices >> i & 1) << sampling->gpus[i].index;
        sampling->used |= devices;
        sampling->fire(ST_EVENT_gpu_user, &event);
    }
}

static void poll_devices(struct sampling *sampling, uint64_t since)
{
    for (int i = 0; i < sampling->count; i++) {
        struct st_gpu *event = &sampling->events[i];
        double share = 0;
        if (!(sampling->used >> i & 1))
            continue;
        uint32_t error = nvml_busy_share(&sampling->gpus[i], &share);
        uint64_t elapsed = now_ns() - since;
        event->error = error ? error : event->error;
        if (!error && elapsed <= LONGEST_POLL_NS) {
            event->duration_ns += elapsed;
            event->busy_ns += (uint64_t)(share * (double)elapsed);
        }
    }
}

static void fire_sums(struct sampling *sampling)
{
    for (int i = 0; i < sampling->count; i++) {
        const struct gpu *gpu = &sampling->gpus[i];
        struct st_gpu *event = &sampling->events[i];
        *event = (struct st_gpu){
            getpid(),           getpid(),       now_ns(),         gpu->index,       gpu->uuid,           gpu->name,
            event->duration_ns, event->busy_ns, event->processes, event->strangers, gpu->is_partitioned, event->error};
        if (sampling->used >> i & 1)
            sampling->fire(ST_EVENT_gpu, event);
        event->duration_ns = event->busy_ns = event->error = 0;
    }
}

static void sample(const char *home, int supervisor)
{
    static struct sampling sampling;
    sampling.home = home;
    sampling.count = nvml_open(sampling.gpus);
    g_autofree char *path = g_build_filename(layout_libraries(), LAYOUT_TRACER, NULL);
    setenv("LTTNG_HOME", home, 1);
    setenv("LTTNG_UST_WITHOUT_BADDR_STATEDUMP", "1", 1);
    void *tracer = sampling.count ? dlopen(path, RTLD_NOW) : NULL;
    sampling.fire = tracer ? dlsym(tracer, "stalltrace_fire") : NULL;
    uint64_t since = now_ns();
    bool goes_on = sampling.fire;
    for (uint64_t events = 0; goes_on; events++) {
        if (events % (events < EARLY_EVENTS ? 2 : EVENTS_PER_SCAN) == 0 || !sampling.used)
            scan(&sampling, !events);
        for (int polls = 0; polls < POLLS_PER_EVENT && goes_on; polls++) {
            goes_on = poll(&(struct pollfd){.fd = supervisor, .events = POLLIN}, 1, POLL_MS) == 0;
            uint64_t begun = now_ns();
            poll_devices(&sampling, since);
            since = begun;
        }
        fire_sums(&sampling);
    }
}

void gpu_sampler_start(struct gpu_sampler *sampler, const char *home)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    *sampler = (struct gpu_sampler){task_fork_follower(), ends[1]};
    if (sampler->pid == 0) {
        task_close_descriptors(ends[0]);
        prctl(PR_SET_NAME, "stalltrace-gpu");
        sample(home, ends[0]);
        _exit(0);
    }
    close(ends[0]);
}

void gpu_sampler_reap(struct gpu_sampler *sampler)
{
    if (sampler->pid > 0 && task_has_ended(sampler->pid, 0))
        sampler->pid = 0;
}

/* One that is stuck in the driver may not even die, so it is not waited for. */
void gpu_sampler_finish(struct gpu_sampler *sampler)
{
    if (sampler->pid <= 0)
        return;
    close(sampler->pipe);
    if (!task_has_ended(sampler->pid, FINISH_LIMIT_US))
        kill(sampler->pid, SIGKILL);
}
