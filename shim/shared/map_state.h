/* Maps a recorder's shared state: NULL unless it is this user's, and recording. */
#ifndef STALLTRACE_MAP_STATE_H
#define STALLTRACE_MAP_STATE_H

#include <fcntl.h>
#include <stalltrace/shared_state.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static inline struct st_shared_state *st_map_shared_state(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return NULL;
    struct st_shared_state *shared = MAP_FAILED;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && status.st_size >= (off_t)sizeof *shared)
        shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (shared == MAP_FAILED)
        return NULL;
    if (shared->magic == ST_SHARED_MAGIC && shared->recording)
        return shared;
    munmap(shared, sizeof *shared);
    return NULL;
}

#endif
