/* One recorder's folder in a trace, HOST-PID, and its journal. */
#ifndef RECORD_RECORDING_H
#define RECORD_RECORDING_H

#include "record/claim.h"

#include <stalltrace/journal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct recording_folder {
    char *path;
    int fd;
    int journal; /* locked for as long as the recorder lives */
};

bool recording_create(struct recording_folder *recording, const struct claim *claim, pid_t pid, bool shares_cap);
__attribute__((format(printf, 3, 4))) void recording_note(const struct recording_folder *recording, const char *word,
                                                          const char *format, ...);

/* For a line that may be revised, by another at the same time. */
int64_t recording_now_ns(void);
void recording_note_at(const struct recording_folder *recording, int64_t time_ns, const char *word, const char *text);

/* Tells recorders on other machines that this one lives. Call it every few seconds. */
void recording_touch(const struct recording_folder *recording);

/* False once somebody has removed the folder. */
bool recording_exists(const struct recording_folder *recording);

void recording_end(struct recording_folder *recording);
void recording_discard(struct recording_folder *recording);

/* This machine's name, made fit for a file name. */
const char *recording_host(void);

#endif
