#include "cli/attempts.h"

#include "base/problem.h"

#define MOST_LISTED 6

bool attempts_parse(const char *text, unsigned *attempt)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &number, NULL))
        return problem_set("--attempt takes an attempt's number, counted from 1, not \"%s\".", text);
    *attempt = (unsigned)number;
    return true;
}

static unsigned attempt_at(const GPtrArray *recordings, guint index)
{
    return ((const struct recording *)recordings->pdata[index])->attempt;
}

/* The lowest attempt above `after`, or 0. */
static unsigned next_attempt(const GPtrArray *recordings, unsigned after)
{
    unsigned next = 0;
    for (guint i = 0; i < recordings->len; i++)
        if (attempt_at(recordings, i) > after && (!next || attempt_at(recordings, i) < next))
            next = attempt_at(recordings, i);
    return next;
}

/* "attempt 1", "attempts 1, 2 and 4", or NULL if there is no other. */
static char *name_others(const GPtrArray *recordings, unsigned chosen)
{
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned number = 0; (number = next_attempt(recordings, number));)
        if (number != chosen)
            g_array_append_val(others, number);
    if (!others->len)
        return NULL;
    const unsigned *numbers = &g_array_index(others, unsigned, 0);
    if (others->len > MOST_LISTED)
        return g_strdup_printf("%u attempts from %u to %u", others->len, numbers[0], numbers[others->len - 1]);
    GString *names = g_string_new(others->len == 1 ? "attempt" : "attempts");
    for (guint i = 0; i < others->len; i++)
        g_string_append_printf(names, "%s %u", i == 0 ? "" : i + 1 < others->len ? "," : " and", numbers[i]);
    return g_string_free(names, FALSE);
}

static bool keep_one_attempt(struct attempts *attempts, GPtrArray *recordings, unsigned wanted, const char *folder)
{
    *attempts = (struct attempts){0};
    for (guint i = 0; i < recordings->len; i++)
        attempts->latest = MAX(attempts->latest, attempt_at(recordings, i));
    attempts->chosen = wanted == ATTEMPT_LATEST ? attempts->latest : wanted;
    g_autofree char *others = name_others(recordings, attempts->chosen);
    for (guint i = recordings->len; i-- > 0;)
        if (attempt_at(recordings, i) != attempts->chosen)
            g_ptr_array_remove_index(recordings, i);
    if (!recordings->len)
        return problem_set("%s has no attempt %u, only %s.", folder, wanted, others);
    if (others)
        g_snprintf(attempts->note, sizeof attempts->note,
                   "This is attempt %u. The trace also holds %s, which --attempt selects.", attempts->chosen, others);
    return true;
}

GPtrArray *attempts_find(const char *folder, unsigned wanted, struct attempts *attempts)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) recordings = trace_find(folder, &error);
    if (!recordings)
        problem_set("%s", error->message);
    return recordings && keep_one_attempt(attempts, recordings, wanted, folder) ? g_steal_pointer(&recordings) : NULL;
}
