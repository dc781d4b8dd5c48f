#ifndef STALLTRACE_LINES_H
#define STALLTRACE_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The line of the instruction at a byte offset, by the line table of CPython 3.`minor`. Any table is safe to pass. */
uint32_t st_line_at(int minor, const unsigned char *table, size_t size, int first_line, long offset);

/* A place in the source as one number, which sorts by line and then by column. Both are 0 where a table has none. */
struct st_location {
    uint64_t begin, end;
};

/* Goes through the table of CPython 3.11 or later. Begin with all but its first three members zero. */
struct st_locations {
    const unsigned char *table;
    size_t size;
    long line;
    size_t at, units; /* the bytes that have been read, and the instructions that those cover */
    struct st_location last;
};
struct st_location st_location_at(struct st_locations *locations, size_t unit); /* units must not go back */

#endif
