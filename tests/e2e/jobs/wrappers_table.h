/* One row per exported wrapper, from which wrappers.c and test_shim_wrappers.py each make their part of its test.
 *
 *     TIMED(function, event, state, call)    the call must be written as this event, in this state
 *     UNTIMED(function, call)                the call must not be written as a call's event
 *
 * `call` is an expression that calls the function once, as `f`, and is negative if that fails. It runs twice, each time
 * in a new process: with the good arguments of wrappers.c, and with `bad` set, where the descriptors are closed and the
 * paths are missing. Only the first four calls of an event are sure to be written, so it may make three more.
 */
/* clang-format off */

/* children.c */
TIMED(wait, child_wait, subprocess, (child(), f(&out.number) > 0 ? 0 : -1))
TIMED(waitpid, child_wait, subprocess, f(child(), &out.number, 0) > 0 ? 0 : -1)
TIMED(wait4, child_wait, subprocess, f(child(), &out.number, 0, &unchecked.usage) > 0 ? 0 : -1)
TIMED(waitid, child_wait, subprocess, f(P_PID, child(), &unchecked.signal, WEXITED) ? -1 : unchecked.signal.si_status)
TIMED(system, child_wait, subprocess, f("exit 7"))
TIMED(pclose, child_wait, subprocess, f(popen("exit 7", "r")))

/* close.c */
UNTIMED(close, f(file))
UNTIMED(dup2, f(file, 50))
UNTIMED(dup3, f(file, 50, O_CLOEXEC) < 0 ? -1 : fcntl(50, F_GETFD))
UNTIMED(fclose, f(bad ? fmemopen(out.bytes, 4, "r") : fdopen(file, "r")))
UNTIMED(fread, f(out.bytes, 2, 2, bad ? stdout : fdopen(file, "r")))
UNTIMED(__fread_chk, f(out.bytes, sizeof out.bytes, 2, 2, bad ? stdout : fdopen(file, "r")))
UNTIMED(closedir, f(opendir(folder)))
TIMED(pipe, file, unknown, f(bad ? NULL : out.pair))
TIMED(pipe2, file, unknown, f(out.pair, bad ? -1 : O_CLOEXEC))
TIMED(socketpair, file, unknown, f(family, SOCK_STREAM, 0, out.pair))

/* exit.c */
UNTIMED(_exit, (f(7), 0))
UNTIMED(_Exit, (f(7), 0))
UNTIMED(quick_exit, (f(7), 0))
UNTIMED(abort, (f(), 0))
UNTIMED(raise, f(bad ? -1 : SIGTERM))
UNTIMED(kill, f(getpid(), bad ? -1 : SIGTERM))
UNTIMED(execve, f(shell, shell_arguments, shell_environment))
UNTIMED(execvpe, f(shell, shell_arguments, shell_environment))
UNTIMED(fexecve, f(open(shell, O_RDONLY), shell_arguments, shell_environment))
UNTIMED(execv, f(shell, shell_arguments))
UNTIMED(execvp, f(shell, shell_arguments))
UNTIMED(execl, f(shell, "sh", "-c", SCRIPT, NULL))
UNTIMED(execlp, f(shell, "sh", "-c", SCRIPT, NULL))
UNTIMED(execle, f(shell, "sh", "-c", SCRIPT, NULL, shell_environment))

