#include "preload/core/ticks.h"

#include <fcntl.h>
#include <string.h>

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define UNINTERRUPTED_TICKS 5000

bool st_ticks_are_cycles;
_Atomic float st_tick_ns;

static uint64_t first_ticks, first_ns;

/* Tries again if the thread was interrupted between the two clocks. */
static uint64_t read_both(uint64_t *now)
{
    for (int tries = 3;; tries--) {
        uint64_t before = st_ticks();
        *now = st_now();
        uint64_t after = st_ticks();
        if (after - before < UNINTERRUPTED_TICKS || !tries)
            return after;
    }
}

void st_ticks_init(void)
{
    char source[8] = "";
    int fd = open(CLOCK_SOURCE, O_RDONLY | O_CLOEXEC);
    st_ticks_are_cycles = fd >= 0 && read(fd, source, sizeof source - 1) > 0 && strcmp(source, "tsc\n") == 0;
    if (fd >= 0)
        close(fd);
    first_ticks = read_both(&first_ns);
}

/* The rate is that of the process's whole life, which includes the stretch that is being measured. */
uint64_t st_ticks_since(uint64_t began, uint64_t *now)
{
    uint64_t ticks = read_both(now);
    if (ticks <= began || began < first_ticks)
        return 0;
    double rate = (double)(*now - first_ns) / (double)(ticks - first_ticks);
    atomic_store_explicit(&st_tick_ns, (float)rate, memory_order_relaxed);
    return (uint64_t)((double)(ticks - began) * rate);
}
