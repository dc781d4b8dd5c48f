/* The daemon's user. An LTTng daemon that runs as root takes the system's sockets, so root lends it another. Where root
 * cannot change its user, as in a container with one user id, the daemon gets another name for the same user, in a user
 * namespace of its own. */
#ifndef RECORD_IDENTITY_H
#define RECORD_IDENTITY_H

#include <stdbool.h>

/* Makes this process the daemon's user, for good. It must have one thread. */
bool identity_assume(void);

/* Makes a folder that the daemon's user can write to. */
bool identity_make_folder(int parent, const char *name);

/* Lets the daemon's user pass through a private folder. */
bool identity_admit(int folder);

#endif
