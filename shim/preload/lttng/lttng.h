/* Keeps lttng-ust in bounds, by changing what some libc calls do on the tracer's threads and nowhere else.
 *
 * These overrides depend on lttng-ust's internals. They were checked against lttng-ust 2.13.5; for another series,
 * check the reason beside each against its source, and run tests/e2e/test_shim_harm.py and test_shim_sessions.py.
 */
#ifndef STALLTRACE_LTTNG_H
#define STALLTRACE_LTTNG_H

#include "preload/core/host.h"

#include <semaphore.h>
#include <sys/socket.h>

/* daemon.c: true if something is recording. Sets st_shim.shared. */
struct st_daemons {
    char private_socket[108];
    bool user, system;
};
extern struct st_daemons st_daemons;
bool st_daemon_find(void);

/* overrides.c. Runs on a thread of the host's, just before the tracer loads lttng-ust. */
void st_lttng_prepare(void);

/* A wrapper hands its call to one of these where st_on_tracer is set. `real` is libc's own function. */
int st_lttng_close(int (*real)(int), int fd);
int st_lttng_connect(int (*real)(int, const struct sockaddr *, socklen_t), int fd, const struct sockaddr *address,
                     socklen_t size);
int st_lttng_pthread_create(st_create_thread_fn *real, pthread_t *thread, void *(*routine)(void *), void *argument);
int st_lttng_sem_timedwait(sem_t *semaphore);
int st_lttng_shm_open(const char *name);
unsigned st_lttng_sleep(unsigned (*real)(unsigned), unsigned seconds);

#endif
