/* A line of code, and a call that fails, in words. */
#include "advise/words.h"

#include <netdb.h>
#include <string.h>

/* A library's file is named with its package, as "datasets/…/formatting.py". */
static const char *say_file(const char *path)
{
    if (g_pattern_match_simple("*/ipykernel_*/*.py", path)) /* a notebook's has a hash for a name */
        return "cell";
    const char *file = path_in_library(path);
    bool is_deep = strchr(file, '/') != strrchr(file, '/');
    return is_deep ? intern_printf("%.*s/…/%s", (int)strcspn(file, "/"), file, base_name(file)) : file;
}

const char *say_line(const struct place *place)
{
    return place->line ? intern_printf("%s:%u", say_file(place->file), place->line) : say_file(place->file);
}

const char *say_at(const struct hot_lines *hot)
{
    return hot->count && hot->lines[0].place.own ? intern_printf(" at %s", say_line(&hot->lines[0].place)) : "";
}

const char *say_place(const struct place *place)
{
    return intern_printf("%s (%s)", place->function, say_line(place));
}

/* Without the affixes of libc's variants, as in __xstat64 and __open_2. */
static const char *plain_name(const char *function)
{
    g_autoptr(GRegex) variant = g_regex_new("^__|x(?=stat)|64|_2$|_chk$", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(variant, function, -1, 0, "", 0, NULL);
    return intern(plain);
}

const char *say_failing_call(const struct failing_call *call)
{
    return intern_printf("%s(%s) failed with \"%s\"", plain_name(call->function), *call->target ? call->target : "…",
                         call->error < 0 ? gai_strerror(call->error) : g_strerror(call->error));
}
