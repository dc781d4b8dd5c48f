/* From a trace folder to its report, for the subcommands that read traces. */
#ifndef CLI_ANALYSIS_H
#define CLI_ANALYSIS_H

#include "cli/attempts.h"
#include "diagnose/summary.h"

struct selection {
    struct window window;
    int loader;       /* -1 for all */
    unsigned attempt; /* or ATTEMPT_LATEST */
};

/* Each sets the problem if it returns NULL or false. */

/* Takes --from ('F'), --to ('T'), --last ('E'), --attempt ('A') or --loader ('L'); and checks that those
 * taken go together. */
bool selection_take(struct selection *selection, int option, const char *value);
bool selection_check(const struct selection *selection);

/* Recordings are analyzed side by side, each in a process of its own. */
json_t *analysis_report(const char *folder, struct selection selection);

/* Calls `visit` with each recording's model in turn, and the report's number for that model's first loader.
 * If it had to choose among attempts, it says so on stderr. */
typedef void model_visitor(void *user, const struct model *model, int first_loader);
bool analysis_visit(const char *folder, struct selection selection, model_visitor *visit, void *user);

/* Runs a subcommand's analysis in a child process and returns its status. libbabeltrace2 aborts on some damage. */
int analysis_guarded(int (*command)(void *), void *argument);

/* Reads "90", "90s", "1.5m", "2h" or "250ms". */
bool analysis_parse_time(const char *option, const char *text, double *seconds);

#endif