/* files.c */
TIMED(open, file, storage, mode_of(f(new_path, O_CREAT | O_WRONLY, 0640)))
TIMED(open64, file, storage, mode_of(f(new_path, O_CREAT | O_WRONLY, 0640)))
TIMED(openat, file, storage, mode_of(f(AT_FDCWD, new_path, O_CREAT | O_WRONLY, 0640)))
TIMED(openat64, file, storage, mode_of(f(AT_FDCWD, new_path, O_CREAT | O_WRONLY, 0640)))
TIMED(__open_2, file, storage, f(path, O_RDONLY))
TIMED(__open64_2, file, storage, f(path, O_RDONLY))
TIMED(__openat_2, file, storage, f(AT_FDCWD, path, O_RDONLY))
TIMED(__openat64_2, file, storage, f(AT_FDCWD, path, O_RDONLY))
TIMED(fopen, file, storage, f(path, "r") ? 0 : -1)
TIMED(fopen64, file, storage, f(path, "r") ? 0 : -1)
TIMED(opendir, file, storage, f(folder) ? 0 : -1)
TIMED(readdir, file, storage, f(opendir(".")) ? 0 : -1)
TIMED(readdir64, file, storage, f(opendir(".")) ? 0 : -1)
TIMED(stat, file, storage, size_if(f(path, &unchecked.status)))
TIMED(stat64, file, storage, size_if(f(path, &unchecked.status64)))
TIMED(lstat, file, storage, size_if(f(path, &unchecked.status)))
TIMED(lstat64, file, storage, size_if(f(path, &unchecked.status64)))
TIMED(fstatat, file, storage, size_if(f(AT_FDCWD, path, &unchecked.status, 0)))
TIMED(fstatat64, file, storage, size_if(f(AT_FDCWD, path, &unchecked.status64, 0)))
TIMED(statx, file, storage, f(AT_FDCWD, path, 0, STATX_SIZE, &unchecked.extended) ? -1 : (long)unchecked.extended.stx_size)
TIMED(__xstat, file, storage, size_if(f(KERNEL_STAT, path, &unchecked.status)))
TIMED(__xstat64, file, storage, size_if(f(KERNEL_STAT, path, &unchecked.status)))
TIMED(__lxstat, file, storage, size_if(f(KERNEL_STAT, path, &unchecked.status)))
TIMED(__lxstat64, file, storage, size_if(f(KERNEL_STAT, path, &unchecked.status)))
TIMED(__fxstatat64, file, storage, size_if(f(KERNEL_STAT, AT_FDCWD, path, &unchecked.status, 0)))
TIMED(access, file, storage, f(path, R_OK))
TIMED(dup, file, unknown, f(file))
TIMED(shm_open, file, unknown, unlinked(f(shm_name, bad ? O_RDWR : O_CREAT | O_RDWR, 0600)))

/* fork.c */
UNTIMED(fork, joined(f()))
UNTIMED(forkpty, joined(f(&out.number, NULL, NULL, NULL)))
UNTIMED(daemon, f(1, 1))

/* io.c */
TIMED(read, read, storage, f(file, out.bytes, 4))
TIMED(__read_chk, read, storage, f(file, out.bytes, 4, sizeof out.bytes))
TIMED(pread, read, storage, f(file, out.bytes, 4, 2))
TIMED(pread64, read, storage, f(file, out.bytes, 4, 2))
TIMED(__pread_chk, read, storage, f(file, out.bytes, 4, 2, sizeof out.bytes))
TIMED(__pread64_chk, read, storage, f(file, out.bytes, 4, 2, sizeof out.bytes))
TIMED(readv, read, storage, f(file, &part, 1))
TIMED(preadv, read, storage, f(file, &part, 1, 2))
TIMED(preadv64, read, storage, f(file, &part, 1, 2))
TIMED(preadv64v2, read, storage, f(file, &part, 1, 2, 0))
TIMED(recv, read, network, f(connection, out.bytes, 4, 0))
TIMED(__recv_chk, read, network, f(connection, out.bytes, 4, sizeof out.bytes, 0))
TIMED(recvfrom, read, network, f(connection, out.bytes, 4, 0, NULL, NULL))
TIMED(recvmsg, recvmsg, network, f(connection, &message, 0))
TIMED(write, write, storage, f(file, "text", 4))
TIMED(pwrite, write, storage, f(file, "text", 4, 2))
TIMED(pwrite64, write, storage, f(file, "text", 4, 2))
TIMED(writev, write, storage, f(file, &part, 1))
TIMED(send, write, network, f(connection, "text", 4, 0))
TIMED(sendto, write, network, f(connection, "text", 4, 0, (struct sockaddr *)NULL, 0))
TIMED(sendmsg, write, network, f(connection, &message, 0))
TIMED(fsync, write, storage, f(file))
TIMED(fdatasync, write, storage, f(file))
TIMED(posix_fallocate, write, storage, -f(file, 2, 12))
TIMED(posix_fallocate64, write, storage, -f(file, 2, 12))

