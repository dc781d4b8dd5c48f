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
    case PY_VARIABLE:
    case PY_NAME:
    case PY_NULL:
    case PY_METHOD:
        return 1;
    case PY_TWO_VARIABLES:
        return 2;
    case PY_GLOBAL:
        return 1 + low_bit;
    case PY_ATTRIBUTE:
        return minor >= 12 ? low_bit : 0;
    case PY_BINARY:
    case PY_OPERATOR:
    case PY_MATRIX_PRODUCT:
        return -1;
    case PY_NOTHING:
        return 0;
    case PY_CALL:
        return -instruction.argument - (minor >= 11);
    case PY_CALL_WITH_KEYWORDS:
    case PY_CALL_WITH_SELF:
        return -instruction.argument - (minor >= 11) - 1;
    default:
        return FAILED;
    }
}

static bool loads_self(struct instruction load, int minor)
{
    return load.role == PY_METHOD || (load.role == PY_ATTRIBUTE && minor >= 12 && (load.argument & 1));
}

static bool takes(struct instruction call, int32_t values, struct instruction load, int minor)
{
    if (minor < 11 && load.role == PY_METHOD)
        return call.role == PY_CALL_WITH_SELF && call.argument == values;
    return (call.role == PY_CALL && call.argument == values) ||
           (call.role == PY_CALL_WITH_KEYWORDS && call.argument + 1 == values);
}

/* Whether the name that was just loaded is followed by its arguments, and the frame is at the call that takes them. */
static bool is_being_called(struct reader reader, struct instruction load)
{
    int minor = reader.layout->minor;
    if (minor >= 13 && load.role != PY_GLOBAL && !loads_self(load, minor) && take(&reader).role != PY_NULL)
        return false;
    for (int32_t values = 0; has_more(&reader);) {
        struct instruction instruction = take(&reader);
        if (!has_more(&reader))
            return takes(instruction, values, load, minor);
        int32_t effect = effect_of(instruction, minor);
        bool replaces_it = !values && (instruction.role == PY_ATTRIBUTE || instruction.role == PY_METHOD);
        if (effect == FAILED || replaces_it || values + effect < 1) /* the name's value is gone */
            return false;
        values += effect;
    }
    return false;
}

static long name_loaded_by(struct instruction load, int minor)
{
    if (load.role == PY_GLOBAL || (load.role == PY_ATTRIBUTE && minor >= 12))
        return load.argument >> 1;
    return load.role == PY_NAME || load.role == PY_ATTRIBUTE || load.role == PY_METHOD ? load.argument : PY_NO_NAME;
}

/* A debugger hides the first opcode of each line. Its caches then pass for instructions, until a true one is met. */
struct st_action st_action_at(const struct py_layout *layout, const unsigned char *units, size_t count)
{
    struct reader reader = {layout, units, count, 0};
    struct instruction last = {PY_OTHER, 0};
    while (has_more(&reader)) {
        last = take(&reader);
        long name = name_loaded_by(last, layout->minor);
        if (name != PY_NO_NAME && is_being_called(reader, last))
            return (struct st_action){.is_attribute = last.role == PY_ATTRIBUTE || last.role == PY_METHOD,
                                      .callee = name};
    }
    return (struct st_action){.iterates = last.role == PY_FOR,
                              .multiplies = last.role == PY_MATRIX_PRODUCT ||
                                            (last.role == PY_OPERATOR && last.argument == PY_MATRIX_OPERATOR),
                              .callee = PY_NO_NAME};
}

static bool is_call(struct instruction instruction)
{
    return instruction.role == PY_CALL || instruction.role == PY_CALL_WITH_KEYWORDS ||
           instruction.role == PY_CALL_UNPACKED;
}

static size_t start_of_last(struct reader reader, struct instruction *last)
{
    size_t start = 0;
    while (has_more(&reader)) {
        start = reader.at;
        *last = take(&reader);
    }
    return start;
}

/* A call's function is the longest expression that begins where the call does. Of all those, it is computed last. */
struct st_action st_action_by_columns(const struct py_layout *layout, const unsigned char *units, size_t count,
                                      struct st_locations locations, bool has_self)
{
    struct reader reader = {layout, units, count, 0};
    struct instruction last = {PY_OTHER, 0};
    size_t call_at = start_of_last(reader, &last);
    struct st_locations ahead = locations;
    struct st_location call = st_location_at(&ahead, call_at);
    if (!is_call(last) || !call.begin)
        return st_action_at(layout, units, count);
    struct instruction function = {PY_OTHER, 0};
    bool uses_variable = false;
    while (reader.at < call_at) {
        struct st_location place = st_location_at(&locations, reader.at);
        struct instruction instruction = take(&reader);
        bool begins_call = place.begin == call.begin;
        if (place.begin && (place.begin < call.begin || place.end > call.end)) {
            function.role = PY_OTHER;
            uses_variable = false;
            continue;
        }
        if (begins_call && (place.end < call.end ? instruction.role != PY_NULL : is_call(instruction)))
            function = instruction;
        uses_variable |= instruction.role == PY_TWO_VARIABLES ||
                         (instruction.role == PY_VARIABLE && (instruction.argument || !has_self));
    }
    return (struct st_action){.is_attribute = function.role == PY_ATTRIBUTE || function.role == PY_METHOD,
                              .is_invariant = !uses_variable,
                              .callee = name_loaded_by(function, layout->minor)};
}
