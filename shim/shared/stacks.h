/* Stacks as they are taken from a thread, before the tracer gives them ids. */
#ifndef STALLTRACE_STACKS_H
#define STALLTRACE_STACKS_H

#include "shared/base.h"

#include <pthread.h>

#define ST_MAX_DEPTH 128

struct st_python_frame {
    uintptr_t code;
    intptr_t position; /* an instruction pointer or offset, as the CPython version has it */
    uintptr_t address;
    uint32_t copy; /* of the instructions, in a free-threaded build */
};

struct st_python_stack {
    int depth; /* innermost first */
    struct st_python_frame frames[ST_MAX_DEPTH];
};

struct st_python_line {
    char function[128], file[ST_MAX_TEXT];
    uint32_t line;
    bool generator;
};

struct st_python_action {
    bool asks;      /* an iterator for its next item, by `for` or by next() */
    bool invariant; /* it makes a call that uses none of its variables */
    char calls[64]; /* the last name of the function that it calls, or "" */
};

/* The reader of CPython's frames. It needs no GIL and cannot fault. */
struct st_python_reader {
    uintptr_t (*find_thread)(pthread_t thread);
    bool (*walk)(uintptr_t state, pthread_t thread, uintptr_t base, struct st_python_stack *stack);
    /* Gives each frame a key that changes if its code object is replaced, or 0 if it is not a frame at all. */
    void (*identify)(const struct st_python_stack *stack, uint64_t *keys);
    bool (*describe)(const struct st_python_frame *frame, struct st_python_line *line);
    void (*action)(const struct st_python_frame *frame, struct st_python_action *action); /* scans its bytecode */
    /* The address of what one of a frame's variables holds, and of its type; 0 if it cannot be read. */
    uintptr_t (*variable)(const struct st_python_frame *frame, uint32_t slot, bool in_cell, uintptr_t *type);
};

/* Registers and the top of a stack, to be unwound later. The bytes never leave the process. */
struct st_snapshot {
    uintptr_t pc, sp, fp, lr;
    size_t size;
    unsigned char bytes[16384];
};

#endif
