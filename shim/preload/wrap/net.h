#ifndef STALLTRACE_NET_H
#define STALLTRACE_NET_H

#include "preload/core/host.h"

/* The internet address to which this thread last connected, or "". */
extern ST_TLS char st_last_peer[56];

#endif
