#include "model/literals.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define MASK "…"
#define LONGEST_SUBSCRIPT 24
#define DEEPEST_NESTING 50 /* of strings in the fields of f-strings; CPython allows 150 */

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

static bool is_in_name(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

/* Whether the letters before this quote make its string an f-string or a template. */
static bool has_fields(const char *source, const char *quote)
{
    const char *prefix = quote;
    while (prefix > source && is_in_name(prefix[-1]))
        prefix--;
    size_t length = (size_t)(quote - prefix);
    return length <= 2 && strspn(prefix, "fFtTrR") == length && strcspn(prefix, "fFtT") < length;
}

static size_t quote_length(const char *quote)
{
    return quote[1] == *quote && quote[2] == *quote ? 3 : 1;
}

/* Just past the string that begins at `quote`. From CPython 3.12, a field may hold strings in the same quotes. */
static const char *end_of_string(const char *source, const char *quote, int nesting) // NOLINT(misc-no-recursion)
{
    size_t length = quote_length(quote);
    bool is_formatted = nesting < DEEPEST_NESTING && has_fields(source, quote);
    int braces = 0;
    const char *at = quote + length;
    while (*at && (braces || strncmp(at, quote, length) != 0)) {
        if (braces && is_quote(*at)) {
            at = end_of_string(source, at, nesting + 1);
        } else if (*at == '\\' ? at[1] && at[1] != '{' : !braces && *at == '{' && at[1] == '{') {
            at += 2;
        } else {
            braces += is_formatted * ((*at == '{') - (braces && *at == '}'));
            at++;
        }
    }
    return *at ? at + length : at;
}

static bool is_short_subscript(const char *source, const char *quote, const char *end)
{
    bool follows_value = quote - source >= 2 && quote[-1] == '[' && (is_in_name(quote[-2]) || strchr("])", quote[-2]));
    return follows_value && *end == ']' && end - quote - 2 <= LONGEST_SUBSCRIPT &&
           quote + 1 + strspn(quote + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./") == end - 1;
}

static void append_masked(GString *masked, const char *quote, const char *end)
{
    g_string_append_printf(masked, "%c%s", *quote, end - quote > 2 ? MASK : "");
    for (const char *at = quote; at < end; at++)
        if (*at == '\n')
            g_string_append(masked, "\n" MASK);
    g_string_append_c(masked, *quote);
}

char *literals_mask(const char *source)
{
    GString *masked = g_string_new(NULL);
    for (const char *at = source; *at;) {
        const char *end = is_quote(*at) ? end_of_string(source, at, 0) : at + strcspn(at, *at == '#' ? "\n" : "#'\"");
        if (is_quote(*at) && !is_short_subscript(source, at, end))
            append_masked(masked, at, end);
        else if (*at != '#')
            g_string_append_len(masked, at, end - at);
        at = end;
    }
    return g_string_free(masked, FALSE);
}
