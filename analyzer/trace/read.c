/* Runs a libbabeltrace2 graph over each chunk in turn: its streams, merged by time, into a handler. */
#include "trace/decode.h"
#include "trace/relay.h"
#include "trace/salvage.h"
#include "trace/view.h"

#include <stdio.h>

#define PROGRESS_EVERY (1U << 18)
#define TYPICAL_EVENT_BYTES 80
#define LATEST_WRITE (3600 * 1000000000ULL) /* an event is written this long after its time at the very most */

bool trace_shows_progress;

struct reader {
    struct recording *recording;
    struct relay *relay;
    struct decoder decoder;
    uint64_t events, implausible, packets;
    bool is_past_range;
};

/* Packets have no checksum, so damage inside one shows only as nonsense. */
static bool is_plausible(enum st_event_type type, const union st_event *event, uint64_t written)
{
    if (event->common.pid <= 0 || !written)
        return false;
    bool repeated = type == ST_EVENT_loader || type == ST_EVENT_worker;
    return event->common.time <= written + 1000000 && (repeated || event->common.time + LATEST_WRITE >= written);
}

/* 0 if it has no clock. */
static uint64_t written_at(const bt_message *message)
{
    return bt_message_event_borrow_stream_class_default_clock_class_const(message)
               ? bt_clock_snapshot_get_value(bt_message_event_borrow_default_clock_snapshot_const(message))
               : 0;
}

static void read_clock(struct recording *recording, const bt_stream *stream)
{
    const bt_clock_class *clock =
        bt_stream_class_borrow_default_clock_class_const(bt_stream_borrow_class_const(stream));
    if (clock && !recording->unix_offset_ns)
        bt_clock_class_cycles_to_ns_from_origin(clock, 0, &recording->unix_offset_ns);
}

