/* Prints the CPU time of a one-byte read of /dev/zero in nanoseconds: the median of many short bursts. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define BURSTS 101
#define CALLS 5000

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int by_value(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

int main(void)
{
    double bursts[BURSTS];
    char byte;
    int fd = open("/dev/zero", O_RDONLY);
    for (int burst = 0; burst < BURSTS; burst++) {
        double began = cpu_ns();
        for (int call = 0; call < CALLS; call++)
            if (read(fd, &byte, 1) != 1)
                return 1;
        bursts[burst] = (cpu_ns() - began) / CALLS;
    }
    qsort(bursts, BURSTS, sizeof bursts[0], by_value);
    printf("{\"call_ns\": %.1f}\n", bursts[BURSTS / 2]);
    return 0;
}
