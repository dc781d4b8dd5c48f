/* The supervisor's child that analyzes a recording as it grows. A short job that wants no metrics never starts one. */
#ifndef RECORD_SUMMARIZER_H
#define RECORD_SUMMARIZER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What the user asked for. */
struct live_options {
    const char *metrics; /* a file, or NULL */
    double every_s;      /* or 0 */
};

struct summarizer {
    struct live_options options;
    mode_t mask; /* the caller's umask */
    pid_t pid;   /* 0 until it is started, and -1 once it has ended */
    int pipe;
    uint32_t generation;
    uint64_t most_bytes; /* for the summaries */
    bool is_wanted;
};

/* What the summarizer reads from its standard input, which closes when the recording has ended. */
struct summarizer_news {
    uint64_t most_bytes;
    uint64_t closed_chunks; /* the size cap may delete them before long */
};

/* Before recording: makes the file's path absolute, and sets the problem if it cannot be written. */
bool live_options_check(struct live_options *options);

void summarizer_lower_priority(void);

struct supervisor;
void summarizer_tend(struct supervisor *supervisor, double age_s);
void summarizer_finish(struct supervisor *supervisor); /* once all events are on disk */

#endif
