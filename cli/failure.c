#include "failure.h"

#include <glib.h>
#include <stdio.h>

static char *text;

bool failure_set(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *previous = text;
    text = g_strdup_vprintf(format, arguments);
    g_free(previous);
    va_end(arguments);
    return false;
}

const char *failure_text(void)
{
    return text ? text : "unknown error";
}

int failure_print(int status)
{
    fprintf(stderr, "stalltrace: %s\n", failure_text());
    return status;
}
