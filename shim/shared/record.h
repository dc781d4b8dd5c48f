/* The records of the queue. All that is known of an event here comes from the tables of stalltrace/events.h. */
#ifndef STALLTRACE_RECORD_H
#define STALLTRACE_RECORD_H

#include "shared/base.h"

#include <stalltrace/events.h>

#define ST_QUEUE_BYTES (512U * 1024)
#define ST_PADDING ST_EVENT_COUNT /* the type of a record that fills the end of the ring */

/* This header, the event, then its strings. `size` is stored last. */
struct st_record {
    _Atomic uint32_t size;
    uint32_t type;
    union st_event event;
};

#define ST_EVENT_WORDS (sizeof(union st_event) / sizeof(const char *))
_Static_assert(ST_EVENT_WORDS <= 64, "st_event_layout.texts has a bit for each word of an event");

#define ST_FITS_FIELD(type) ((ST_CTYPE_##type)(ST_##type##_COUNT - 1) == ST_##type##_COUNT - 1)
_Static_assert(ST_FITS_FIELD(STATE) && ST_FITS_FIELD(PHASE) && ST_FITS_FIELD(ASIDE) && ST_FITS_FIELD(OUTCOME) &&
                   ST_FITS_FIELD(KIND),
               "an enumeration has outgrown its field");

struct st_event_layout {
    size_t size;
    uint64_t texts; /* a bit for each word of the event that points to a string */
};

#define ST_IS_TEXT(type) __builtin_types_compatible_p(ST_CTYPE_##type, const char *)
#define ST_TEXT_BIT(type, name) | (uint64_t)ST_IS_TEXT(type) << offsetof(event, name) / sizeof(const char *)
#define ST_LAYOUT_CASE(name, layout)                                                                      \
    case ST_EVENT_##name: {                                                                               \
        typedef struct st_##layout event;                                                                 \
        return (struct st_event_layout){sizeof(event),                                                    \
                                        0 ST_COMMON_FIELDS(ST_TEXT_BIT) ST_FIELDS_##layout(ST_TEXT_BIT)}; \
    }

static inline struct st_event_layout st_layout_of(enum st_event_type type)
{
    switch (type) {
        ST_EVENTS(ST_LAYOUT_CASE) // NOLINT(bugprone-branch-clone): events may share a layout
    case ST_EVENT_COUNT:
        break;
    }
    return (struct st_event_layout){0, 0};
}

/* Takes the first text out of `texts`, and returns its field in `event`, or NULL after the last. */
static inline const char **st_next_text(void *event, uint64_t *texts)
{
    if (!*texts)
        return NULL;
    int word = __builtin_ctzll(*texts);
    *texts &= *texts - 1;
    return (const char **)event + word;
}

#endif
