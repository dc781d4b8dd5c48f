/* LTTng's daemon and libraries work together only within one series, such as 2.13. */
#ifndef RECORD_VERSION_H
#define RECORD_VERSION_H

#include <stdbool.h>

/* False, with the problem set, if there is no daemon or it is of another series than this build's. */
bool version_check_daemon(void);

#endif
