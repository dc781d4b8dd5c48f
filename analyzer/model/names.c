#include "model/names.h"

#include <string.h>

void names_add(GPtrArray *names, const char *list)
{
    g_auto(GStrv) given = g_strsplit(list, ",", -1);
    for (char **each = given; *each; each++) {
        const char *name = intern(g_strstrip(*each));
        if (*name && !g_ptr_array_find(names, name, NULL))
            g_ptr_array_add(names, (void *)name);
    }
}

/* With a dot before each part, as the probes spell it. */
static char *dotted(const char *path)
{
    g_autoptr(GString) plain = g_string_new(path);
    g_string_replace(plain, "/__init__.py:", ":", 0);
    g_string_replace(plain, ".py:", ":", 0);
    g_auto(GStrv) parts = g_strsplit_set(plain->str, ".:/", -1);
    GString *joined = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        if (**part && !g_str_equal(*part, "__main__") && !g_str_equal(*part, "<locals>"))
            g_string_append_printf(joined, ".%s", *part);
    return g_string_free(joined, FALSE);
}

bool name_matches(const char *name, const char *function, const char *file)
{
    if (!g_str_equal(last_name(name), last_name(function)))
        return false;
    /* Before CPython 3.11 a frame does not name its class, so the name's own stands in for it. */
    const char *colon = strrchr(name, ':');
    const char *as_named = colon ? colon + 1 : name;
    g_autofree char *place = g_strconcat(file, ":", strchr(function, '.') ? function : as_named, NULL);
    g_autofree char *seen = dotted(place);
    g_autofree char *wanted = dotted(name);
    return g_str_has_suffix(seen, wanted);
}

bool name_was_seen(const struct frames *frames, const char *name)
{
    g_autoptr(GArray) functions = frames_functions(frames);
    EACH(struct frame, function, functions)
        if (name_matches(name, function->function, function->file))
            return true;
    return false;
}

static size_t edit_distance(const char *one, const char *other)
{
    size_t length = strlen(other);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *one; one++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (g_ascii_tolower(*one) != g_ascii_tolower(other[i - 1]));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

struct candidate {
    const char *function;
    size_t distance;
};

static int by_distance(const void *one, const void *other)
{
    const struct candidate *first = one;
    const struct candidate *second = other;
    return first->distance != second->distance ? ORDER(first->distance, second->distance)
                                               : strcmp(first->function, second->function);
}

void names_nearest(const struct frames *frames, const char *name, const char *nearest[NEAREST_NAMES])
{
    g_autoptr(GArray) functions = frames_functions(frames);
    g_autoptr(GArray) candidates = ARRAY_OF(struct candidate);
    const char *wanted = last_name(name);
    EACH(struct frame, seen, functions) {
        if (seen->origin != ORIGIN_USER || last_name(seen->function)[0] == '<')
            continue;
        size_t distance = strstr(seen->function, wanted) ? 0 : edit_distance(wanted, last_name(seen->function));
        g_array_append_val(candidates, ((struct candidate){seen->function, distance}));
    }
    g_array_sort(candidates, by_distance);
    int count = 0;
    EACH(struct candidate, candidate, candidates)
        if (count < NEAREST_NAMES && (!count || nearest[count - 1] != candidate->function))
            nearest[count++] = candidate->function;
}
