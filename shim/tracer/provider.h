/* The LTTng provider, expanded from the tables of stalltrace/events.h. lttng-ust includes this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER stalltrace
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracer/provider.h"

#if !defined(STALLTRACE_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define STALLTRACE_PROVIDER_H

#include <lttng/tracepoint.h>
#include <stalltrace/events.h>

/* clang-format off */
#define TP_VALUE(constant, label) lttng_ust_field_enum_value(#label, constant)
LTTNG_UST_TRACEPOINT_ENUM(stalltrace, states, LTTNG_UST_TP_ENUM_VALUES(ST_STATES(TP_VALUE)))
LTTNG_UST_TRACEPOINT_ENUM(stalltrace, phases, LTTNG_UST_TP_ENUM_VALUES(ST_PHASES(TP_VALUE)))
LTTNG_UST_TRACEPOINT_ENUM(stalltrace, asides, LTTNG_UST_TP_ENUM_VALUES(ST_ASIDES(TP_VALUE)))
LTTNG_UST_TRACEPOINT_ENUM(stalltrace, outcomes, LTTNG_UST_TP_ENUM_VALUES(ST_OUTCOMES(TP_VALUE)))
LTTNG_UST_TRACEPOINT_ENUM(stalltrace, kinds, LTTNG_UST_TP_ENUM_VALUES(ST_KINDS(TP_VALUE)))

#define TP_U32(name, value) lttng_ust_field_integer(uint32_t, name, value)
#define TP_I32(name, value) lttng_ust_field_integer(int32_t, name, value)
#define TP_U64(name, value) lttng_ust_field_integer(uint64_t, name, value)
#define TP_I64(name, value) lttng_ust_field_integer(int64_t, name, value)
#define TP_ID(name, value) lttng_ust_field_integer_hex(uint64_t, name, value)
#define TP_MS(name, value) lttng_ust_field_float(float, name, value)
#define TP_TEXT(name, value) lttng_ust_field_string(name, (value) && (value)[0] ? (value) : ST_NO_TEXT)
#define TP_STATE(name, value) lttng_ust_field_enum(stalltrace, states, uint8_t, name, value)
#define TP_PHASE(name, value) lttng_ust_field_enum(stalltrace, phases, uint8_t, name, value)
#define TP_ASIDE(name, value) lttng_ust_field_enum(stalltrace, asides, uint8_t, name, value)
#define TP_OUTCOME(name, value) lttng_ust_field_enum(stalltrace, outcomes, uint8_t, name, value)
#define TP_KIND(name, value) lttng_ust_field_enum(stalltrace, kinds, uint8_t, name, value)
#define TP_FIELD(type, name) TP_##type(name, e->name)
#define TP_ANNOTATION(type, name) TP_##type(name, r->name)

#define TP_ARGUMENTS(layout) LTTNG_UST_TP_ARGS(const struct st_##layout *, e, const struct st_annotations *, r)
#define TP_CLASS(layout) \
    LTTNG_UST_TRACEPOINT_EVENT_CLASS(stalltrace, layout##_class, TP_ARGUMENTS(layout), \
                                     LTTNG_UST_TP_FIELDS(ST_COMMON_FIELDS(TP_FIELD) ST_FIELDS_##layout(TP_FIELD) \
                                                         ST_ANNOTATIONS(layout)(TP_ANNOTATION)))
#define TP_EVENT(name, layout) \
    LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(stalltrace, layout##_class, stalltrace, name, TP_ARGUMENTS(layout))
ST_CLASSES(TP_CLASS)
ST_EVENTS(TP_EVENT)
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
