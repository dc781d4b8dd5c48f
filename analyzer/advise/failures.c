/* The words of each failure and warning. */
#include "advise/words.h"
#include "diagnosis/thresholds.h"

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

/* Memory is blamed only if the kernel killed for it, or if it was short. */
static void explain_kill(struct words *words, const char *for_memory)
{
    const struct death_evidence *death = &words->finding->death;
    const char *left = say_bytes((double)death->left_kb * 1024);
    if (death->oom_kills) {
        SAY(words->evidence, "; the kernel killed a process for lack of memory at that time");
        SAY(words->fix, "%s", for_memory);
    } else if (death->memory_was_short) {
        SAY(words->evidence, "; memory was short, with %s left", left);
        SAY(words->fix, "A scheduler or a daemon may have killed it for memory: look in its log. %s", for_memory);
    } else if (death->knows_memory) {
        SAY(words->evidence, "; memory was not short (%s left), and the kernel killed nothing for it", left);
        SAY(words->fix, "Some process sent SIGKILL: look in the logs of the scheduler, the launcher and any watchdog.");
    } else {
        SAY(words->fix, "The trace does not show who sent SIGKILL: look in dmesg and in the scheduler's log.");
    }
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
        explain_kill(words, "Give the job more memory, or lower num_workers or prefetch_factor.");
    else if (death->signal && !signal_is_crash(death->signal))
        SAY(words->fix, "This was no crash: find what sends the signal to this worker.");
    else
        SAY(words->fix, "Run that batch with num_workers=0 and PYTHONFAULTHANDLER=1 to see the crash. The line shown "
                        "is the last one sampled.");
}

static void say_exception(struct words *words, const char *who)
{
    const struct finding *finding = words->finding;
    const struct death_evidence *death = &finding->death;
    const char *place = finding->where.count ? intern_printf(" in %s", say_place(finding->where.places)) : "";
    words->title = intern_printf("%s was ended by %s%s.", who, finding->subject, place);
    if (death->worker >= 0)
        SAY(words->evidence, "; worker %d raised it", death->worker);
    else if (death->from_loader)
        SAY(words->evidence, "; the loader raised it");
    if (strstr(finding->subject, "MemoryError") && death->private_kb)
        SAY(words->evidence, "; it had %s of host memory", say_bytes((double)death->private_kb * 1024));
    SAY(words->fix, "The traceback is in the job's own output.%s",
        death->worker >= 0 ? " Run with num_workers=0 to debug the sample." : "");
}

static void say_signal(struct words *words, const char *who)
{
    const struct death_evidence *death = &words->finding->death;
    words->title = intern_printf("%s was killed by signal %d (%s).", who, death->signal, g_strsignal(death->signal));
    if (death->signal != SIGKILL) {
        SAY(words->fix, "Run with PYTHONFAULTHANDLER=1 to see the crash. The line shown is the last one sampled.");
        return;
    }
    if (death->private_kb)
        SAY(words->evidence, ", with %s of memory", say_bytes((double)death->private_kb * 1024));
    if (death->earlier_kb && death->private_kb >= death->earlier_kb + GROWTH_KB)
        SAY(words->evidence, ", up from %s after its first batches", say_bytes((double)death->earlier_kb * 1024));
    explain_kill(words, "Give the job more memory, or find what it keeps.");
}

void words_for_trainer_died(struct words *words)
{
    const struct death_evidence *death = &words->finding->death;
    const char *who = death->rank >= 0 ? intern_printf("Rank %d", death->rank) : "The trainer";
    SAY(words->evidence, "pid %d ended %s into the trace", death->pid, say_time(death->at_s));
    if (death->batches)
        SAY(words->evidence, ", after %s batch%s", say_count((double)death->batches), death->batches == 1 ? "" : "es");
    if (words->finding->subject)
        say_exception(words, who);
    else
        say_signal(words, who);
}

void words_for_memory_growth(struct words *words)
{
    const struct growth_evidence *growth = &words->finding->growth;
    words->title = "A worker's memory keeps growing.";
    SAY(words->evidence, "worker %d's private memory grew by %s to %s in %s, and was still growing", growth->worker,
        say_bytes(growth->grown_bytes), say_bytes(growth->bytes), say_time(growth->over_s));
    SAY(words->fix, "Look for a cache without a limit, or for a list that each sample adds to.");
}
