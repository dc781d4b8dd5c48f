/* A diagnosis as JSON, member by member. */
#include "diagnosis/rule.h"
#include "diagnosis/schema.h"

#include <jansson.h>
#include <stalltrace/redact.h>

// NOLINTBEGIN(misc-no-recursion): as deep as the schemas are

static json_t *struct_json(const struct schema *schema, const void *subject);
static void read_struct(const struct schema *schema, void *subject, const json_t *json);

static json_t *causes_json(cause_set causes)
{
    json_t *names = causes ? json_array() : NULL;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (causes & CAUSE_BIT(cause))
            json_array_append_new(names, json_string(cause_name(cause)));
    return causes == ~(cause_set)0 ? (json_decref(names), json_true()) : names;
}

static json_t *array_json(const struct member *member, const GArray *array)
{
    if (member->type == TYPE_PACKED) {
        g_autofree char *text = g_base64_encode((const guchar *)array->data, array->len * member->schema->size);
        return json_string(text);
    }
    json_t *list = json_array();
    for (guint i = 0; i < array->len; i++)
        json_array_append_new(list, struct_json(member->schema, array->data + i * member->schema->size));
    return list;
}

/* NULL for zero. */
static json_t *value_json(const struct member *member, const void *value)
{
    switch (member->type) {
    case TYPE_TEXT:
        return json_string(*(const char *const *)value);
    case TYPE_CAUSE:
        return json_string(cause_name(*(const enum cause *)value));
    case TYPE_CAUSES:
        return causes_json(*(const cause_set *)value);
    case TYPE_STRUCT: {
        json_t *object = struct_json(member->schema, value);
        return json_object_size(object) ? object : (json_decref(object), NULL);
    }
    case TYPE_ARRAY:
    case TYPE_PACKED:
        return (*(GArray *const *)value)->len ? array_json(member, *(GArray *const *)value) : NULL;
    case TYPE_INT64:
        return *(const int64_t *)value ? json_integer(*(const int64_t *)value) : NULL;
    case TYPE_DOUBLE:
        return *(const double *)value != 0 ? json_real(*(const double *)value) : NULL;
    default:
        return member_number(member, value) != 0 ? json_integer((json_int_t)member_number(member, value)) : NULL;
    }
}

/* Without the zeros at its end. */
static json_t *values_json(const struct member *member, const char *values)
{
    json_t *list = NULL;
    for (size_t i = member->count; i-- > 0;) {
        json_t *value = value_json(member, values + i * member->size);
        list = value && !list ? json_array() : list;
        if (list)
            json_array_insert_new(list, 0, value ? value : json_null());
    }
    return list;
}

static json_t *struct_json(const struct schema *schema, const void *subject)
{
    json_t *object = json_object();
    for (const struct member *member = schema->members; member < schema->members + schema->count; member++) {
        const char *value = (const char *)subject + member->offset;
        json_t *json = !member->name       ? NULL
                       : member->count > 1 ? values_json(member, value)
                                           : value_json(member, value);
        if (json)
            json_object_set_new(object, member->name, json);
    }
    return object;
}

static enum cause cause_named(const json_t *name)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (g_strcmp0(json_string_value(name), cause_name(cause)) == 0)
            return cause;
    return CAUSE_unknown;
}

static cause_set causes_named(const json_t *names)
{
    cause_set causes = json_is_true(names) ? ~(cause_set)0 : 0;
    for (size_t i = 0; i < json_array_size(names); i++)
        causes |= CAUSE_BIT(cause_named(json_array_get(names, i)));
    return causes;
}

static GArray *read_array(const struct member *member, const json_t *json)
{
    size_t size = member->schema->size;
    GArray *array = g_array_set_size(g_array_new(FALSE, TRUE, (guint)size), (guint)json_array_size(json));
    for (guint i = 0; i < array->len; i++)
        read_struct(member->schema, array->data + i * size, json_array_get(json, i));
    gsize bytes = 0;
    g_autofree guchar *packed = json_is_string(json) ? g_base64_decode(json_string_value(json), &bytes) : NULL;
    return g_array_append_vals(array, packed, (guint)(bytes / size));
}

/* An older release stored text as the job gave it. */
static const char *read_text(const json_t *json)
{
    g_autofree char *text = g_strdup(json_string_value(json));
    if (text)
        st_redact_urls(text);
    return text ? intern(text) : NULL;
}

static void redact_failing_call(struct failing_call *call)
{
    g_autofree char *target = g_strdup(call->target);
    if (call->function && target) {
        st_redact_failed_target(call->function, target);
        call->target = intern(target);
    }
}

/* The first summaries had a struct of figures for each kind of trap. */
static void read_figure_structs(struct trap_finding *trap, const json_t *json)
{
    static const char *const structs[] = {"copies", "kept", "excess"};
    const char *name = NULL;
    json_t *value = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(structs); i++)
        json_object_foreach(json_object_get(json, structs[i]), name, value)
            trap_set_figure(trap, name, json_number_value(value));
}

/* A text that a loader's description lacks is empty, as it is in a trace. */
static void fill_texts(struct st_loader *options)
{
    const char **texts[MAX_EVENT_FIELDS];
    for (size_t count = loader_texts(options, texts); count-- > 0;)
        *texts[count] = *texts[count] ? *texts[count] : intern("");
}

static void read_value(const struct member *member, void *value, const json_t *json)
{
    if (member->type == TYPE_TEXT)
        *(const char **)value = read_text(json);
    else if (member->type == TYPE_CAUSE)
        *(enum cause *)value = cause_named(json);
    else if (member->type == TYPE_CAUSES)
        *(cause_set *)value = causes_named(json);
    else if (member->type == TYPE_STRUCT)
        read_struct(member->schema, value, json);
    else if (member->type == TYPE_ARRAY || member->type == TYPE_PACKED)
        *(GArray **)value = read_array(member, json);
    else if (member->type == TYPE_INT64)
        *(int64_t *)value = json_integer_value(json);
    else
        member_set_number(member, value, json_number_value(json));
}

static void read_struct(const struct schema *schema, void *subject, const json_t *json)
{
    for (const struct member *member = schema->members; member < schema->members + schema->count; member++) {
        const json_t *stored = member->name ? json_object_get(json, member->name) : NULL;
        for (size_t i = 0; i < member->count; i++)
            read_value(member, (char *)subject + member->offset + i * member->size,
                       member->count > 1 ? json_array_get(stored, i) : stored);
    }
    if (schema == &failing_schema)
        redact_failing_call(subject);
    else if (schema == &trap_schema)
        read_figure_structs(subject, json);
    else if (schema == &loader_schema)
        fill_texts(&((struct loader_diagnosis *)subject)->options);
}

// NOLINTEND(misc-no-recursion)

char *diagnosis_to_text(const struct diagnosis *diagnosis)
{
    json_t *json = struct_json(&diagnosis_schema, diagnosis);
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

struct diagnosis *diagnosis_from_text(const char *text)
{
    json_t *json = json_loads(text, 0, NULL);
    struct diagnosis *diagnosis = json_is_object(json) ? g_new0(struct diagnosis, 1) : NULL;
    if (diagnosis)
        read_struct(&diagnosis_schema, diagnosis, json);
    for (guint i = diagnosis && diagnosis->traps ? diagnosis->traps->len : 0; i-- > 0;) /* those of a later release */
        if (!rule_named(g_array_index(diagnosis->traps, struct trap_finding, i).name))
            g_array_remove_index(diagnosis->traps, i);
    json_decref(json);
    return diagnosis;
}
