#include "cpython/lines.h"
#include "cpython/layouts.h"

enum { FIRST_ONE_LINE_FORM = 10, NO_COLUMNS_FORM = 13, LONG_FORM = 14, NO_LINE = -128 };
enum { ENTRY_START = 0x80, FORM_SHIFT = 3, FORM_MASK = 15, LENGTH_MASK = 7 };
enum { VARINT_BITS = 6, VARINT_MASK = 0x3f, VARINT_CONTINUES = 0x40, LONGEST_VARINT = 5 };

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
    for (size_t i = 0; i < size && i < LONGEST_VARINT; i++) {
        value |= (unsigned long)(bytes[i] & VARINT_MASK) << (VARINT_BITS * i);
        if (!(bytes[i] & VARINT_CONTINUES))
            break;
    }
    return value & 1 ? -(long)(value >> 1) : (long)(value >> 1);
}

/* 3.11 and later: entries that begin with a byte whose top bit is set, and that holds their form and length. */
static long from_locations(const unsigned char *table, size_t size, long line, long offset)
{
    for (size_t i = 0; i < size && offset >= 0; i++) {
        if (!(table[i] & ENTRY_START))
            continue;
        int form = (table[i] >> FORM_SHIFT) & FORM_MASK;
        if (form == NO_COLUMNS_FORM || form == LONG_FORM)
            line += signed_varint(table + i + 1, size - i - 1);
        else if (form >= FIRST_ONE_LINE_FORM && form < NO_COLUMNS_FORM)
            line += form - FIRST_ONE_LINE_FORM;
        offset -= PY_INSTRUCTION_BYTES * ((table[i] & LENGTH_MASK) + 1L);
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
