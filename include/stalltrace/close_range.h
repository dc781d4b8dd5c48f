/* close_range, which is newer than the headers that the wheel is built with. */
#ifndef STALLTRACE_CLOSE_RANGE_H
#define STALLTRACE_CLOSE_RANGE_H

#include <stdbool.h>
#include <unistd.h>

#define ST_SYS_CLOSE_RANGE 436 /* on x86-64 and aarch64 alike */
#define ST_CLOSE_RANGE_UNSHARE 2U

/* Gives this thread a descriptor table of its own, without those from `first` on. Needs Linux 5.9. */
static inline bool st_unshare_and_close_from(unsigned first)
{
    return syscall(ST_SYS_CLOSE_RANGE, first, ~0U, ST_CLOSE_RANGE_UNSHARE) == 0;
}

#endif
