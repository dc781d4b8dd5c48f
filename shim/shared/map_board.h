/* Maps a recorder's board: NULL unless it is this user's, and recording. */
#ifndef STALLTRACE_MAP_BOARD_H
#define STALLTRACE_MAP_BOARD_H

#include <fcntl.h>
#include <stalltrace/board.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static inline struct st_board *st_map_board(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return NULL;
    struct st_board *board = MAP_FAILED;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && status.st_size >= (off_t)sizeof *board)
        board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (board == MAP_FAILED)
        return NULL;
    if (board->magic == ST_BOARD_MAGIC && board->recording)
        return board;
    munmap(board, sizeof *board);
    return NULL;
}

#endif
