/* What the rest of the shim asks of its Python side. */
#ifndef STALLTRACE_PYTHON_H
#define STALLTRACE_PYTHON_H

#include "wrap/host.h"

/* True if this process has a CPython in it. */
bool st_python_init(void);
/* Installs the marks when a path shows that PyTorch is being imported. */
void st_python_saw_path(const char *path);

/* frames.c */
bool st_frames_init(int minor);
uintptr_t st_frames_caller(int levels); /* the frame that many above this thread's innermost */
void st_python_own_stack(struct st_python_stack *stack);

#endif
