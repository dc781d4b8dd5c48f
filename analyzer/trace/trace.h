/* A trace on disk, as typed events. Nothing outside trace/ knows CTF or libbabeltrace2. */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include <glib.h>
#include <stalltrace/events.h>
#include <stdbool.h>

#define MAX_EVENT_FIELDS 40
#define TRACE_ERROR g_quark_from_static_string("stalltrace")

/* Nanoseconds of a recording's clock. */
struct interval {
    uint64_t begin, end;
};

struct memory_reading {
    uint64_t time, oom_kills, left_kb, limit_kb;
};

/* What one recorder wrote: one machine, one clock. */
struct recording {
    char *folder;
    struct interval range; /* if it has an end, only what was written after its beginning and by that end is read */
    GPtrArray *chunks;     /* folders with a CTF trace each, oldest first */
    GPtrArray *gaps;       /* sentences on what is missing; reading adds to them */
    unsigned attempt;      /* which start of the job it belongs to, from 1 */
    uint64_t began;        /* on the events' clock, also if the first chunks are gone; 0 without a journal */
    bool has_journal, trimmed, ended, exited;
    int status; /* the command's, or minus its signal */
    int signal; /* the latest that told the command to end, or 0 */
    uint64_t signalled_at;
    GArray *memory;     /* of struct memory_reading, at each clear change; or NULL */
    uint64_t discarded; /* by LTTng; set by reading */
    uint64_t bytes;
    double unread;          /* the share that damage kept from being read; set by reading */
    int64_t unix_offset_ns; /* Unix time less the events' time; set by reading */
};

/* Returns the recordings under a folder, or NULL with an error that says what to do. */
GPtrArray *trace_find(const char *folder, GError **error);

/* From when its first packet began to when its last ended; 0 to 0 if that cannot be told. */
struct interval trace_extent(const struct recording *recording);

/* An event's strings last only for the call. Enumerations are within their range, and times are finite. */
typedef void trace_handler(void *user, enum st_event_type type, const union st_event *event);

/* Passes on every event that can be read, in each process's own order, perhaps on another thread. Damage is added to
 * `gaps`. */
void trace_read(struct recording *recording, trace_handler *handler, void *user);

/* Show progress on stderr while reading. */
extern bool trace_shows_progress;

#endif
