/* Keeps the `loader` and `worker` events, which each new chunk of the trace needs again. */
#include "tracer/emit.h"

#include <stdlib.h>
#include <string.h>

#define MOST_LOADERS 8192 /* beyond these, the one that was used longest ago is forgotten */
#define RECENT_LOADERS 64 /* are repeated at once, and the others when they are next used */

struct definition {
    struct definition *next;
    struct st_record record;
};

struct loader {
    struct loader *next;
    uint32_t number;
    bool is_due;
    struct definition *definitions;
};

static struct loader *loaders; /* the latest used first */

static void free_loaders(struct loader **from)
{
    while (*from) {
        struct loader *loader = *from;
        *from = loader->next;
        for (struct definition *next = NULL; loader->definitions; loader->definitions = next) {
            next = loader->definitions->next;
            free(loader->definitions);
        }
        free(loader);
    }
}

static struct loader *bring_to_front(uint32_t number, bool may_add)
{
    struct loader **link = &loaders;
    for (int count = 1; *link && (*link)->number != number && count < MOST_LOADERS; count++)
        link = &(*link)->next;
    struct loader *loader = *link;
    if (loader && loader->number == number) {
        *link = loader->next;
    } else if (may_add && (loader = calloc(1, sizeof *loader))) {
        free_loaders(link);
        loader->number = number;
    } else {
        return NULL;
    }
    loader->next = loaders;
    return loaders = loader;
}

static bool same_subject(const struct st_record *one, const struct st_record *other)
{
    return one->type == other->type &&
           (one->type == ST_EVENT_loader || one->event.worker.worker == other->event.worker.worker);
}

void st_definitions_keep(const struct st_record *record, size_t size)
{
    struct loader *loader = bring_to_front(
        record->type == ST_EVENT_loader ? record->event.loader.loader : record->event.worker.loader, true);
    struct definition *copy =
        loader ? calloc(1, offsetof(struct definition, record) + (size < sizeof *record ? sizeof *record : size))
               : NULL;
    if (!copy)
        return;
    memcpy((void *)&copy->record, record, size);
    uint64_t texts = st_layout_of(record->type).texts;
    for (const char **field = NULL; (field = st_next_text(&copy->record.event, &texts));)
        *field = (const char *)&copy->record + (*field - (const char *)record);
    struct definition **link = &loader->definitions;
    while (*link && !same_subject(&(*link)->record, record))
        link = &(*link)->next;
    copy->next = *link ? (*link)->next : NULL;
    free(*link);
    *link = copy;
}

static void repeat(struct loader *loader)
{
    loader->is_due = false;
    for (struct definition *each = loader->definitions; each; each = each->next)
        st_fire(each->record.type, &each->record.event);
}

/* The analyzer lists loaders in the order in which it meets them, so they are repeated by number. */
void st_definitions_repeat(void)
{
    struct loader *recent[RECENT_LOADERS];
    int count = 0;
    for (struct loader *loader = loaders; loader; loader = loader->next) {
        loader->is_due = true;
        if (count == RECENT_LOADERS)
            continue;
        int at = count++;
        for (; at && recent[at - 1]->number > loader->number; at--)
            recent[at] = recent[at - 1];
        recent[at] = loader;
    }
    for (int i = 0; i < count; i++)
        repeat(recent[i]);
}

void st_definitions_use(uint32_t number)
{
    struct loader *loader = bring_to_front(number, false);
    if (loader && loader->is_due)
        repeat(loader);
}

const struct st_worker *st_definitions_worker(pid_t tid)
{
    const struct loader *loader = loaders;
    for (int count = 0; loader && count < RECENT_LOADERS; count++, loader = loader->next)
        for (const struct definition *each = loader->definitions; each; each = each->next)
            if (each->record.type == ST_EVENT_worker && each->record.event.worker.worker_pid == tid)
                return &each->record.event.worker;
    return NULL;
}

void st_definitions_forget(void)
{
    free_loaders(&loaders);
}
