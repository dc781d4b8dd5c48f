/* The journal: what a recorder knows and the events cannot say.
 *
 * A trace folder holds one recording folder for each recorder that wrote to it, and each of those holds a journal
 * beside its CTF chunks. A line is `WORD MONOTONIC_NS TEXT`; readers skip words that they do not know.
 * A gap with the same time as an earlier one revises it.
 */
#ifndef STALLTRACE_JOURNAL_H
#define STALLTRACE_JOURNAL_H

#define ST_JOURNAL_FILE "journal.txt"

#define ST_FIRST_ATTEMPT 1 /* also that of a recording that names none */

#define ST_JOURNAL_ATTEMPT "attempt" /* TEXT is a number that the recorders of one start of the job share */
#define ST_JOURNAL_MEMBER "member"   /* TEXT is a digest of the recorder's ranks, if it has any */
#define ST_JOURNAL_SHARES "shares"   /* it has no size cap of its own, but a part of the folder's; TEXT is empty */
#define ST_JOURNAL_START "start"     /* TEXT is the host name */
#define ST_JOURNAL_READY "ready"     /* events are being recorded from now on; TEXT is empty */
#define ST_JOURNAL_GAP "gap"         /* part of the recording is missing; TEXT is a sentence for the report */
#define ST_JOURNAL_TRIMMED "trimmed" /* the size cap removed the oldest chunk */
#define ST_JOURNAL_SIGNAL "signal"   /* the command was told to end, or warned of it; TEXT is the signal's number */
#define ST_JOURNAL_MEMORY "memory"   /* TEXT is the kernel's count of kills for memory, the kB left, and their limit */
#define ST_JOURNAL_EXIT "exit"       /* the command ended; TEXT is its status, or minus its signal */
#define ST_JOURNAL_END "end"         /* the recorder ended in good order; TEXT is empty */

#endif
