#ifndef STALLTRACE_LINES_H
#define STALLTRACE_LINES_H

#include <stddef.h>
#include <stdint.h>

/* The line of the instruction at a byte offset, by the line table of CPython 3.`minor`. Any table is safe to pass. */
uint32_t st_line_at(int minor, const unsigned char *table, size_t size, int first_line, long offset);

#endif
