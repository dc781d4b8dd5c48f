#include "base/problem.h"

#include <glib.h>
#include <stdio.h>

static char *text;

bool problem_set(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *previous = text;
    text = g_strdup_vprintf(format, arguments);
    g_free(previous);
    va_end(arguments);
    return false;
}

const char *problem_text(void)
{
    return text ? text : "unknown error";
}

int problem_print(int status)
{
    fprintf(stderr, "stalltrace: %s\n", problem_text());
    return status;
}
