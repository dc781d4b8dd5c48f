/* A temporary folder that is locked while it is in use, so that the next report can tell one that was left behind. */
#ifndef TRACE_VIEW_H
#define TRACE_VIEW_H

#include <stdbool.h>

struct view {
    char *path;
    int lock;
};

/* A process's first view also removes those of killed reports. */
bool view_make(struct view *view);
void view_remove(struct view *view);

#endif
