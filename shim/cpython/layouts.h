/* Where CPython keeps what the shim reads, on 64-bit machines. print_layout.py holds it to a version's headers. */
#ifndef STALLTRACE_LAYOUTS_H
#define STALLTRACE_LAYOUTS_H

#include <stdbool.h>
#include <stddef.h>

/* Offsets that are the same in every version. Those in an object count from the end of its head. */
enum {
    PY_OBJECT_TYPE = -8,
    PY_OBJECT_SIZE = 0,
    PY_BYTES_DATA = 16,
    PY_TEXT_STATE = 16,
    PY_CELL_CONTENTS = 0,
    PY_THREAD_NEXT = 8,
    PY_THREAD_TRACING = 44, /* needed only before 3.11, which has a function to change it */
    PY_COPIES_ENTRIES = 8,
};

/* The bits of a string's state, from `text_width_bit` on. */
enum { PY_TEXT_WIDTH_MASK = 7, PY_TEXT_COMPACT = 8, PY_TEXT_ASCII = 0x10 };

/* Who owns a frame. From 3.12 on, the interpreter puts entry frames of its own into the chain. */
enum { PY_THREAD_OWNER = 0, PY_GENERATOR_OWNER = 1, PY_FIRST_ENTRY_OWNER = 3 };

/* The first bytes of each structure, which hold its members below in every version, up to a frame's variables and a
 * code object's instructions. */
enum { PY_HEAD_BYTES = 32, PY_THREAD_BYTES = 192, PY_FRAME_BYTES = 112, PY_CODE_BYTES = 160 };

#define PY_REFERENCE_TAGS 3 /* the low bits of a frame's reference to its code, from 3.14 on */
#define PY_GENERATOR_FLAG 0x20
#define PY_INSTRUCTION_BYTES 2
#define PY_ABSENT (-1) /* the version has no such member */

/* What an instruction does, as far as is needed to find a call's function. opcodes.py gives each its letter. */
enum py_role {
    PY_VALUE = 'v',
    PY_VARIABLE = 'l', /* loads the one that its argument numbers */
    PY_TWO_VARIABLES = 'w',
    PY_NAME = 'n',   /* loads the global that its argument numbers */
    PY_GLOBAL = 'g', /* the same, with a flag in the argument's lowest bit */
    PY_NULL = '0',   /* loads what stands for `self` in a call of a plain function */
    PY_ATTRIBUTE = 'a',
    PY_METHOD = 'm', /* an attribute, and `self` */
    PY_BINARY = 'b',
    PY_OPERATOR = 'o', /* the binary one that its argument numbers */
    PY_MATRIX_PRODUCT = '@',
    PY_NOTHING = '-',
    PY_CALL = 'c',
    PY_CALL_WITH_KEYWORDS = 'k', /* also takes their names */
    PY_CALL_WITH_SELF = 's',
    PY_CALL_UNPACKED = 'u', /* with * or ** */
    PY_FOR = 'f',
    PY_PREFIX = 'x', /* the higher bits of the next one's argument */
    PY_OTHER = '.',
};
#define PY_NO_CACHES '0'
#define PY_MATRIX_OPERATOR 4

/* Offsets in one version's structures, and its opcodes. */
struct py_layout {
    int minor, free_threaded;
    int object_head; /* its size */
    int thread_id, thread_frame;
    int cframe_frame; /* where present, thread_frame leads to a C frame, and this to the Python frame */
    int frame_back, frame_code, frame_position, frame_owner, frame_variables;
    int code_first_line, code_file, code_name, code_lines, code_instructions;
    int code_flags, code_names;
    int code_bytecode;           /* a bytes object, where the instructions are not in the code object */
    int code_copies, frame_copy; /* where each thread runs a copy of the instructions: their array, and its index */
    int tuple_items;
    int ascii_data, compact_data; /* the characters of each kind of string */
    int text_width_bit;
    const char *roles;  /* of each opcode, an `enum py_role` */
    const char *caches; /* of each opcode, the units that follow it, counted from PY_NO_CACHES */
};

extern const struct py_layout py_layouts[];
extern const size_t py_layout_count;

/* NULL for a version, or a machine, that is not known. */
const struct py_layout *py_layout_of(int minor, bool free_threaded);

#endif
