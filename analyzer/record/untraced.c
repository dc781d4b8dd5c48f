#include "record/untraced.h"

#include <glib.h>

/* Any process of the job can write anything there, at any time. */
static char *printable_reason(const struct st_shared_state *shared)
{
    g_autofree char *bytes = g_strndup(shared->untraced_why, sizeof shared->untraced_why);
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    GString *reason = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at))
        g_string_append_unichar(reason, g_unichar_isprint(g_utf8_get_char(at)) ? g_utf8_get_char(at) : ' ');
    while (reason->len && strchr(" .", reason->str[reason->len - 1]))
        g_string_truncate(reason, reason->len - 1);
    return g_string_free(reason, FALSE);
}

void untraced_note(struct untraced *untraced, const struct st_shared_state *shared,
                   const struct recording_folder *recording)
{
    uint32_t count = shared->untraced;
    if (!count)
        return;
    g_autofree char *reason = printable_reason(shared);
    g_autofree char *sentence =
        g_strdup_printf("%u %s ran unrecorded, because the tracer could not start in %s%s%s.", count,
                        count == 1 ? "process" : "processes", count == 1 ? "it" : "them", *reason ? ": " : "", reason);
    if (g_strcmp0(sentence, untraced->noted) == 0)
        return;
    if (!untraced->noted)
        untraced->noted_ns = recording_now_ns();
    recording_note_at(recording, untraced->noted_ns, ST_JOURNAL_GAP, sentence);
    g_free(untraced->noted);
    untraced->noted = g_steal_pointer(&sentence);
}
