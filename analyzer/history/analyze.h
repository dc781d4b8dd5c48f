/* A window of a recording, by the cheapest way: from its summaries where they cover it, and else from its events. */
#ifndef HISTORY_ANALYZE_H
#define HISTORY_ANALYZE_H

#include "history/parts.h"

/* With its predictions and its slowdowns. Memory does not grow with the window. */
struct diagnosis *analyze_window(struct recording *recording, struct window window);

/* For formats that need each wait. Unless `most_bytes` is 0, a window with more of the trace than that is cut to its
 * end, with a note. `attributions` is as for diagnose(). */
struct model *read_window_model(struct recording *recording, struct window window, uint64_t most_bytes);
struct diagnosis *analyze_model(struct recording *recording, const struct model *model, GArray *attributions);

/* Summarizes what has no summary yet: `to_end`, or without the last seconds, whose events say more. Sets the problem on
 * failure. */
bool summarize_recording(struct recording *recording, bool to_end);

/* When a recording began, on its own clock. */
uint64_t recording_start(const struct recording *recording, struct interval extent);

#endif
