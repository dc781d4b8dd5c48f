/* Text that lasts for good. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <glib.h>
#include <stdbool.h>

/* Valid UTF-8, where equal texts are equal pointers. */
const char *intern(const char *text);
const char *intern_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

const char *last_name(const char *function); /* after its last dot */
const char *base_name(const char *path);
bool is_installed(const char *path); /* as a package, or in the standard library */
/* From where Python's import finds an installed file, as "PIL/Image.py"; of any other file, its base name. */
const char *path_in_library(const char *path);

#endif
