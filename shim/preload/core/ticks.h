/* The clock of fast calls: the CPU's own counter where the kernel trusts it, at under half the cost of st_now. */
#ifndef STALLTRACE_TICKS_H
#define STALLTRACE_TICKS_H

#include "shared/shim.h"

extern bool st_ticks_are_cycles;
extern _Atomic float st_tick_ns; /* 0 until it has been measured */

void st_ticks_init(void);

/* The nanoseconds since `began`. Also gives st_now's reading, and corrects st_tick_ns. */
uint64_t st_ticks_since(uint64_t began, uint64_t *now);

static inline uint64_t st_ticks(void)
{
#if defined(__x86_64__)
    if (st_ticks_are_cycles)
        return __builtin_ia32_rdtsc();
#endif
    return st_now();
}

#endif
