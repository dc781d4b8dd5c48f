#include "cpython/lines.h"

enum { FIRST_ONE_LINE_FORM = 10, NO_COLUMNS_FORM = 13, LONG_FORM = 14, NO_LINE = -128 };

/* 3.9: pairs of an offset step and a line step, where the line changes after the offset step. */
static long from_steps(const unsigned char *table, size_t size, long line, long offset)
{
    for (size_t i = 0; i + 1 < size && (offset -= table[i]) >= 0; i += 2)
        line += (signed char)table[i + 1];
    return line;
}

/* 3.10: pairs of a range's length and its line step. */
static long from_ranges(const unsigned char *table, size_t size, long line, long offset)
{
    for (size_t i = 0; i + 1 < size && offset >= 0; i += 2) {
        if ((signed char)table[i + 1] != NO_LINE)
            line += (signed char)table[i + 1];
        offset -= table[i];
    }
    return line;
}

static long signed_varint(const unsigned char *bytes, size_t size)
{
    unsigned long value = 0;
    for (size_t i = 0; i < size && i < 5; i++) {
        value |= (unsigned long)(bytes[i] & 63) << (6 * i);
        if (!(bytes[i] & 64))
            break;
    }
    return value & 1 ? -(long)(value >> 1) : (long)(value >> 1);
}

/* 3.11 and later: entries that begin with a byte whose top bit is set, and that holds their form and length. */
static long from_locations(const unsigned char *table, size_t size, long line, long offset)
{
    for (size_t i = 0; i < size && offset >= 0; i++) {
        if (!(table[i] & 128))
            continue;
        int form = (table[i] >> 3) & 15;
        if (form == NO_COLUMNS_FORM || form == LONG_FORM)
            line += signed_varint(table + i + 1, size - i - 1);
        else if (form >= FIRST_ONE_LINE_FORM && form < NO_COLUMNS_FORM)
            line += form - FIRST_ONE_LINE_FORM;
        offset -= 2L * ((table[i] & 7) + 1);
    }
    return line;
}

uint32_t st_line_at(int minor, const unsigned char *table, size_t size, int first_line, long offset)
{
    long line = minor >= 11   ? from_locations(table, size, first_line, offset)
                : minor == 10 ? from_ranges(table, size, first_line, offset)
                              : from_steps(table, size, first_line, offset);
    return line > 0 ? (uint32_t)line : 1;
}
