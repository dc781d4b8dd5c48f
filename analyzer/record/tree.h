/* Walks over folders. None follows a symbolic link: root walks what the daemon's user wrote. */
#ifndef RECORD_TREE_H
#define RECORD_TREE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The names in a folder, without "." and "..". Empty if it cannot be read. */
GStrv tree_list(int parent, const char *name);

/* Where an open folder is now, to be freed; NULL if it was removed. */
char *tree_path(int folder);
bool tree_is_at(int folder, const char *path);

uint64_t tree_size(int parent, const char *name); /* on disk */
void tree_remove(int parent, const char *name);

/* Gives everything to this process's user, and takes all access from others. */
void tree_reclaim(int parent, const char *name);

#endif
