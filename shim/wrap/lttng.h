#ifndef STALLTRACE_LTTNG_H
#define STALLTRACE_LTTNG_H

#include "host.h"

#include <sys/un.h>

void st_lttng_keep_environment(void);
int st_lttng_wait_page(const char *name);
void st_lttng_redirect(struct sockaddr_un *address);

#endif
