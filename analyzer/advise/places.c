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

const char *say_failing_call(const struct failing_call *call)
{
    g_autofree char *function = g_strdup(call->function);
    if (g_str_has_suffix(function, "64"))
        function[strlen(function) - 2] = '\0';
    return intern_printf("%s(%s) failed with \"%s\"", function, call->target,
                         call->error < 0 ? gai_strerror(call->error) : g_strerror(call->error));
}
