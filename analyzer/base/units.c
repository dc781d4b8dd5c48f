#include "base/units.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#define PHRASES 16
#define PHRASE_BYTES 48

double rounded(double value)
{
    return isfinite(value * 1e6) ? round(value * 1e6) / 1e6 + 0.0 : 0; /* adding 0.0 drops the sign of -0.0 */
}

static char *next_phrase(void)
{
    static char phrases[PHRASES][PHRASE_BYTES];
    static unsigned next;
    return phrases[next++ % PHRASES];
}

static const char *with_unit(double value, const char *unit)
{
    char *phrase = next_phrase();
    bool shows_tenths = value < 9.95 || (unit[0] == 's' && value < 99.95);
    bool needs_hundredths = value > 0 && value < 0.095;
    g_snprintf(phrase, PHRASE_BYTES, "%.*f %s", needs_hundredths ? 2 : shows_tenths, value, unit);
    return phrase;
}

const char *say_time(double seconds)
{
    if (seconds < 0.9995)
        return with_unit(seconds * 1e3, "ms");
    return seconds < 600     ? with_unit(seconds, "s")
           : seconds < 18000 ? with_unit(seconds / 60, "min")
                             : with_unit(seconds / 3600, "h");
}

const char *say_moment(double seconds)
{
    long minutes = lround(seconds / 60);
    if (minutes < 60)
        return say_time(seconds);
    char *phrase = next_phrase();
    g_snprintf(phrase, PHRASE_BYTES, "%ld h %ld min", minutes / 60, minutes % 60);
    return phrase;
}

const char *say_bytes(double bytes)
{
    return bytes < 1e6   ? with_unit(bytes / 1e3, "kB")
           : bytes < 1e9 ? with_unit(bytes / 1e6, "MB")
                         : with_unit(bytes / 1e9, "GB");
}

const char *say_count(double count)
{
    char digits[24];
    char *phrase = next_phrase();
    char *at = phrase;
    g_snprintf(digits, sizeof digits, "%.0f", count);
    for (size_t i = 0, length = strlen(digits); i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    *at = '\0';
    return phrase;
}

const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

struct unit {
    const char *names; /* each between spaces */
    double factor;
};

/* Takes a number and its unit from the text. `bare` is the factor of a number that has none. */
static double take_quantity(const char **text, const struct unit *units, double bare)
{
    char *rest = NULL;
    double number = g_ascii_strtod(*text, &rest);
    if (!(g_ascii_isdigit(**text) || **text == '.') || rest == *text || !isfinite(number))
        return -1;
    rest += strspn(rest, " ");
    int length = (int)strspn(rest, G_CSET_a_2_z);
    g_autofree char *name = g_strdup_printf(" %.*s ", length, rest);
    *text = rest + length + strspn(rest + length, " ");
    while (units->names && !strstr(units->names, name))
        units++;
    return units->names ? number * units->factor : !length && bare > 0 ? number * bare : -1;
}

double parse_seconds(const char *text)
{
    static const struct unit units[] = {{" ms msec millisecond milliseconds ", 1e-3},
                                        {" s sec secs second seconds ", 1},
                                        {" m min mins minute minutes ", 60},
                                        {" h hr hrs hour hours ", 3600},
                                        {" d day days ", 86400},
                                        {NULL, 0}};
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    const char *rest = lower + (*lower == '+');
    double total = take_quantity(&rest, units, strchr(rest, ' ') ? 0 : 1);
    while (total >= 0 && *rest) {
        double more = take_quantity(&rest, units, 0);
        total = more < 0 ? -1 : total + more;
    }
    return total;
}

double parse_bytes(const char *text)
{
    static const struct unit units[] = {{" b ", 1},
                                        {" k kb ki kib ", 0x1p10},
                                        {" m mb mi mib ", 0x1p20},
                                        {" g gb gi gib ", 0x1p30},
                                        {" t tb ti tib ", 0x1p40},
                                        {NULL, 0}};
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    const char *rest = lower;
    double bytes = take_quantity(&rest, units, 1);
    return *rest ? -1 : bytes;
}
