#include "recorder/launch.h"

#include <glib.h>

static const char *const slurm_step[] = {"SLURM_JOB_ID", "SLURM_STEP_ID", NULL};
static const char *const rendezvous[] = {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", NULL};
static const char *const ranks[] = {
    "SLURM_PROCID", "RANK", "LOCAL_RANK", "NODE_RANK", "TORCHELASTIC_RESTART_COUNT", NULL};

/* Leaves `digest` empty if none of the variables is set. */
static void digest_variables(char *digest, const char *const *names)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *names; names++)
        if (getenv(*names))
            g_string_append_printf(text, "%s=%s\n", *names, getenv(*names));
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    g_strlcpy(digest, text->len ? sum : "", LAUNCH_DIGEST_LENGTH + 1);
}

static bool exceeds_one(const char *variable)
{
    const char *value = getenv(variable);
    return value && strtol(value, NULL, 10) > 1;
}

/* torchrun's --nnodes is a count or MIN:MAX; accelerate's --num_machines is a count. */
static bool spans_machines(char **command)
{
    g_autofree char *line = command ? g_strjoinv(" ", command) : g_strdup("");
    return g_regex_match_simple("--(nnodes|num[-_]machines)[= ](\\d+:)?([2-9]|[1-9]\\d+)\\b", line, 0, 0);
}

struct launch launch_identify(char **command)
{
    struct launch launch = {0};
    bool in_step = getenv("SLURM_JOB_ID") && getenv("SLURM_STEP_ID");
    if (in_step && exceeds_one("SLURM_NTASKS")) {
        digest_variables(launch.key, slurm_step);
        launch.has_peers = true;
    } else if (spans_machines(command)) {
        g_strlcpy(launch.key, "nodes", sizeof launch.key);
        launch.has_peers = true;
        return launch;
    } else {
        digest_variables(launch.key, rendezvous);
        launch.has_peers = *launch.key && exceeds_one("WORLD_SIZE");
        if (!*launch.key && in_step)
            digest_variables(launch.key, slurm_step);
    }
    digest_variables(launch.member, ranks);
    return launch;
}
