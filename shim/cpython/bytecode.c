#include "cpython/bytecode.h"

#include <stdint.h>

#define FAILED INT32_MIN

struct reader {
    const struct py_layout *layout;
    const unsigned char *units;
    size_t count, at;
};

struct instruction {
    enum py_role role;
    uint16_t argument;
};

static bool has_more(const struct reader *reader)
{
    return reader->at < reader->count;
}

/* Takes an instruction's prefixes and caches with it, since a frame's position may be at any of them. */
static struct instruction take(struct reader *reader)
{
    struct instruction taken = {PY_PREFIX, 0};
    while (taken.role == PY_PREFIX && has_more(reader)) {
        const unsigned char *unit = reader->units + reader->at * PY_INSTRUCTION_BYTES;
        taken = (struct instruction){reader->layout->roles[unit[0]], (uint16_t)(taken.argument << 8 | unit[1])};
        reader->at += 1 + (size_t)(reader->layout->caches[unit[0]] - PY_NO_CACHES);
    }
    return taken;
}

/* How many values an instruction leaves, less those it takes; FAILED for all but the plainest expressions. */
static int32_t effect_of(struct instruction instruction, int minor)
{
    int32_t low_bit = instruction.argument & 1; /* asks for the second value that a call needs */
    switch (instruction.role) {
    case PY_VALUE:
    case PY_NAME:
    case PY_NULL:
        return 1;
    case PY_TWO_VALUES:
        return 2;
    case PY_GLOBAL:
        return 1 + low_bit;
    case PY_ATTRIBUTE:
        return minor >= 12 ? low_bit : 0;
    case PY_BINARY:
        return -1;
    case PY_NOTHING:
        return 0;
    case PY_CALL:
        return -instruction.argument - (minor >= 11);
    case PY_CALL_WITH_EXTRA:
        return -instruction.argument - (minor >= 11) - 1;
    default:
        return FAILED;
    }
}

/* Whether the name that was just loaded is followed by its arguments, and the frame is at the call that takes them. */
static bool is_being_called(struct reader reader, enum py_role loaded_by)
{
    int minor = reader.layout->minor;
    if (minor >= 13 && loaded_by == PY_NAME && take(&reader).role != PY_NULL)
        return false;
    for (int32_t arguments = 0; has_more(&reader);) {
        struct instruction instruction = take(&reader);
        if (!has_more(&reader))
            return instruction.role == PY_CALL && instruction.argument == arguments;
        int32_t effect = effect_of(instruction, minor);
        if (effect == FAILED || arguments + effect < 1) /* the name's value is gone */
            return false;
        arguments += effect;
    }
    return false;
}

/* A debugger hides the first opcode of each line. Its caches then pass for instructions, until a true one is met. */
struct st_action st_action_at(const struct py_layout *layout, const unsigned char *units, size_t count)
{
    struct reader reader = {layout, units, count, 0};
    struct instruction last = {PY_OTHER, 0};
    while (has_more(&reader)) {
        last = take(&reader);
        if ((last.role == PY_NAME || last.role == PY_GLOBAL) && is_being_called(reader, last.role))
            return (struct st_action){false, last.role == PY_GLOBAL ? last.argument >> 1 : last.argument};
    }
    return (struct st_action){last.role == PY_FOR, PY_NO_NAME};
}