/* locks.c */
UNTIMED(sched_yield, f())
UNTIMED(sem_post, f(semaphore(bad ? SEM_VALUE_MAX : 0)))
TIMED(sem_wait, lock, thread, f(semaphore(1)))
TIMED(sem_timedwait, lock, thread, f(semaphore(!bad), &instant))
TIMED(sem_clockwait, lock, thread, f(semaphore(!bad), CLOCK_MONOTONIC, &instant))
TIMED(flock, lock, lock, f(file, LOCK_EX))
TIMED(lockf, lock, lock, f(file, F_LOCK, 4))
TIMED(lockf64, lock, lock, f(file, F_LOCK, 4))
TIMED(fcntl, lock, lock, f(file, F_SETLKW, &whole_file))
TIMED(fcntl64, lock, lock, f(file, F_OFD_SETLKW, &whole_file))

/* namespaces.c */
UNTIMED(unshare, f(bad ? -1 : 0))
UNTIMED(setns, f(bad ? -1 : file, 0) == -1 && errno == EINVAL ? 0 : -1)

/* net.c */
TIMED(socket, connect, unknown, f(family, SOCK_STREAM, 0))
TIMED(connect, connect, network, f(socket(family, SOCK_STREAM, 0), listening(), sizeof address))
UNTIMED(accept, f(called_listener(), NULL, NULL))
UNTIMED(accept4, f(called_listener(), NULL, NULL, SOCK_CLOEXEC))
UNTIMED(getsockopt, f(socket(family, SOCK_STREAM, 0), SOL_SOCKET, SO_ERROR, &(int){0}, &(socklen_t){sizeof(int)}))
TIMED(getaddrinfo, connect, network, f(bad ? "no number" : "127.0.0.1", "80", &numeric, &unchecked.found))
TIMED(gethostbyname, connect, network, f("127.0.0.1") ? 0 : -1)

/* poll.c */
TIMED(poll, poll, subprocess, f(polled(), 1, 0))
TIMED(__poll_chk, poll, subprocess, f(polled(), 1, 0, sizeof out.polled))
TIMED(ppoll, poll, subprocess, f(polled(), 1, &instant, NULL))
TIMED(select, poll, subprocess, f(channel + 1, selected(), NULL, NULL, &(struct timeval){0}))
TIMED(pselect, poll, subprocess, f(channel + 1, selected(), NULL, NULL, &instant, NULL))
TIMED(epoll_wait, poll, sleep, f(epoll_set(), &out.ready, 1, 0))
TIMED(epoll_pwait, poll, sleep, f(epoll_set(), &out.ready, 1, 0, NULL))

/* sleep.c */
TIMED(nanosleep, sleep, sleep, f(bad ? NULL : &instant, NULL))
TIMED(clock_nanosleep, sleep, sleep, -f(CLOCK_MONOTONIC, 0, bad ? NULL : &instant, NULL))
TIMED(usleep, sleep, sleep, f(1))
TIMED(sleep, sleep, sleep, f(0))

/* threads.c */
UNTIMED(pthread_create, f(&unchecked.thread, NULL, do_nothing, &out) == 0 && join(unchecked.thread) == &out ? 0 : -1)

/* lttng/overrides.c */
UNTIMED(getenv, f(bad ? "LTTNG_UST_WITHOUT_BADDR_STATEDUMP" : "PATH") ? 0 : -1)
UNTIMED(getrlimit, f(bad ? -1 : RLIMIT_NOFILE, &out.limit))
