/* How large the ring buffers are and where they live. LTTng makes one for each possible CPU. */
#ifndef RECORD_BUFFERS_H
#define RECORD_BUFFERS_H

#include <stdbool.h>
#include <stdint.h>

struct buffers {
    unsigned cpus, subbuffers;
    unsigned events_per_turn; /* that go to one buffer before the next is taken */
    uint64_t subbuffer_bytes;
    uint64_t total_bytes;
    bool in_shm;          /* else in the home: /dev/shm belongs to the job's batches */
    unsigned descriptors; /* what the daemons need */
};

struct buffers buffers_plan(void);

/* LTTng needs a little of /dev/shm wherever its buffers are, and crashes without it. */
bool buffers_check_shm(void);

/* The bytes that an ordinary user can still write there. */
uint64_t buffers_free_space(const char *path);
uint64_t buffers_free_space_at(int fd);

#endif
