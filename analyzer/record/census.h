/* What the journals in a trace folder say of one attempt's recorders. */
#ifndef RECORD_CENSUS_H
#define RECORD_CENSUS_H

#include <stdint.h>

struct census {
    unsigned all, live;
    unsigned failed;          /* over, and not with status 0 */
    unsigned here, live_here; /* those of this machine */
    int64_t member_seen_ns;   /* when `member` last wrote in an earlier attempt, by the file system's clock; or 0 */
};

struct census census_take(const char *trace, unsigned attempt, const char *member);

/* When a file was last written, by the file system's clock; 0 if it is not there. */
int64_t census_written_ns(const char *path);

#endif
