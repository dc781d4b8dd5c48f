#include "diagnose/summary.h"

#include <math.h>
#include <string.h>

#define PHRASES 16
#define PHRASE_BYTES 48

double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

json_t *json_figure(double value)
{
    return json_real(isfinite(value * 1e6) ? round(value * 1e6) / 1e6 + 0.0 : 0);
}

static int by_number(const void *one, const void *other, void *key)
{
    return ORDER(number_in(*(json_t *const *)other, key), number_in(*(json_t *const *)one, key));
}

void sort_by_number(json_t *array, const char *key)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    EACH_JSON(item, array)
        g_ptr_array_add(items, json_incref(item));
    g_ptr_array_sort_with_data(items, by_number, (void *)key);
    json_array_clear(array);
    EACH_POINTER(json_t, item, items)
        json_array_append_new(array, item);
}

json_t *finding_new(const char *cause, double seconds, const char *title, const char *evidence, const char *advice,
                    json_t *where)
{
    g_autofree char *valid = g_utf8_make_valid(evidence, -1);
    return json_pack("{ss so ss ss ss so}", "cause", cause, "seconds", json_figure(seconds), "title", title, "evidence",
                     valid, "advice", advice, "where", where ? where : json_array());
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
    g_snprintf(phrase, PHRASE_BYTES, "%.*f %s",
               value < 0.095 && value > 0                          ? 2
               : value < 9.95 || (unit[0] == 's' && value < 99.95) ? 1
                                                                   : 0,
               value, unit);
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
