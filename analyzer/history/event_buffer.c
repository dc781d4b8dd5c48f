#include "history/retained_events.h"

#include <stdio.h>
#include <string.h>

#define BLOCK_BYTES (256 << 10)
#define LEAD_IN_NS (10 * SECOND_NS) /* before a window, for the fetches whose batches it waits for, */
#define LEAD_IN_BLOCKS 3            /* and some thousands of events, for a job with slow steps */
#define PURGE_NS (60 * SECOND_NS)

/* Each event is its type, in a word, and then its struct. */
struct block {
    size_t used; /* words */
    uint64_t latest;
    GStringChunk *texts;
    uint64_t words[BLOCK_BYTES / sizeof(uint64_t)];
};

struct event_buffer {
    GQueue blocks;
    struct retained_events *retained;
    uint64_t latest, purged_at;
};

#define TEXT_BIT(type, name)                                         \
    if (__builtin_types_compatible_p(ST_CTYPE_##type, const char *)) \
        layout.texts |= 1ULL << offsetof(event, name) / sizeof(char *);
#define DEFINE_LAYOUT(name, class)                           \
    static inline struct event_layout layout_of_##name(void) \
    {                                                        \
        typedef struct st_##class event;                     \
        struct event_layout layout = {sizeof(event), 0};     \
        ST_FIELDS_##class(TEXT_BIT) return layout;           \
    }
ST_EVENTS(DEFINE_LAYOUT)

#define LAYOUT_ROW(name, class) layout_of_##name,
struct event_layout event_layout_of(enum st_event_type type)
{
    static struct event_layout (*const layouts[])(void) = {ST_EVENTS(LAYOUT_ROW)};
    return layouts[type == ST_EVENT_wait ? ST_EVENT_work : type](); /* a wait is read as a work */
}

struct event_buffer *event_buffer_new(void)
{
    struct event_buffer *buffer = g_new0(struct event_buffer, 1);
    buffer->retained = retained_new();
    return buffer;
}

static void free_block(void *block)
{
    g_string_chunk_free(((struct block *)block)->texts);
    g_free(block);
}

void event_buffer_free(struct event_buffer *buffer)
{
    g_queue_clear_full(&buffer->blocks, free_block);
    retained_free(buffer->retained);
    g_free(buffer);
}

static struct block *block_with_room(struct event_buffer *buffer)
{
    struct block *block = g_queue_peek_tail(&buffer->blocks);
    if (block && (block->used + 1) * sizeof(uint64_t) + sizeof(union st_event) <= BLOCK_BYTES)
        return block;
    block = g_new(struct block, 1);
    block->used = block->latest = 0;
    block->texts = g_string_chunk_new(BUFSIZ);
    g_queue_push_tail(&buffer->blocks, block);
    return block;
}

void event_buffer_add(void *pointer, enum st_event_type type, const union st_event *event)
{
    struct event_buffer *buffer = pointer;
    struct block *block = block_with_room(buffer);
    struct event_layout layout = event_layout_of(type);
    block->words[block->used++] = type;
    const char **copy = memcpy(&block->words[block->used], event, layout.size);
    for (uint64_t texts = layout.texts; texts; texts &= texts - 1) {
        const char **text = &copy[__builtin_ctzll(texts)];
        *text = *text && **text ? g_string_chunk_insert(block->texts, *text) : "";
    }
    block->used += layout.size / sizeof(uint64_t);
    block->latest = MAX(block->latest, event->common.time);
    buffer->latest = MAX(buffer->latest, event->common.time);
}

uint64_t event_buffer_latest(const struct event_buffer *buffer)
{
    return buffer->latest;
}

static void play_block(const struct block *block, trace_handler *handler, void *user)
{
    for (size_t at = 0; at < block->used;) {
        enum st_event_type type = (enum st_event_type)block->words[at++];
        handler(user, type, (const void *)&block->words[at]);
        at += event_layout_of(type).size / sizeof(uint64_t);
    }
}

static void keep(void *retained, enum st_event_type type, const union st_event *event)
{
    retained_add(retained, type, event);
}

void event_buffer_forget(struct event_buffer *buffer, uint64_t time)
{
    for (const struct block *later = NULL;
         (later = g_queue_peek_nth(&buffer->blocks, LEAD_IN_BLOCKS)) && later->latest < time;) {
        struct block *block = g_queue_peek_head(&buffer->blocks);
        if (block->latest + LEAD_IN_NS >= time)
            break;
        play_block(block, keep, buffer->retained);
        if (block->latest > buffer->purged_at + PURGE_NS) {
            retained_purge(buffer->retained);
            buffer->purged_at = block->latest;
        }
        free_block(g_queue_pop_head(&buffer->blocks));
    }
}

void event_buffer_play(const struct event_buffer *buffer, trace_handler *handler, void *user)
{
    retained_play(buffer->retained, handler, user);
    for (const GList *link = buffer->blocks.head; link; link = link->next)
        play_block(link->data, handler, user);
}
