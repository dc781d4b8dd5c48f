/* Frees a diagnosis, and passes one between processes. Both walk the texts and arrays that its schema lists. */
#include "diagnosis/schema.h"

#include <string.h>

#define NO_TEXT UINT32_MAX

enum purpose { FREEING, WRITING, READING };

struct walk {
    enum purpose purpose;
    FILE *file;
    bool failed;
};

static void pass_bytes(struct walk *walk, void *bytes, size_t size)
{
    if (walk->purpose == WRITING && size)
        walk->failed |= fwrite(bytes, size, 1, walk->file) != 1;
    if (walk->purpose == READING && size && (walk->failed |= fread(bytes, size, 1, walk->file) != 1))
        memset(bytes, 0, size);
}

static void walk_text(struct walk *walk, const char **text)
{
    uint32_t length = walk->purpose == WRITING && *text ? (uint32_t)strlen(*text) : NO_TEXT;
    pass_bytes(walk, &length, sizeof length);
    if (walk->purpose == WRITING && *text)
        pass_bytes(walk, (void *)*text, length);
    if (walk->purpose != READING)
        return;
    g_autofree char *read = length == NO_TEXT ? NULL : g_malloc0(length + 1);
    pass_bytes(walk, read, read ? length : 0);
    *text = read ? intern(read) : NULL;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the schemas are

static void walk_struct(struct walk *walk, const struct schema *schema, void *subject);

static void walk_array(struct walk *walk, const struct schema *schema, GArray **array)
{
    guint length = walk->purpose == READING ? 0 : (*array)->len;
    pass_bytes(walk, &length, sizeof length);
    if (walk->purpose == READING)
        *array = g_array_set_size(g_array_new(FALSE, TRUE, (guint)schema->size), length);
    pass_bytes(walk, (*array)->data, length * schema->size);
    for (guint i = 0; i < length; i++)
        walk_struct(walk, schema, (*array)->data + i * schema->size);
    if (walk->purpose == FREEING)
        g_array_unref(*array);
}

static void walk_struct(struct walk *walk, const struct schema *schema, void *subject)
{
    for (size_t row = 0; row < schema->count; row++)
        for (size_t i = 0; i < schema->members[row].count; i++) {
            const struct member *member = &schema->members[row];
            void *value = (char *)subject + member->offset + i * member->size;
            if (member->type == TYPE_TEXT)
                walk_text(walk, value);
            else if (member->type == TYPE_STRUCT)
                walk_struct(walk, member->schema, value);
            else if (member->type == TYPE_ARRAY || member->type == TYPE_PACKED)
                walk_array(walk, member->schema, value);
        }
}

// NOLINTEND(misc-no-recursion)

static void walk_diagnosis(struct walk *walk, struct diagnosis *diagnosis)
{
    pass_bytes(walk, diagnosis, sizeof *diagnosis);
    walk_struct(walk, &diagnosis_schema, diagnosis);
}

struct diagnosis *diagnosis_new(void)
{
    return diagnosis_from_text("{}");
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    walk_diagnosis(&(struct walk){.purpose = FREEING}, diagnosis);
    g_free(diagnosis);
}

void loader_diagnosis_clear(struct loader_diagnosis *loader)
{
    walk_struct(&(struct walk){.purpose = FREEING}, &loader_schema, loader);
}

bool diagnosis_write(struct diagnosis *diagnosis, FILE *out)
{
    struct walk walk = {.purpose = WRITING, .file = out};
    walk_diagnosis(&walk, diagnosis);
    return !walk.failed;
}

struct diagnosis *diagnosis_read(FILE *in)
{
    struct walk walk = {.purpose = READING, .file = in};
    struct diagnosis *diagnosis = g_new(struct diagnosis, 1);
    walk_diagnosis(&walk, diagnosis);
    if (walk.failed)
        g_clear_pointer(&diagnosis, diagnosis_free);
    return diagnosis;
}
