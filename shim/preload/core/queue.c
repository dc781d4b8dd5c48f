/* The queue from the host's threads to the tracer: many writers, no locks, and a full queue drops and counts. */
#include "preload/core/host.h"

#include <string.h>
#include <sys/mman.h>

#define MAX_TEXTS 8

struct layout {
    size_t size;
    size_t texts[MAX_TEXTS + 1]; /* offsets, ending with 0 */
};

static struct layout layouts[ST_EVENT_COUNT];

static void add_text(struct layout *layout, size_t offset)
{
    size_t *slot = layout->texts;
    while (*slot)
        slot++;
    *slot = offset;
}

#define IS_TEXT(type) __builtin_types_compatible_p(ST_CTYPE_##type, const char *)
#define COUNT_TEXT(type, name) +IS_TEXT(type)
#define CHECK_TEXTS(class) _Static_assert(0 ST_FIELDS_##class(COUNT_TEXT) <= MAX_TEXTS, #class " needs more MAX_TEXTS");
ST_CLASSES(CHECK_TEXTS)

#define LEARN_FIELD(type, name) \
    if (IS_TEXT(type))          \
        add_text(layout, offsetof(event, name));
#define LEARN_EVENT(name, class)                          \
    static void learn_##name(struct layout *layout)       \
    {                                                     \
        typedef struct st_##class event;                  \
        *layout = (struct layout){.size = sizeof(event)}; \
        ST_FIELDS_##class(LEARN_FIELD)                    \
    }
ST_EVENTS(LEARN_EVENT)
#define CALL_LEARN(name, class) learn_##name(&layouts[ST_EVENT_##name]);

bool st_queue_open(void)
{
    ST_EVENTS(CALL_LEARN)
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
        filler->type = ST_EVENT_COUNT;
        atomic_store_explicit(&filler->size, (uint32_t)padding, memory_order_release);
    }
    if (used < ST_QUEUE_BYTES / 8 && used + padding + size >= ST_QUEUE_BYTES / 8)
        st_tracer_wake();
    return (void *)(st_shim.queue + (head + padding) % ST_QUEUE_BYTES);
}

void st_emit(enum st_event_type type, void *event)
{
    const struct layout *layout = &layouts[type];
    struct st_common *common = event;
    if (!st_self)
        return;
    common->pid = st_shim.pid;
    common->tid = st_self->tid;
    if (!common->time)
        common->time = st_now();

    size_t lengths[MAX_TEXTS] = {0};
    size_t size = offsetof(struct st_record, event) + layout->size;
    for (size_t i = 0; layout->texts[i]; i++) {
        const char *text = *(const char **)((char *)event + layout->texts[i]);
        lengths[i] = text ? strnlen(text, ST_MAX_TEXT - 1) : 0;
        size += lengths[i] + 1;
    }
    size = (size + 7) & ~(size_t)7;
    struct st_record *record = reserve((uint32_t)size);
    if (!record) {
        st_shim.dropped++;
        return;
    }
    record->type = type;
    char *copy = memcpy((char *)record + offsetof(struct st_record, event), event, layout->size);
    char *strings = copy + layout->size;
    for (size_t i = 0; layout->texts[i]; i++) {
        const char **field = (const char **)(copy + layout->texts[i]);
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
