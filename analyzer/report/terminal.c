#include "report/text.h"

#include <string.h>

#define ASIDE_WIDTH 28
#define ASIDE_GAP 2

static char *printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *shown = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool reorders = (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
        if (g_unichar_iscntrl(character) || reorders)
            g_string_append_printf(shown, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        else
            g_string_append_unichar(shown, character);
    }
    return g_string_free(shown, FALSE);
}

void print_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shown = printable(text);
    fprintf(out, "%s\n", g_strchomp(shown));
}

/* The `aside` follows the first line. */
static void wrap(FILE *out, const char *lead, int indent, const char *text, int width, const char *aside)
{
    g_autofree char *shown = printable(text);
    g_auto(GStrv) words = g_strsplit(shown, " ", -1);
    long column = MAX(g_utf8_strlen(lead, -1), indent);
    fprintf(out, "%s%*s", lead, (int)(column - g_utf8_strlen(lead, -1)), "");
    for (char **word = words;; word++) {
        long length = *word ? g_utf8_strlen(*word, -1) : 0;
        if (!*word || (word != words && column + 1 + length > width)) {
            fprintf(out, "%*s%s\n", aside[0] ? (int)MAX(width - column, 0) + ASIDE_GAP : 0, "", aside);
            if (!*word)
                return;
            column = fprintf(out, "%*s", indent, "");
            width = aside[0] ? TERMINAL_WIDTH : width;
            aside = "";
        } else if (word != words) {
            column += fprintf(out, " ");
        }
        fputs(*word, out);
        column += length;
    }
}

void print_wrapped(FILE *out, const char *lead, int indent, const char *text)
{
    wrap(out, lead, indent, text, TERMINAL_WIDTH, "");
}

void print_folded(FILE *out, int width, const char *text)
{
    size_t indent = strspn(text, " ");
    wrap(out, "", (int)indent, text + indent, width - 1, "");
}

void print_beside(FILE *out, const char *lead, const char *text, const char *aside)
{
    wrap(out, lead, (int)g_utf8_strlen(lead, -1), text, aside[0] ? TERMINAL_WIDTH - ASIDE_WIDTH : TERMINAL_WIDTH,
         aside);
}

void print_note(FILE *out, const char *text)
{
    static const char lead[] = "Note:";
    print_wrapped(out, lead, sizeof lead, text);
}
