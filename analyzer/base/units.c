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
