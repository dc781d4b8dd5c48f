/* The table of real symbols: resolved at load, and lazily for a call that comes before that. */
#ifndef STALLTRACE_REAL_H
#define STALLTRACE_REAL_H

#include "shared/shim.h"

struct st_real {
    const char *name;
    void *_Atomic address;
};

void *st_real_resolve(struct st_real *real);
void st_real_resolve_all(void);
void *st_stand_in_for(const char *name);

static inline void *st_real_address(struct st_real *real)
{
    void *address = atomic_load_explicit(&real->address, memory_order_relaxed);
    return address ? address : st_real_resolve(real);
}

/* Begins the definition of a wrapper. The assembler name keeps it clear of libc's prototypes and macros. */
#define ST_DEFINE(type, name, parameters)                                                                      \
    static struct st_real real_##name __attribute__((section("st_reals"), used, aligned(16))) = {#name, NULL}; \
    ST_EXPORT type st_wrap_##name parameters __asm__(#name);                                                   \
    type st_wrap_##name parameters

#define ST_REAL(name) ((__typeof__(&st_wrap_##name))st_real_address(&real_##name))

#endif
