#include "base/text.h"

#include <stdbool.h>
#include <string.h>

const char *intern(const char *text)
{
    if (g_utf8_validate(text, -1, NULL))
        return g_intern_string(text);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_intern_string(valid);
}

const char *intern_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return intern(text);
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_in_library(const char *path)
{
    const char *packages = g_strrstr(path, "-packages/");
    const char *standard = g_strrstr(path, "/python3");
    bool is_standard = standard && (strstr(path, "/lib/python3") || strstr(path, "/lib64/python3"));
    const char *slash = packages ? strchr(packages, '/') : is_standard ? strchr(standard + 1, '/') : NULL;
    return slash ? slash + 1 : base_name(path);
}
