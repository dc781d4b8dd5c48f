#include "history/reader.h"

#define LONGEST_STEP_NS (120 * SECOND_NS) /* that is held in memory at once */

static struct event_buffer *read_range(struct recording *recording, struct interval range)
{
    struct event_buffer *buffer = event_buffer_new();
    recording->range = range;
    if (range.begin < range.end)
        trace_read(recording, event_buffer_add, buffer);
    return buffer;
}

/* A rotation moves a chunk, and one that moved while it was read may have been missed. */
static bool is_in_place(const struct recording *recording)
{
    g_autoptr(GPtrArray) again = trace_find(recording->folder, NULL);
    const GPtrArray *chunks = again ? ((struct recording *)again->pdata[0])->chunks : NULL;
    bool same = chunks && chunks->len == recording->chunks->len;
    for (guint i = 0; same && i < chunks->len; i++)
        same = g_str_equal(chunks->pdata[i], recording->chunks->pdata[i]);
    return same;
}

void live_read(struct live_reader *reader, struct recording *recording, trace_handler *handler, void *user)
{
    struct interval extent = trace_extent(recording);
    int64_t now = g_get_monotonic_time() * 1000;
    reader->grew_at = !reader->grew_at || extent.end != reader->extent.end ? now : reader->grew_at;
    reader->extent = extent;
    bool is_still = recording->ended || now - reader->grew_at > (int64_t)SETTLED_NS;
    uint64_t settled = is_still ? extent.end : start_of(extent.end, SETTLED_NS);
    while (reader->read_to + reader->least_ns < settled) {
        uint64_t end = MIN(MAX(reader->read_to, extent.begin) + LONGEST_STEP_NS, settled);
        g_autoptr(event_buffer_t) buffer = read_range(recording, (struct interval){reader->read_to, end});
        if (!is_in_place(recording))
            return;
        event_buffer_play(buffer, handler, user);
        reader->read_to = end;
        reader->unix_offset_ns = recording->unix_offset_ns ? recording->unix_offset_ns : reader->unix_offset_ns;
    }
    recording->unix_offset_ns = reader->unix_offset_ns;
}

struct event_buffer *live_read_rest(const struct live_reader *reader, struct recording *recording)
{
    return read_range(recording, (struct interval){reader->read_to, reader->extent.end});
}

double live_quiet_seconds(const struct live_reader *reader)
{
    return seconds_between((uint64_t)reader->grew_at, (uint64_t)g_get_monotonic_time() * 1000);
}
