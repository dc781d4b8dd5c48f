/* What a frame is doing, by its instructions. A frame's values would not do: they change while they are read. */
#ifndef STALLTRACE_BYTECODE_H
#define STALLTRACE_BYTECODE_H

#include "cpython/layouts.h"
#include "cpython/lines.h"

#define PY_NO_NAME (-1)

struct st_action {
    bool iterates;     /* it stands at a `for` */
    bool multiplies;   /* two matrices, by `@` */
    bool is_attribute; /* its callee is one, and no global */
    bool is_invariant; /* the call uses no variable of its frame, except perhaps `self` */
    long callee;       /* what it calls, by its index among the code's names; or PY_NO_NAME */
};

/* Of a frame that is at the last of `count` units of instructions. Any bytes are safe to pass. */
struct st_action st_action_at(const struct py_layout *layout, const unsigned char *units, size_t count);

/* The same from CPython 3.11 on, where the columns of a call tell its function whatever its arguments are. */
struct st_action st_action_by_columns(const struct py_layout *layout, const unsigned char *units, size_t count,
                                      struct st_locations locations, bool has_self);

#endif
