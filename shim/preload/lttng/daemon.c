/* Finds what is recording: a stalltrace recorder, else the user's or the system's own LTTng daemon. */
#include "preload/lttng/lttng.h"
#include "shared/map_state.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define SYSTEM_SOCKET "/var/run/lttng/lttng-ust-sock-8"

struct st_daemons st_daemons;

static bool listens(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (access(path, W_OK) != 0 ||
        snprintf(address.sun_path, sizeof address.sun_path, "%s", path) >= (int)sizeof address.sun_path)
        return false;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    bool answered = connect(fd, (struct sockaddr *)&address, sizeof address) == 0 || errno == EAGAIN;
    close(fd);
    return answered;
}

static bool find_recorder(const char *home)
{
    char path[PATH_MAX];
    int length = snprintf(st_daemons.private_socket, sizeof st_daemons.private_socket, "%s/" ST_APPS_SOCKET, home);
    snprintf(path, sizeof path, "%s/" ST_SHARED_FILE, home);
    if (length < (int)sizeof st_daemons.private_socket)
        st_shim.shared = st_map_shared_state(path);
    return st_shim.shared != NULL;
}

bool st_daemon_find(void)
{
    char path[PATH_MAX];
    struct stat status;
    const char *home = getenv(ST_HOME_VARIABLE);
    if (home)
        return find_recorder(home);
    snprintf(path, sizeof path, ST_USER_HOME, (unsigned)geteuid());
    if (lstat(path, &status) == 0 && status.st_uid == geteuid() && find_recorder(path))
        return true;

    home = getenv("LTTNG_HOME") ? getenv("LTTNG_HOME") : getenv("HOME");
    if (home) {
        snprintf(path, sizeof path, "%s/" ST_APPS_SOCKET, home);
        st_daemons.user = listens(path);
    }
    st_daemons.system = listens(SYSTEM_SOCKET);
    return st_daemons.user || st_daemons.system;
}
