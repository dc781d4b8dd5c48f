#include "report/html.h"

#define INCLUDE(file) ".incbin \"analyzer/report/html/" file "\"\n"
#define EMBED(name, files)                                                                   \
    __asm__(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n" files \
            ".byte 0\n.popsection\n");                                                       \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(html_page, INCLUDE("page.html"));
EMBED(html_style, INCLUDE("style.css"));
EMBED(html_script, INCLUDE("data.js") INCLUDE("timeline.js") INCLUDE("flame.js") INCLUDE("page.js"));

/* Without a "<", nothing in the data can end its element. */
static int write_escaped(const char *text, size_t length, void *out)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            fputc_unlocked(text[i], out);
    return 0;
}

void report_html(FILE *out, const json_t *report, json_t *timelines)
{
    json_t *shown = json_copy((json_t *)report);
    json_object_del(shown, "threads"); /* a row a thread of every worker's life, which the page does not show */
    json_object_set_new(timelines, "report", shown);
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">", html_page, html_style);
    json_dump_callback(timelines, write_escaped, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    fprintf(out, "</script>\n<script>\n%s</script>\n", html_script);
}
