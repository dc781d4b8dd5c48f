#include "trace/decode.h"

#include <math.h>
#include <stalltrace/redact.h>
#include <string.h>

#define MAX_VALUES 32 /* of an enumeration in the trace; any above are read as unknown */
#define PROVIDER "stalltrace:"

enum type { U32, I32, U64, I64, ID, MS, TEXT, STATE, PHASE, ASIDE, OUTCOME, KIND };

struct field {
    const char *name;
    enum type type;
    size_t offset;
    uint8_t values[MAX_VALUES]; /* of an enumeration: ours, for each of the trace's */
};

struct plan {
    const bt_event_class *class;
    enum st_event_type type;
    size_t size, count;
    struct field fields[MAX_EVENT_FIELDS];
    int positions[MAX_EVENT_FIELDS]; /* in the payload, or -1 */
};

#define COUNT_FIELD(type, name) +1
#define CHECK_FIELDS(layout) \
    G_STATIC_ASSERT(0 ST_COMMON_FIELDS(COUNT_FIELD) ST_FIELDS_##layout(COUNT_FIELD) <= MAX_EVENT_FIELDS);
ST_CLASSES(CHECK_FIELDS)

#define DESCRIBE_FIELD(type, name) \
    plan->fields[plan->count++] = (struct field){#name, type, offsetof(event, name), {0}};
#define DESCRIBE_EVENT(name, layout)                                        \
    static void describe_##name(struct plan *plan)                          \
    {                                                                       \
        typedef struct st_##layout event;                                   \
        plan->size = sizeof(event);                                         \
        ST_COMMON_FIELDS(DESCRIBE_FIELD) ST_FIELDS_##layout(DESCRIBE_FIELD) \
    }
ST_EVENTS(DESCRIBE_EVENT)

#define EVENT_ROW(name, layout) {PROVIDER #name, describe_##name},
static const struct {
    const char *name;
    void (*describe)(struct plan *);
} known_events[] = {ST_EVENTS(EVENT_ROW)};

static bool fits(enum type type, const bt_field_class *class)
{
    bt_field_class_type found = bt_field_class_get_type(class);
    if (type == MS)
        return found == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL;
    if (type == TEXT)
        return found == BT_FIELD_CLASS_TYPE_STRING;
    bool is_signed = type == I32 || type == I64;
    return bt_field_class_type_is(found, is_signed ? BT_FIELD_CLASS_TYPE_SIGNED_INTEGER
                                                   : BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER);
}

#define LABEL(constant, label) #label,
static const char *const *labels_of(enum type type)
{
    static const char *const labels[][MAX_VALUES + 1] = {[STATE] = {ST_STATES(LABEL)},
                                                         [PHASE] = {ST_PHASES(LABEL)},
                                                         [ASIDE] = {ST_ASIDES(LABEL)},
                                                         [OUTCOME] = {ST_OUTCOMES(LABEL)},
                                                         [KIND] = {ST_KINDS(LABEL)}};
    return labels[type];
}

static void learn_values(struct field *field, const bt_field_class *class)
{
    const char *const *labels = labels_of(field->type);
    bool has_labels = bt_field_class_get_type(class) == BT_FIELD_CLASS_TYPE_UNSIGNED_ENUMERATION;
    for (uint8_t ours = 0; has_labels && labels[ours]; ours++) {
        const bt_field_class_enumeration_unsigned_mapping *mapping =
            bt_field_class_enumeration_unsigned_borrow_mapping_by_label_const(class, labels[ours]);
        if (!mapping)
            continue;
        uint64_t theirs = bt_integer_range_unsigned_get_lower(bt_integer_range_set_unsigned_borrow_range_by_index_const(
            bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(mapping), 0));
        if (theirs < MAX_VALUES)
            field->values[theirs] = ours;
    }
}

static int find_field(const bt_field_class *payload, struct field *field)
{
    uint64_t count = bt_field_class_structure_get_member_count(payload);
    for (uint64_t i = 0; i < count; i++) {
        const bt_field_class_structure_member *member =
            bt_field_class_structure_borrow_member_by_index_const(payload, i);
        const bt_field_class *class = bt_field_class_structure_member_borrow_field_class_const(member);
        if (g_str_equal(bt_field_class_structure_member_get_name(member), field->name) && fits(field->type, class)) {
            learn_values(field, class);
            return (int)i;
        }
    }
    return -1;
}

static struct plan *make_plan(const bt_event_class *class)
{
    struct plan *plan = g_new0(struct plan, 1);
    const bt_field_class *payload = bt_event_class_borrow_payload_field_class_const(class);
    plan->class = class;
    plan->type = ST_EVENT_COUNT;
    for (size_t type = 0; payload && type < G_N_ELEMENTS(known_events); type++)
        if (g_strcmp0(bt_event_class_get_name(class), known_events[type].name) == 0) {
            plan->type = (enum st_event_type)type;
            known_events[type].describe(plan);
        }
    for (size_t i = 0; i < plan->count; i++)
        plan->positions[i] = find_field(payload, &plan->fields[i]);
    return plan;
}

__attribute__((always_inline)) static inline void store(const bt_field *from, const struct field *field, void *to,
                                                        GStringChunk *texts)
{
    enum type type = field->type;
    if (type == TEXT) {
        const char *text = from ? bt_field_string_get_value(from) : ST_NO_TEXT;
        *(const char **)to = strcmp(text, ST_NO_TEXT) == 0 ? "" : g_string_chunk_insert(texts, text);
    } else if (!from) {
        return;
    } else if (type == MS) {
        float value = bt_field_real_single_precision_get_value(from);
        *(float *)to = isfinite(value) && value > 0 ? MIN(value, 1e10F) : 0;
    } else if (type == I32) {
        *(int32_t *)to = (int32_t)bt_field_integer_signed_get_value(from);
    } else if (type == I64) {
        *(int64_t *)to = bt_field_integer_signed_get_value(from);
    } else if (type == U32) {
        *(uint32_t *)to = (uint32_t)bt_field_integer_unsigned_get_value(from);
    } else if (type == U64 || type == ID) {
        *(uint64_t *)to = bt_field_integer_unsigned_get_value(from);
    } else {
        uint64_t value = bt_field_integer_unsigned_get_value(from);
        *(uint8_t *)to = value < MAX_VALUES ? field->values[value] : 0;
    }
}

void decoder_clear(struct decoder *decoder)
{
    for (size_t i = 0; i < PLANS; i++)
        g_clear_pointer(&decoder->plans[i], g_free);
}

enum st_event_type decode(struct decoder *decoder, const bt_event *from, union st_event *event, GStringChunk *texts)
{
    const bt_event_class *class = bt_event_borrow_class_const(from);
    struct plan **slot = &decoder->plans[bt_event_class_get_id(class) % PLANS];
    if (!*slot || (*slot)->class != class) {
        g_free(*slot);
        *slot = make_plan(class);
    }
    const struct plan *plan = *slot;
    const bt_field *payload = bt_event_borrow_payload_field_const(from);
    memset(event, 0, plan->type == ST_EVENT_wait ? sizeof event->work : plan->size); /* a wait is read as a work */
    for (size_t i = 0; i < plan->count; i++) {
        int position = plan->positions[i];
        store(position < 0 ? NULL : bt_field_structure_borrow_member_field_by_index_const(payload, (uint64_t)position),
              &plan->fields[i], (char *)event + plan->fields[i].offset, texts);
    }
    st_redact_event(plan->type, event);
    return plan->type;
}
