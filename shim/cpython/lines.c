#include "cpython/lines.h"
#include "cpython/layouts.h"

enum { FIRST_ONE_LINE_FORM = 10, NO_COLUMNS_FORM = 13, LONG_FORM = 14, NO_LINE = -128 };
enum { COLUMNS_PER_SHORT_FORM = 8, SHORT_COLUMN_SHIFT = 4, SHORT_COLUMN_MASK = 7, SHORT_WIDTH_MASK = 15 };
enum { FORM_SHIFT = 3, FORM_MASK = 15, LENGTH_MASK = 7 };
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

static long take_byte(struct st_locations *from)
{
    return from->at < from->size ? from->table[from->at++] : 0;
}

static long take_varint(struct st_locations *from)
{
    long value = 0;
    for (long i = 0, byte = VARINT_CONTINUES; i < LONGEST_VARINT && (byte & VARINT_CONTINUES); i++) {
        byte = take_byte(from);
        value |= (byte & VARINT_MASK) << (VARINT_BITS * i);
    }
    return value;
}

static uint64_t place(long line, long column)
{
    return (uint64_t)line << 32 | (uint32_t)column;
}

/* 3.11 and later: an entry begins with a byte that holds its form and its length. */
static struct st_location take_entry(struct st_locations *from)
{
    long head = take_byte(from);
    long form = (head >> FORM_SHIFT) & FORM_MASK;
    long lines = 0;
    long column = 0;
    long end_column = 0;
    from->units += (size_t)(head & LENGTH_MASK) + 1;
    if (form < FIRST_ONE_LINE_FORM) {
        long both = take_byte(from);
        column = form * COLUMNS_PER_SHORT_FORM + ((both >> SHORT_COLUMN_SHIFT) & SHORT_COLUMN_MASK);
        end_column = column + (both & SHORT_WIDTH_MASK);
    } else if (form < NO_COLUMNS_FORM) {
        from->line += form - FIRST_ONE_LINE_FORM;
        column = take_byte(from);
        end_column = take_byte(from);
    } else if (form <= LONG_FORM) {
        long step = take_varint(from);
        from->line += step & 1 ? -(step >> 1) : step >> 1;
    }
    if (form == LONG_FORM) { /* its columns count from 1 */
        lines = take_varint(from);
        column = take_varint(from) - 1;
        end_column = take_varint(from) - 1;
    }
    bool has_columns = column >= 0 && end_column >= 0 && (lines || end_column > column);
    return has_columns ? (struct st_location){place(from->line, column), place(from->line + lines, end_column)}
                       : (struct st_location){0, 0};
}

struct st_location st_location_at(struct st_locations *locations, size_t unit)
{
    while (locations->units <= unit && locations->at < locations->size)
        locations->last = take_entry(locations);
    return locations->units > unit ? locations->last : (struct st_location){0, 0};
}

static long from_locations(const unsigned char *table, size_t size, long line, long offset)
{
    struct st_locations locations = {.table = table, .size = size, .line = line};
    if (offset >= 0)
        st_location_at(&locations, (size_t)offset / PY_INSTRUCTION_BYTES);
    return locations.line;
}

uint32_t st_line_at(int minor, const unsigned char *table, size_t size, int first_line, long offset)
{
    long line = minor >= 11   ? from_locations(table, size, first_line, offset)
                : minor == 10 ? from_ranges(table, size, first_line, offset)
                              : from_steps(table, size, first_line, offset);
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 1;
}
