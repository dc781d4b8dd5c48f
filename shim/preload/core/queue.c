/* The queue from the host's threads to the tracer: many writers, no locks, and a full queue drops and counts. */
#include "preload/core/host.h"

#include <string.h>
#include <sys/mman.h>

#define RECORD_ALIGNMENT _Alignof(struct st_record)
#define WAKE_AT (ST_QUEUE_BYTES / 8)

bool st_queue_open(void)
{
    /* After a fork, fresh pages replace the parent's records. */
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (st_shim.queue ? MAP_FIXED : 0);
    void *queue = mmap(st_shim.queue, ST_QUEUE_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (queue == MAP_FAILED)
        return false;
    st_shim.queue = queue;
    st_shim.head = st_shim.tail = st_shim.dropped = 0;
    return true;
}

static struct st_record *reserve(uint32_t size)
{
    uint64_t head = st_shim.head;
    uint64_t padding = 0;
    uint64_t used = 0;
    do {
        uint64_t room = ST_QUEUE_BYTES - head % ST_QUEUE_BYTES;
        padding = room < size ? room : 0;
        used = head - st_shim.tail;
        if ((int64_t)(used + padding + size) > (int64_t)ST_QUEUE_BYTES)
            return NULL;
    } while (!atomic_compare_exchange_weak(&st_shim.head, &head, head + padding + size));
    if (padding) {
        struct st_record *filler = (void *)(st_shim.queue + head % ST_QUEUE_BYTES);
        filler->type = ST_PADDING;
        atomic_store_explicit(&filler->size, (uint32_t)padding, memory_order_release);
    }
    if (used < WAKE_AT && used + padding + size >= WAKE_AT)
        st_tracer_wake();
    return (void *)(st_shim.queue + (head + padding) % ST_QUEUE_BYTES);
}

void st_emit(enum st_event_type type, void *event)
{
    const struct st_event_layout shape = st_layout_of(type);
    struct st_common *common = event;
    if (!st_self)
        return;
    common->pid = st_shim.pid;
    common->tid = st_self->tid;
    if (!common->time)
        common->time = st_now();

    size_t lengths[ST_EVENT_WORDS] = {0};
    const char **field = NULL;
    uint64_t texts = shape.texts;
    size_t size = offsetof(struct st_record, event) + shape.size;
    for (size_t i = 0; (field = st_next_text(event, &texts)); i++) {
        lengths[i] = *field ? strnlen(*field, ST_MAX_TEXT - 1) : 0;
        size += lengths[i] + 1;
    }
    size = (size + RECORD_ALIGNMENT - 1) & ~(RECORD_ALIGNMENT - 1);
    struct st_record *record = reserve((uint32_t)size);
    if (!record) {
        st_shim.dropped++;
        return;
    }
    record->type = type;
    char *copy = memcpy((char *)record + offsetof(struct st_record, event), event, shape.size);
    char *strings = copy + shape.size;
    texts = shape.texts;
    for (size_t i = 0; (field = st_next_text(copy, &texts)); i++) {
        if (lengths[i])
            memcpy(strings, *field, lengths[i]); /* the ring is zeroed, so the string is terminated */
        *field = strings;
        strings += lengths[i] + 1;
    }
    atomic_store_explicit(&record->size, (uint32_t)size, memory_order_release);
}

void st_note(const char *topic, const char *text)
{
    st_emit(ST_EVENT_note, &(struct st_note){.topic = topic, .text = text});
}
