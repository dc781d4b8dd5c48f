#include "report/text.h"

#define WIDTH 110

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

void print_wrapped(FILE *out, const char *lead, int indent, const char *text)
{
    g_autofree char *shown = printable(text);
    g_auto(GStrv) words = g_strsplit(shown, " ", -1);
    long column = MAX(g_utf8_strlen(lead, -1), indent);
    fprintf(out, "%s%*s", lead, (int)(column - g_utf8_strlen(lead, -1)), "");
    for (char **word = words; *word; word++) {
        long length = g_utf8_strlen(*word, -1);
        if (word != words && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        else if (word != words)
            column += fprintf(out, " ");
        fputs(*word, out);
        column += length;
    }
    fputc('\n', out);
}

void print_note(FILE *out, const char *text)
{
    static const char lead[] = "Note:";
    print_wrapped(out, lead, sizeof lead, text);
}
