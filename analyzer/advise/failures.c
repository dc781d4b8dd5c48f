/* The words of each failure and warning. */
#include "advise/words.h"

#include <signal.h>

static const char *who_ran_out(const struct words *words)
{
    return words->finding->exhaustion.in_trainer ? "the trainer" : "a worker";
}

void words_for_shm_full(struct words *words)
{
    const struct exhaustion_evidence *shm = &words->finding->exhaustion;
    words->title = "/dev/shm is full.";
    SAY(words->evidence, "/dev/shm holds %s and had no room for %s's batch; %s was in use: %s",
        say_bytes((double)shm->limit), who_ran_out(words), say_bytes((double)shm->used), words->finding->subject);
    SAY(words->fix, "Enlarge it (docker run --shm-size, or an emptyDir in memory on Kubernetes), or lower num_workers, "
                    "prefetch_factor or the batch size. Clone any batch that the loop keeps.");
}

void words_for_fd_limit(struct words *words)
{
    const struct exhaustion_evidence *table = &words->finding->exhaustion;
    words->title = "A process ran out of file descriptors.";
    SAY(words->evidence, "%s (pid %d) had %s descriptors open of a limit of %s: %s", who_ran_out(words), table->pid,
        say_count((double)table->used), say_count((double)table->limit), words->finding->subject);
    if (table->by_shared_tensors)
        SAY(words->fix, "Each tensor from a worker holds a descriptor for as long as it is kept: keep batch.clone() "
                        "instead, or raise `ulimit -n`.");
    else
        SAY(words->fix, "Close what is opened for each sample, or raise `ulimit -n`.");
}

static const char *say_last_act(const struct death_evidence *death)
{
    switch (death->last_act) {
    case LAST_ACT_STARTING:
        return " before its first batch";
    case LAST_ACT_IN_BATCH:
        return intern_printf(" in batch %d", death->batch);
    case LAST_ACT_AFTER_BATCH:
        return intern_printf(" after finishing batch %d", death->batch);
    case LAST_ACT_ENDING:
        return " while ending";
    case LAST_ACT_UNKNOWN:
        break;
    }
    return "";
}

void words_for_worker_died(struct words *words)
{
    const struct death_evidence *death = &words->finding->death;
    words->title = "A worker died.";
    SAY(words->evidence, "worker %d (pid %d) ", death->worker, death->pid);
    if (death->signal)
        SAY(words->evidence, "was killed by signal %d (%s)", death->signal, g_strsignal(death->signal));
    else
        SAY(words->evidence, "exited with status %d", death->status);
    SAY(words->evidence, "%s", say_last_act(death));
    if (death->private_kb)
        SAY(words->evidence, ", with %s of private memory", say_bytes((double)death->private_kb * 1024));
    else
        SAY(words->evidence, "; it ended before its memory was measured");
    if (death->signal == SIGKILL)
        SAY(words->fix, "SIGKILL is how the kernel ends a process when memory runs out: check dmesg or the container's "
                        "memory limit, and lower num_workers, prefetch_factor or the batch size.");
    else
        SAY(words->fix, "Run that batch with num_workers=0 and PYTHONFAULTHANDLER=1 to see the crash. The line shown "
                        "is the last one sampled.");
}

static const char *fix_for_hang(const struct hang_evidence *hang)
{
    if (hang->without_task)
        return "The worker has no task, so the batch was lost on its way: look in the job's output for an error from a "
               "queue's feeder thread.";
    if (hang->state != ST_LOCK)
        return "This line does not return: give it a timeout, or find the sample that makes it stick.";
    if (hang->forked)
        return "A lock that another thread held at fork stays held forever. Start that thread after the workers, make "
               "a new lock in worker_init_fn, or use multiprocessing_context=\"spawn\".";
    return "Find who holds the lock that this line waits for.";
}

void words_for_hang(struct words *words)
{
    const struct hang_evidence *hang = &words->finding->hang;
    words->title = "The loader hangs.";
    SAY(words->evidence, "the trainer (pid %d) %s %s, from %s into the trace, ", words->loader->pid,
        hang->timed_out ? "timed out after" : "has waited", say_time(words->finding->seconds), say_time(hang->from_s));
    if (hang->phase == ST_PHASE_NEXT)
        SAY(words->evidence, "for batch %d", hang->batch);
    else
        SAY(words->evidence, "%s", hang->phase == ST_PHASE_ITER ? "in iter(loader)" : "for its workers to end");
    if (hang->tid)
        SAY(words->evidence, " from worker %d (%s %d), which", hang->worker,
            words->loader->has_thread_workers ? "thread" : "pid", hang->tid);
    else
        SAY(words->evidence, ", and itself");
    SAY(words->evidence, " is in the state %s", state_names[hang->state]);
    SAY(words->fix, "%s", fix_for_hang(hang));
}

void words_for_memory_growth(struct words *words)
{
    const struct growth_evidence *growth = &words->finding->growth;
    words->title = "A worker's memory keeps growing.";
    SAY(words->evidence, "worker %d's private memory grew by %s to %s in %s, and was still growing", growth->worker,
        say_bytes(growth->grown_bytes), say_bytes(growth->bytes), say_time(growth->over_s));
    SAY(words->fix, "Look for a cache without a limit. A forked worker also copies each Python object that it touches: "
                    "keep large lists as NumPy or Arrow arrays.");
}
