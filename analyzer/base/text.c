#include "base/text.h"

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

const char *last_name(const char *function)
{
    const char *last = function;
    for (const char *at = function; *at; at++)
        last = *at == '.' || *at == ':' ? at + 1 : last;
    return last;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_in_package(const char *path)
{
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
}

bool is_installed(const char *path)
{
    return is_in_package(path) || strstr(path, "/lib/python3") || strstr(path, "/lib64/python3");
}

const char *path_in_library(const char *path)
{
    const char *folder = is_in_package(path) ? g_strrstr(path, "-packages/") : g_strrstr(path, "/python3");
    const char *slash = is_installed(path) ? strchr(folder + 1, '/') : NULL;
    return slash ? slash + 1 : base_name(path);
}
