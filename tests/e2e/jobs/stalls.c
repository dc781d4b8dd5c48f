/* A thread that computes, and a main thread that waits long for it, between the calls of the public API. */
#include "check.h"

#include <stalltrace.h>
#include <time.h>

static int ends[2];

static void compute(void)
{
    struct timespec began;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &began);
    do {
        for (volatile int spin = 0; spin < 100000; spin++)
            ;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - began.tv_sec) * 1000 + (now.tv_nsec - began.tv_nsec) / 1000000 < 400);
}

static void *produce(void *unused)
{
    for (int i = 0; i < 3; i++) {
        compute();
        CHECK(write(ends[1], "b", 1) == 1);
    }
    close(ends[1]);
    return unused;
}

static pthread_t start_producer(void)
{
    return start(produce, NULL);
}

static int await_batch(void)
{
    char batch;
    stalltrace_wait_begin("train");
    stalltrace_wait_begin("inner");
    int got = read(ends[0], &batch, 1) == 1;
    stalltrace_wait_end(got);
    stalltrace_wait_end(got);
    return got;
}

int main(void)
{
    errno = EDOM;
    stalltrace_wait_end(1); /* without a beginning */
    stalltrace_wait_begin("validation");
    stalltrace_wait_end(1);
    CHECK(errno == EDOM && pipe(ends) == 0);
    pthread_t producer = start_producer();
    while (await_batch())
        puts("batch");
    await_batch();
    join(producer);
    return 0;
}
