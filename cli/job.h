/* The traced command. It stays in the caller's process group, so the terminal treats it as if it ran alone. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "recorder/recorder.h"

#include <signal.h>

struct job {
    pid_t pid;
    int status; /* as from waitpid */
    sigset_t awaited, old_mask;
    pid_t witness;
    int witness_link;
};

/* Returns 0 if the program can be run, else the shell's status for why not (126 or 127) and sets the failure. */
int job_check(const char *program);

/* `sigchld` is the disposition that the command is to inherit. */
bool job_start(struct job *job, char **command, const struct recorder *recorder, sighandler_t sigchld);

/* Passes signals on until the command ends (true), or until `deadline`, in g_get_monotonic_time's terms. */
bool job_wait(struct job *job, int64_t deadline);

/* Lets signals reach this process again, and forgets those that came since the command ended. */
void job_release_signals(const struct job *job);

/* Returns the command's exit status, or dies of the signal that killed it. */
int job_imitate(const struct job *job);

#endif
