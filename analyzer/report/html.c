/* The HTML report: the files of html/, with the findings and the timelines embedded. */
#include "report/timelines.h"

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

static bool begin(struct writer *writer)
{
    writer->state = timelines_new();
    return true;
}

static void add_recording(struct writer *writer, const struct examined *examined)
{
    timelines_add(writer->state, writer, examined);
}

static bool finish(struct writer *writer, const struct diagnosis *diagnosis)
{
    FILE *out = writer->out;
    g_autoptr(json_t) timelines = timelines_json(writer->state);
    PUT(timelines, "report", json_report(diagnosis, false)); /* the page does not show each thread */
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">", html_page, html_style);
    json_dump_callback(timelines, write_escaped, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    fprintf(out, "</script>\n<script>\n%s</script>\n", html_script);
    return true;
}

static void clear(struct writer *writer)
{
    timelines_free(writer->state);
}

const struct format format_html = {begin, add_recording, finish, clear, .shows_notes = true};
