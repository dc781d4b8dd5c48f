/* A loop that waits for batches which worker threads compute. Usage: crunch THREADS */
#include <pthread.h>
#include <semaphore.h>
#include <stalltrace.h>
#include <stdlib.h>
#include <time.h>

#define BATCHES 48
#define BATCH_NS 30000000L

static sem_t ready;

static long thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void *produce(void *unused)
{
    for (long due = BATCH_NS;; due += BATCH_NS) {
        while (thread_ns() < due)
            continue;
        sem_post(&ready);
    }
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    sem_init(&ready, 0, 0);
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 1; left > 0; left--)
        pthread_create(&thread, NULL, produce, NULL);
    for (int batch = 0; batch < BATCHES; batch++) {
        stalltrace_wait_begin("crunch");
        sem_wait(&ready);
        stalltrace_wait_end(1);
    }
    return 0;
}
