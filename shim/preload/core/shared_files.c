/* Files that a trainer opened before its loop and that fetches read. Forked workers would share their offsets. */
#include "preload/core/call.h"

#define WATCHED 4096 /* descriptors */

enum origin { IN_LOADER, BEFORE_LOADER, REGULAR_BEFORE_LOADER };

static uint8_t origins[WATCHED];

void st_note_opened(int fd)
{
    if (fd < WATCHED)
        origins[fd] = st_self->span.phase == ST_PHASE_NONE && !st_shim.is_worker ? BEFORE_LOADER : IN_LOADER;
}

void st_count_read_at_offset(int fd)
{
    if (fd < 0 || fd >= WATCHED || origins[fd] == IN_LOADER ||
        (st_self->span.phase != ST_PHASE_FETCH && st_self->span.phase != ST_PHASE_NEXT))
        return;
    if (origins[fd] == BEFORE_LOADER)
        origins[fd] = st_fd_inspect(fd, NULL) == ST_FD_FILE ? REGULAR_BEFORE_LOADER : IN_LOADER;
    st_self->shared_reads += origins[fd] == REGULAR_BEFORE_LOADER && st_fd_kind(fd) == ST_FD_FILE;
}
