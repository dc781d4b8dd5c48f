/* Writes stalltrace's events as a CTF trace with LTTng's packet layout, so that hours of a job take seconds. */
#ifndef BENCH_CTF_WRITER_H
#define BENCH_CTF_WRITER_H

#include <stalltrace/events.h>
#include <stdio.h>
#include <string.h>

#define PACKET_BYTES (256 * 1024)
#define PAGE_BYTES 4096

#define TSDL_LABEL(constant, label) "\"" #label "\", "
#define TSDL_ENUM(name, values) "typealias enum : U8 { " values(TSDL_LABEL) "} := " #name ";\n"
#define TSDL_FIELD(type, name) #type " _" #name "; "
#define TSDL_EVENT(name, layout)                                                                                   \
    fprintf(file, "event { name = \"stalltrace:" #name "\"; id = %d; stream_id = 0; fields := struct { %s}; };\n", \
            ST_EVENT_##name, ST_COMMON_FIELDS(TSDL_FIELD) ST_FIELDS_##layout(TSDL_FIELD));

/* clang-format off */
static const char preamble[] =
    "/* CTF 1.8 */\n"
    "typealias integer { size = 8; align = 8; } := U8;\n"
    "typealias integer { size = 32; align = 8; } := U32;\n"
    "typealias integer { size = 64; align = 8; } := U64;\n"
    "typealias integer { size = 64; align = 8; base = 16; } := ID;\n"
    "typealias integer { size = 32; align = 8; signed = true; } := I32;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := I64;\n"
    "typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := MS;\n"
    "typealias string := TEXT;\n"
    "trace { major = 1; minor = 8; byte_order = le; uuid = \"00000000-0000-0000-0000-000000000000\";\n"
    "    packet.header := struct { U32 magic; U8 uuid[16]; U32 stream_id; U64 stream_instance_id; }; };\n"
    "clock { name = monotonic; freq = 1000000000; };\n"
    "typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := TIME;\n"
    "stream { id = 0; event.header := struct { U8 id; TIME timestamp; };\n"
    "    packet.context := struct { TIME timestamp_begin; TIME timestamp_end; U64 content_size; U64 packet_size;\n"
    "        U64 packet_seq_num; U64 events_discarded; U32 cpu_id; }; };\n"
    TSDL_ENUM(STATE, ST_STATES) TSDL_ENUM(PHASE, ST_PHASES) TSDL_ENUM(ASIDE, ST_ASIDES)
    TSDL_ENUM(OUTCOME, ST_OUTCOMES) TSDL_ENUM(KIND, ST_KINDS);
/* clang-format on */

static void write_metadata(FILE *file)
{
    fputs(preamble, file);
    ST_EVENTS(TSDL_EVENT)
}

static struct __attribute__((packed)) {
    uint32_t magic;
    uint8_t ids[28];
    uint64_t began, ended, content_bits, packet_bits, number, discarded;
    uint32_t cpu;
} header = {.magic = 0xC1FC1FC1};
static char content[PACKET_BYTES + PAGE_BYTES];
static size_t used;

static void end_packet(FILE *stream)
{
    size_t padded = (sizeof header + used + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    header.content_bits = 8 * (sizeof header + used);
    header.packet_bits = 8 * padded;
    fwrite(&header, sizeof header, 1, stream);
    fwrite(content, padded - sizeof header, 1, stream);
    header.number++;
    header.began = header.ended;
    used = 0;
}

static void put(const void *value, size_t size, int is_text)
{
    if (is_text) {
        value = *(const char *const *)value ? *(const char *const *)value : ST_NO_TEXT;
        size = strlen(value) + 1;
    }
    memcpy(content + used, value, size);
    used += size;
}

#define PUT_FIELD(type, name) \
    put(&e->name, sizeof e->name, __builtin_types_compatible_p(ST_CTYPE_##type, const char *));
#define PUT_EVENT(name, layout)                                   \
    case ST_EVENT_##name: {                                       \
        const struct st_##layout *e = event;                      \
        ST_COMMON_FIELDS(PUT_FIELD) ST_FIELDS_##layout(PUT_FIELD) \
    } break;

static void write_event(FILE *stream, uint8_t type, uint64_t time, const void *event)
{
    if (used > PACKET_BYTES - 4096)
        end_packet(stream);
    header.began = header.ended ? header.began : time - 1;
    header.ended = time;
    put(&type, sizeof type, 0);
    put(&time, sizeof time, 0);
    switch (type) {
        ST_EVENTS(PUT_EVENT) // NOLINT(bugprone-branch-clone): events share layouts
    default:
        break;
    }
}

#endif
