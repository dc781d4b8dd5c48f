/* The shim's side of include/stalltrace.h. */
#include "preload/core/span.h"

#include <errno.h>
#include <stalltrace.h>
#include <stdio.h>
#include <string.h>

#define MAX_LOADERS 64
#define AFTER_PYTHON_LOADERS 1000000 /* the probes number theirs from 0 */

struct loader {
    char name[64];
    _Atomic pid_t announced_by;
    _Atomic uint32_t epoch, index;
};

static struct loader loaders[MAX_LOADERS];
static _Atomic uint32_t loader_count;
static _Atomic pid_t adder; /* a lock that a fork cannot leave held */

static ST_TLS struct loader *awaited;
static ST_TLS unsigned depth;

static struct loader *find(const char *name)
{
    for (uint32_t i = 0; i < loader_count; i++)
        if (strncmp(loaders[i].name, name, sizeof loaders[i].name - 1) == 0)
            return &loaders[i];
    return NULL;
}

static struct loader *add(const char *name)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    while (atomic_exchange(&adder, st_shim.pid) == st_shim.pid)
        sched_yield();
    struct loader *loader = find(name);
    if (!loader && loader_count < MAX_LOADERS) {
        loader = &loaders[loader_count];
        snprintf(loader->name, sizeof loader->name, "%s", name);
        loader_count++;
    }
    adder = 0;
    if (!loader && !atomic_flag_test_and_set(&noted))
        st_note("limit", "A program named more than 64 loaders; the waits for the others are not recorded.");
    return loader;
}

static struct loader *enter(const char *name, const char *file, unsigned line)
{
    struct loader *loader = find(name);
    if (!loader && !(loader = add(name)))
        return NULL;
    uint32_t number = (uint32_t)(loader - loaders) + (st_shim.python_version[0] ? AFTER_PYTHON_LOADERS : 0);
    if (loader->announced_by != st_shim.pid && atomic_exchange(&loader->announced_by, st_shim.pid) != st_shim.pid) {
        loader->epoch = loader->index = 0;
        st_tracer_start();
        struct st_loader event = {
            .loader = number, .dataset = loader->name, .file = file, .line = line, .framework = "c-api", .in_order = 1};
        st_emit(ST_EVENT_loader, &event);
    }
    struct st_span span = {
        .phase = ST_PHASE_NEXT, .loader = number, .epoch = loader->epoch, .index = (int32_t)loader->index};
    return st_span_enter(span) ? loader : NULL;
}

/* A wait inside a wait is part of the outer one. */
static void wait_begin(const char *name, const char *file, unsigned line)
{
    int saved = errno;
    if (depth++ == 0)
        awaited = st_self ? enter(name ? name : "loader", file, line) : NULL;
    errno = saved;
}

static void wait_end(int got_batch)
{
    if (!depth || --depth || !awaited)
        return;
    int saved = errno;
    if (got_batch) {
        st_span_leave(ST_BATCH, (int32_t)awaited->index++, 0, 0);
    } else {
        st_span_leave(ST_EXHAUSTED, -1, 0, 0);
        awaited->epoch++;
        awaited->index = 0;
    }
    errno = saved;
}

ST_EXPORT const struct stalltrace_api_v1 stalltrace_calls_v1 = {wait_begin, wait_end};
