#include "record/launch.h"

#include <glib.h>

#define MOST_LOCAL_RANKS 1024

/* Lists of variables. Those that name a job or a launch have one value for all its ranks. */
static const char *const jobs[] = {"SLURM_JOB_ID", "SLURM_ARRAY_TASK_ID", "SLURM_RESTART_COUNT", "PBS_JOBID",
                                   "LSB_JOBID",    "LSB_JOBINDEX",        "FLUX_JOB_ID",         NULL};
static const char *const other_schedulers[] = {"KUBERNETES_SERVICE_HOST",
                                               "AWS_BATCH_JOB_ID",
                                               "ECS_CONTAINER_METADATA_URI_V4",
                                               "TRAINING_JOB_NAME", /* SageMaker */
                                               "NOMAD_ALLOC_ID",
                                               "SGE_TASK_ID",
                                               "_CONDOR_JOB_AD",
                                               "SKYPILOT_TASK_ID",
                                               NULL};
static const char *const slurm_step[] = {"SLURM_JOB_ID", "SLURM_STEP_ID", NULL};
static const char *const rendezvous[] = {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", NULL};
/* Open MPI 4's namespace has only 16 bits, but its key for transports is random. MPICH gives only the size. */
static const char *const mpi_world[] = {"PMIX_NAMESPACE",
                                        "OMPI_MCA_orte_precondition_transports",
                                        "OMPI_COMM_WORLD_SIZE",
                                        "PMI_JOBID",
                                        "PMI_KVSNAME",
                                        "PMI_SIZE",
                                        NULL};
static const char *const ranks[] = {
    "SLURM_PROCID", "RANK",   "LOCAL_RANK",           "NODE_RANK", "PET_NODE_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
    "PMI_RANK",     "PMI_ID", "JOB_COMPLETION_INDEX", NULL};
static const char *const local_sizes[] = {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                          "SLURM_STEP_TASKS_PER_NODE", NULL};

static bool any_is_set(const char *const *names)
{
    for (; *names; names++)
        if (getenv(*names))
            return true;
    return false;
}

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

static long number_of(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : 0;
}

/* torchrun's --nnodes, or PET_NNODES, is a count or MIN:MAX; accelerate's --num_machines is a count. */
static unsigned machines_asked_for(char **command)
{
    g_autofree char *words = command ? g_strjoinv(" ", command) : g_strdup("");
    g_autofree char *line = g_strconcat(words, " --nnodes=", getenv("PET_NNODES"), NULL);
    g_autoptr(GRegex) option = g_regex_new("--(?:nnodes|num[-_]machines)[= ](?:\\d+:)?(\\d+)\\b", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *count = g_regex_match(option, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return count ? (unsigned)strtoul(count, NULL, 10) : 0;
}

/* MPI comes before Slurm: in an allocation, mpirun's ranks on other machines are in a step and its own are not. */
static void find_key(struct launch *launch)
{
    bool in_step = getenv("SLURM_JOB_ID") && getenv("SLURM_STEP_ID");
    launch->has_peers = true;
    launch->key_repeats = true;
    if (number_of("OMPI_COMM_WORLD_SIZE") > 1 || number_of("PMI_SIZE") > 1) {
        digest_variables(launch->key, mpi_world);
        launch->key_repeats = !getenv("PMIX_NAMESPACE");
    } else if (in_step && number_of("SLURM_NTASKS") > 1) {
        digest_variables(launch->key, slurm_step);
        launch->key_repeats = false;
    } else if (launch->machines > 1 && !getenv("LOCAL_RANK")) { /* around a launcher, not inside one */
        g_strlcpy(launch->key, "nodes", sizeof launch->key);
        *launch->member = '\0'; /* what is around a launcher may give each the same rank */
    } else if (any_is_set(rendezvous)) {
        digest_variables(launch->key, rendezvous);
        launch->has_peers = number_of("WORLD_SIZE") > 1;
    } else {
        digest_variables(launch->key, in_step ? slurm_step : mpi_world);
        launch->has_peers = false;
        if (!*launch->key && *launch->member)
            g_strlcpy(launch->key, "ranks", sizeof launch->key);
    }
    /* Its restarts show as ranks that repeat. TORCHELASTIC_RESTART_COUNT is no help: each machine counts its own. */
    launch->key_repeats |= getenv("TORCHELASTIC_RUN_ID") != NULL;
}

struct launch launch_identify(char **command)
{
    struct launch launch = {.machines = machines_asked_for(command)};
    digest_variables(launch.job, jobs);
    digest_variables(launch.member, ranks);
    launch.is_managed = *launch.job || *launch.member || any_is_set(other_schedulers);
    find_key(&launch);
    return launch;
}

unsigned launch_local_ranks(void)
{
    long most = 1;
    for (const char *const *name = local_sizes; *name; name++)
        most = MAX(most, number_of(*name));
    return (unsigned)MIN(most, MOST_LOCAL_RANKS);
}
