/* Empties the queue into tracepoints, and keeps the definitions that each new chunk of the trace needs again. */
#include "tracer/emit.h"

#include <stdlib.h>
#include <string.h>

#define KEPT 512

static struct st_record *kept[KEPT];
static size_t kept_count;

static bool same_subject(const struct st_record *one, const struct st_record *other)
{
    if (one->type != other->type)
        return false;
    if (one->type == ST_EVENT_loader)
        return one->event.loader.loader == other->event.loader.loader;
    return one->event.worker.loader == other->event.worker.loader &&
           one->event.worker.worker == other->event.worker.worker;
}

static void keep(const struct st_record *record, size_t size)
{
    size_t slot = 0;
    while (slot < kept_count && !same_subject(kept[slot], record))
        slot++;
    struct st_record *copy = slot < KEPT ? malloc(size < sizeof *copy ? sizeof *copy : size) : NULL;
    if (!copy)
        return;
    memcpy((void *)copy, record, size);
    uint64_t texts = st_shape_of(copy->type).texts;
    for (const char **field = NULL; (field = st_next_text(&copy->event, &texts));)
        *field = (const char *)copy + (*field - (const char *)record);
    free(kept[slot]);
    kept[slot] = copy;
    kept_count += slot == kept_count;
}

void st_drain_repeat_definitions(void)
{
    for (size_t i = 0; i < kept_count; i++)
        st_fire(kept[i]->type, &kept[i]->event);
}

void st_drain_forget(void)
{
    while (kept_count) {
        free(kept[--kept_count]);
        kept[kept_count] = NULL;
    }
}

void st_drain(uint64_t head, bool fire)
{
    uint64_t tail = shim->tail;
    while (tail < head) {
        struct st_record *record = (void *)(shim->queue + tail % ST_QUEUE_BYTES);
        uint32_t size = atomic_load_explicit(&record->size, memory_order_acquire);
        if (!size) /* its writer has not finished */
            break;
        if (record->type == ST_EVENT_loader || record->type == ST_EVENT_worker)
            keep(record, size);
        st_count_batches(record->type, &record->event);
        if (fire && record->type != ST_PADDING)
            st_fire(record->type, (char *)record + offsetof(struct st_record, event));
        memset((void *)record, 0, size);
        tail += size;
    }
    shim->tail = tail;
}
