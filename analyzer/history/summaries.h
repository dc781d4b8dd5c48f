/* Parts on disk: a file for each, in a recording's folder `summaries`. The events stay the source of truth, so a file
 * that is missing or damaged is only passed over. */
#ifndef HISTORY_SUMMARIES_H
#define HISTORY_SUMMARIES_H

#include "history/parts.h"

#define SUMMARIES_FOLDER "summaries"

/* The times of those that there are, by their beginning and longest first. */
GArray *summaries_list(const char *recording);
struct diagnosis *summary_read(const char *recording, struct interval time); /* or NULL */

/* Writes the parts that are not stored, and removes the files that they overlap. Sets the problem on failure.
 */
bool summary_is_current(const struct diagnosis *summary); /* this very analyzer wrote it */
bool summaries_store(const char *recording, GArray *parts);

#endif
