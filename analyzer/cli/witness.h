/* The witness: an idle child of `run` in the job's process group, which sees what `run` cannot.
 *
 * Nothing in a signal says whether it went to the whole group, and so has reached the command by itself: the witness
 * answers whether it got one too. And it passes on the two signals that `run` cannot catch, SIGSTOP and SIGKILL.
 */
#ifndef CLI_WITNESS_H
#define CLI_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* not positive if there is none */
    int link;
};

/* All signals must be blocked. */
struct witness witness_start(pid_t command);
bool witness_got(const struct witness *witness, int signal);
/* `run` is about to stop because the command has. Whoever continues the command then continues `run`. */
void witness_expect_stop(const struct witness *witness);

void witness_end(struct witness *witness);

#endif