static void take(struct reader *reader, const bt_message *message)
{
    bt_message_type kind = bt_message_get_type(message);
    uint64_t count = 0;
    if (kind == BT_MESSAGE_TYPE_DISCARDED_EVENTS &&
        bt_message_discarded_events_get_count(message, &count) == BT_PROPERTY_AVAILABILITY_AVAILABLE)
        reader->recording->discarded += MIN(count, UINT32_MAX);
    if (kind == BT_MESSAGE_TYPE_STREAM_BEGINNING)
        read_clock(reader->recording, bt_message_stream_beginning_borrow_stream_const(message));
    reader->packets += kind == BT_MESSAGE_TYPE_PACKET_END;
    if (kind != BT_MESSAGE_TYPE_EVENT)
        return;
    struct interval range = reader->recording->range;
    uint64_t written = written_at(message);
    reader->is_past_range = range.end && written > range.end;
    if (reader->is_past_range || (range.end && written <= range.begin))
        return;
    GStringChunk *texts = NULL;
    union st_event *event = relay_place(reader->relay, &texts);
    enum st_event_type type = decode(&reader->decoder, bt_message_event_borrow_event_const(message), event, texts);
    if (type == ST_EVENT_COUNT)
        return;
    if (is_plausible(type, event, written))
        relay_pass(reader->relay, type);
    else
        reader->implausible++;
    if (++reader->events % PROGRESS_EVERY == 0 && trace_shows_progress)
        fprintf(stderr, "\rReading the trace: %.1f million events of about %.1f\033[K", (double)reader->events / 1e6,
                (double)MAX(reader->events, reader->recording->bytes / TYPICAL_EVENT_BYTES) / 1e6);
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *messages, void *reader)
{
    bt_message_array_const batch = NULL;
    uint64_t count = 0;
    switch (bt_message_iterator_next(messages, &batch, &count)) {
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_OK:
        break;
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_END:
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
    default:
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
    }
    for (uint64_t i = 0; i < count; i++) {
        take(reader, batch[i]);
        bt_message_put_ref(batch[i]);
    }
    return ((struct reader *)reader)->is_past_range ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END
                                                    : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

static const bt_plugin *find_plugin(const char *name)
{
    const bt_plugin *plugin = NULL;
    bt_plugin_find(name, BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
    return plugin;
}

static bool build_graph(bt_graph *graph, const char *folder, struct reader *reader, const bt_plugin *ctf,
                        const bt_plugin *utils)
{
    const bt_component_source *source = NULL;
    const bt_component_filter *muxer = NULL;
    const bt_component_sink *sink = NULL;
    bt_value *parameters = bt_value_map_create();
    bt_value *inputs = NULL;
    bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs);
    bt_value_array_append_string_element(inputs, folder);
    bool built =
        bt_graph_add_source_component(graph, bt_plugin_borrow_source_component_class_by_name_const(ctf, "fs"), "source",
                                      parameters, BT_LOGGING_LEVEL_NONE, &source) == 0 &&
        bt_graph_add_filter_component(graph, bt_plugin_borrow_filter_component_class_by_name_const(utils, "muxer"),
                                      "muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) == 0 &&
        bt_graph_add_simple_sink_component(graph, "sink", NULL, consume, NULL, reader, &sink) == 0;
    bt_value_put_ref(parameters);
    for (uint64_t i = 0; built && i < bt_component_source_get_output_port_count(source); i++)
        built = bt_graph_connect_ports(graph, bt_component_source_borrow_output_port_by_index_const(source, i),
                                       bt_component_filter_borrow_input_port_by_index_const(muxer, i), NULL) == 0;
    return built && bt_graph_connect_ports(graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
                                           bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL) == 0;
}

static bool read_folder(struct reader *reader, const char *folder, const bt_plugin *ctf, const bt_plugin *utils)
{
    bt_graph *graph = bt_graph_create(0);
    reader->is_past_range = false;
    bool whole = build_graph(graph, folder, reader, ctf, utils) && bt_graph_run(graph) == BT_GRAPH_RUN_STATUS_OK;
    bt_current_thread_clear_error();
    decoder_clear(&reader->decoder);
    bt_graph_put_ref(graph);
    return whole;
}

void trace_read(struct recording *recording, trace_handler *handler, void *user)
{
    static const bt_plugin *ctf;
    static const bt_plugin *utils;
    struct reader reader = {.recording = recording};
    struct salvage_counts counts = {0, 0};
    unsigned broken = 0;
    uint64_t missing = 0;
    if (!ctf || !utils) {
        bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
        ctf = find_plugin("ctf");
        utils = find_plugin("utils");
    }
    if (!ctf || !utils) {
        g_ptr_array_add(recording->gaps,
                        g_strdup("libbabeltrace2's plugins ctf and utils are missing: install babeltrace2."));
        return;
    }
    reader.relay = relay_new(handler, user);
    for (guint i = 0; i < recording->chunks->len; i++) {
        const char *chunk = recording->chunks->pdata[i];
        struct view view;
        missing += recording->ended ? salvage_missing_bytes(chunk) : 0; /* else the size cap may be deleting it */
        if (view_make(&view)) {
            if (salvage_chunk(chunk, view.path, recording->range, &counts))
                broken += !read_folder(&reader, view.path, ctf, utils);
            view_remove(&view);
        } else {
            broken += !salvage_is_safe_to_read(chunk) || !read_folder(&reader, chunk, ctf, utils);
        }
    }
    relay_finish(reader.relay);
    if (trace_shows_progress && reader.events >= PROGRESS_EVERY)
        fputs("\r\033[K", stderr);
    recording->unread = ((double)counts.skipped + (double)missing) / MAX((double)recording->bytes + (double)missing, 1);
    if (missing)
        g_ptr_array_add(recording->gaps,
                        g_strdup("Stream files of the trace are missing, as after an interrupted copy."));
    if (broken && counts.packets > reader.packets)
        recording->unread += (double)(counts.packets - reader.packets) / (double)counts.packets;
    if (counts.skipped)
        g_ptr_array_add(recording->gaps, g_strdup_printf("The trace is cut short or damaged: %" G_GUINT64_FORMAT
                                                         " bytes are in no whole packet.",
                                                         counts.skipped));
    if (broken || reader.implausible)
        g_ptr_array_add(
            recording->gaps,
            g_strdup_printf("The trace is damaged: %u of %u chunks could not be read to the end, and %" G_GUINT64_FORMAT
                            " events made no sense.",
                            broken, recording->chunks->len, reader.implausible));
}
