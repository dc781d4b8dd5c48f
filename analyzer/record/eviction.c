#include "record/eviction.h"

#include "base/containers.h"
#include "record/chunks.h"
#include "record/layout.h"
#include "record/recording.h"
#include "record/summarizer.h"
#include "record/task.h"
#include "record/tree.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

uint64_t eviction_size(int trace, const GArray *ended)
{
    uint64_t size = 0;
    EACH(const struct ended_recording, recording, ended)
        size += tree_size(trace, recording->name);
    return size;
}

static void summarize(int folder)
{
    pid_t pid = task_fork_follower();
    if (pid == 0) {
        summarizer_lower_priority();
        if (fchdir(folder) == 0)
            execl(layout_executable(), "stalltrace", "summarize", "--to-end", ".", (char *)NULL);
        _exit(1);
    }
    if (pid > 0)
        waitpid(pid, NULL, 0);
}

/* A journal's time says when its recorder last lived, so it is put back. */
static void note_trimmed(const struct recording_folder *recording)
{
    struct stat status;
    if (fstat(recording->journal, &status) != 0)
        return;
    recording_note(recording, ST_JOURNAL_TRIMMED, "%s", "");
    futimens(recording->journal, (struct timespec[]){status.st_atim, status.st_mtim});
}

/* Each recorder of the new attempt does the same. The one that holds a folder's lock works, and the others follow. */
static void evict(int trace, const GArray *ended, uint64_t limit)
{
    uint64_t later = eviction_size(trace, ended);
    uint64_t earlier = 0;
    EACH(const struct ended_recording, each, ended) {
        struct recording_folder recording = {.fd = openat(trace, each->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)};
        later -= MIN(later, tree_size(recording.fd, "."));
        flock(recording.fd, LOCK_EX);
        recording.journal = openat(recording.fd, ST_JOURNAL_FILE, O_WRONLY | O_APPEND | O_NOFOLLOW);
        if (earlier + tree_size(recording.fd, ".") + later > limit && recording.journal >= 0)
            summarize(recording.fd);
        uint64_t total = earlier + tree_size(recording.fd, ".") + later;
        if (total > limit && recording.journal >= 0 && chunks_delete(recording.fd, NULL, 0, total - limit))
            note_trimmed(&recording);
        earlier += tree_size(recording.fd, ".");
        close(recording.journal);
        close(recording.fd);
    }
}

pid_t eviction_start(int trace, const GArray *ended, uint64_t limit)
{
    pid_t pid = task_fork_follower();
    if (pid == 0) {
        task_close_descriptors(trace);
        evict(trace, ended, limit);
        _exit(0);
    }
    return pid;
}
