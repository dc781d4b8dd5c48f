/* A recorder's private folder on the local machine: the shared state, the daemon's sockets and log, perhaps the
 * buffers. */
#ifndef RECORD_HOME_H
#define RECORD_HOME_H

#include <stalltrace/shared_state.h>
#include <stdbool.h>
#include <sys/un.h>

struct home {
    char path[80]; /* short enough for the daemon's longest socket name */
    int fd;        /* locked for as long as the recorder lives */
    struct st_shared_state *shared;
};

/* `user_wide` takes the one home that the shim finds without being told. */
bool home_create(struct home *home, bool user_wide);
void home_destroy(struct home *home);

/* A cleaner of /tmp may remove any of it. Restoring makes the folder and the shared state again, but not the daemon's
 * files.
 */
bool home_is_whole(const struct home *home);
bool home_restore(struct home *home);

/* A name for the shim's folder that LD_PRELOAD can hold, to be freed. */
char *home_libraries(const char *path);

/* Removes this user's homes whose recorders were killed. */
void home_sweep(void);

/* The socket through which `stop` reaches the recorder of `start`. */
struct sockaddr_un home_control_address(void);

#endif
