/* Which worker a thread is, of which loader, since which epoch. Only the trainer knows that by itself. */
#include "tracer/sample.h"

#define POSTING_LIFE \
    (60 * ST_SECOND) /* one that is older than the process by more was for an earlier owner of its pid */

static struct st_worker_identity own;

void st_identity_forget(void)
{
    own = (struct st_worker_identity){.worker = -1};
}

void st_identity_post(const struct st_worker *event)
{
    if (!shim->shared)
        return;
    struct st_posting *posting = &shim->shared->postings[(uint32_t)event->worker_pid % ST_SHARED_POSTINGS];
    posting->pid = 0;
    posting->time = event->time;
    posting->loader = event->loader;
    posting->epoch = event->epoch;
    posting->pid = event->worker_pid;
}

/* A forked worker was born inside its loader's iter(). Any other reads what the trainer has posted. */
static struct st_worker_identity identity_of_process(void)
{
    if (own.worker < 0 && shim->forked_in.phase == ST_PHASE_ITER) {
        own = (struct st_worker_identity){shim->forked_in.loader, shim->forked_in.epoch, shim->worker_id};
    } else if (own.worker < 0 && shim->shared) {
        const struct st_posting *posting = &shim->shared->postings[(uint32_t)shim->pid % ST_SHARED_POSTINGS];
        uint64_t time = posting->pid == shim->pid ? posting->time : 0;
        struct st_worker_identity read = {posting->loader, posting->epoch, shim->worker_id};
        if (time && time + POSTING_LIFE > shim->started && posting->pid == shim->pid)
            own = read;
    }
    return own.worker < 0 ? (struct st_worker_identity){.worker = -1} : own;
}

struct st_worker_identity st_identity_of(pid_t tid)
{
    if (tid == shim->pid && shim->is_worker)
        return identity_of_process();
    const struct st_worker *started = tid ? st_definitions_worker(tid) : NULL;
    return started ? (struct st_worker_identity){started->loader, started->epoch, started->worker}
                   : (struct st_worker_identity){.worker = -1};
}
