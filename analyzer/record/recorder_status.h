/* What the journals in a trace folder say of one attempt's recorders. */
#ifndef RECORD_RECORDER_STATUS_H
#define RECORD_RECORDER_STATUS_H

#include <glib.h>
#include <stdint.h>

struct recorder_status {
    unsigned all, live;
    unsigned failed;          /* over, and not with status 0 */
    unsigned here, live_here; /* those of this machine */
    int64_t member_seen_ns;   /* when `member` last wrote in an earlier attempt, by the file system's clock; or 0 */
};

struct recorder_status recorder_status_read(const char *trace, unsigned attempt, const char *member);

struct ended_recording {
    const char *name;
    unsigned long attempt;
};

/* Of the recordings that share the folder's size cap, counts those that are live or of this attempt, and adds the
 * others to `ended`, oldest first. */
unsigned recorders_sharing(const char *trace, unsigned attempt, GArray *ended);

/* When a file was last written, by the file system's clock; 0 if it is not there. */
int64_t recorder_written_ns(const char *path);

#endif
