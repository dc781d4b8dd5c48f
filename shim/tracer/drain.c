/* Empties the queue into tracepoints. */
#include "tracer/emit.h"

#include <stalltrace/redact.h>
#include <string.h>

void st_drain(uint64_t head, bool fire)
{
    uint64_t tail = shim->tail;
    while (tail < head) {
        struct st_record *record = (void *)(shim->queue + tail % ST_QUEUE_BYTES);
        uint32_t size = atomic_load_explicit(&record->size, memory_order_acquire);
        if (!size) /* its writer has not finished */
            break;
        if (record->type == ST_EVENT_loader || record->type == ST_EVENT_worker)
            st_definitions_keep(record, size);
        st_redact_event(record->type, &record->event);
        st_count_batches(record->type, &record->event);
        if (fire && record->type != ST_PADDING)
            st_fire_annotated(record->type, (char *)record + offsetof(struct st_record, event));
        memset((void *)record, 0, size);
        tail += size;
    }
    shim->tail = tail;
}
