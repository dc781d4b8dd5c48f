/* Which worker a thread is, of which loader, since which epoch. Only the trainer knows that by itself. */
#include "tracer/sample.h"

#define POSTING_LIFE \
    (60 * ST_SECOND) /* one that is older than the process by more was for an earlier owner of its pid */

static struct st_hiring own;

void st_staff_forget(void)
{
    own = (struct st_hiring){.worker = -1};
}

void st_staff_post(const struct st_worker *event)
{
    if (!shim->board)
        return;
    struct st_posting *posting = &shim->board->postings[(uint32_t)event->worker_pid % ST_BOARD_POSTINGS];
    posting->pid = 0;
    posting->time = event->time;
    posting->loader = event->loader;
    posting->epoch = event->epoch;
    posting->pid = event->worker_pid;
}

/* A forked worker was born inside its loader's iter(). Any other reads what the trainer has posted. */
static struct st_hiring hiring_of_process(void)
{
    if (own.worker < 0 && shim->forked_in.phase == ST_PHASE_ITER) {
        own = (struct st_hiring){shim->forked_in.loader, shim->forked_in.epoch, shim->worker_id};
    } else if (own.worker < 0 && shim->board) {
        const struct st_posting *posting = &shim->board->postings[(uint32_t)shim->pid % ST_BOARD_POSTINGS];
        uint64_t time = posting->pid == shim->pid ? posting->time : 0;
        struct st_hiring read = {posting->loader, posting->epoch, shim->worker_id};
        if (time && time + POSTING_LIFE > shim->started && posting->pid == shim->pid)
            own = read;
    }
    return own.worker < 0 ? (struct st_hiring){.worker = -1} : own;
}

struct st_hiring st_hiring_of(pid_t tid)
{
    if (tid == shim->pid && shim->is_worker)
        return hiring_of_process();
    const struct st_worker *hired = tid ? st_definitions_worker(tid) : NULL;
    return hired ? (struct st_hiring){hired->loader, hired->epoch, hired->worker} : (struct st_hiring){.worker = -1};
}
