/* A line of code, and a call that fails, in words. */
#include "advise/words.h"

#include <netdb.h>

const char *say_place(const struct place *place)
{
    bool in_cell = g_pattern_match_simple("*/ipykernel_*/*.py", place->file); /* a notebook's has a hash for a name */
    const char *file = in_cell ? "cell" : base_name(place->file);
    return place->line ? intern_printf("%s (%s:%u)", place->function, file, place->line)
                       : intern_printf("%s (%s)", place->function, file);
}

/* Without the marks of libc's variants, as in __xstat64 and __open_2. */
static const char *plain_name(const char *function)
{
    g_autoptr(GRegex) variant = g_regex_new("^__|x(?=stat)|64|_2$|_chk$", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(variant, function, -1, 0, "", 0, NULL);
    return intern(plain);
}

const char *say_failing_call(const struct failing_call *call)
{
    return intern_printf("%s(%s) failed with \"%s\"", plain_name(call->function), call->target,
                         call->error < 0 ? gai_strerror(call->error) : g_strerror(call->error));
}
