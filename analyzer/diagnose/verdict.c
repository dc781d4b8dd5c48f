/* Joins the machines' summaries, and gives the verdict: on each loader, and on the whole. */
#include "diagnose/summary.h"

#define MOSTLY_MISSING 0.5 /* of a trace: too much for any verdict but a failure */
#define PARTLY_MISSING 0.1 /* too much to clear the loader, as the missing part may hold its waits */

static const char *const failures[] = {"shm_full", "fd_limit", "worker_died", "hang", NULL}; /* cause before effect */

static bool is_wait(const json_t *finding)
{
    return !g_strv_contains(failures, text_in(finding, "cause")) &&
           !g_str_equal(text_in(finding, "cause"), "memory_growth");
}

static const json_t *find_cause(const json_t *findings, const char *cause)
{
    EACH_JSON(finding, findings)
        if (g_str_equal(text_in(finding, "cause"), cause))
            return finding;
    return NULL;
}

static const json_t *find_failure(const json_t *findings)
{
    for (const char *const *cause = failures; *cause; cause++)
        if (find_cause(findings, *cause))
            return find_cause(findings, *cause);
    return NULL;
}

/* The largest finding of the cause that is largest over all loaders. */
static const json_t *largest_cause(const json_t *findings)
{
    g_autoptr(json_t) sums = json_object();
    const char *largest = "";
    EACH_JSON(finding, findings) {
        const char *cause = text_in(finding, "cause");
        if (!is_wait(finding))
            continue;
        json_object_set_new(sums, cause, json_real(number_in(sums, cause) + number_in(finding, "seconds")));
        largest = number_in(sums, cause) > number_in(sums, largest) ? cause : largest;
    }
    return find_cause(findings, largest);
}

static json_t *verdict_json(const char *cause, const char *title, double wait, double wall)
{
    if (wall <= 0)
        return json_pack("{ss ss}", "cause", cause, "summary", title);
    g_autofree char *waited = g_strdup_printf("Training waited for data %s of %s (%.0f%%).", say_time(wait),
                                              say_time(wall), 100 * wait / wall);
    bool failed = g_strv_contains(failures, cause);
    return json_pack("{ss so}", "cause", cause, "summary",
                     json_sprintf("%s %s", failed ? title : waited, failed ? waited : title));
}

static void judge_loader(json_t *loader)
{
    const json_t *findings = json_object_get(loader, "findings");
    const json_t *finding = find_failure(findings);
    double wait = number_in(loader, "wait_s");
    double loop = number_in(loader, "loop_s");
    if (!finding && wait >= STALL_SHARE * loop)
        finding = largest_cause(findings);
    json_object_set_new(loader, "verdict",
                        verdict_json(finding ? text_in(finding, "cause") : "not_loader",
                                     finding ? text_in(finding, "title") : "This loader keeps up.", wait, loop));
}

static void append_new_notes(json_t *notes, const json_t *more)
{
    EACH_JSON(note, more) {
        bool known = false;
        EACH_JSON(listed, notes)
            known |= json_equal(listed, note);
        if (!known)
            json_array_append(notes, note);
    }
}

static void merge(json_t *report, const json_t *machine)
{
    json_int_t offset = (json_int_t)json_array_size(json_object_get(report, "loaders"));
    EACH_JSON(trainer, json_object_get(machine, "trainers"))
        EACH_JSON(number, json_object_get(trainer, "loaders"))
            json_integer_set(number, json_integer_value(number) + offset);
    for (const char *const *key = (const char *const[]){"trainers", "loaders", "pools", "threads", NULL}; *key; key++)
        json_array_extend(json_object_get(report, *key), json_object_get(machine, *key));
    for (const char *const *key = (const char *const[]){"events", "lost_events", NULL}; *key; key++)
        json_object_set_new(report, *key,
                            json_integer((json_int_t)(number_in(report, *key) + number_in(machine, *key))));
    append_new_notes(json_object_get(report, "notes"), json_object_get(machine, "notes"));
    for (const char *const *key = (const char *const[]){"wall_s", "unread_share", NULL}; *key; key++)
        json_object_set_new(report, *key, json_figure(MAX(number_in(report, *key), number_in(machine, *key))));
    if (json_is_true(json_object_get(machine, "gpu")))
        json_object_set_new(report, "gpu", json_true());
    const char *layer = NULL;
    json_t *had = NULL;
    json_object_foreach(json_object_get(machine, "layers"), layer, had)
        if (!json_is_true(json_object_get(json_object_get(report, "layers"), layer)))
            json_object_set(json_object_get(report, "layers"), layer, had);
    json_t *startup = json_object_get(machine, "startup");
    if (number_in(startup, "seconds") > number_in(json_object_get(report, "startup"), "seconds"))
        json_object_set(report, "startup", startup);
}

static void put_share(json_t *report, double wait, double wall)
{
    json_object_set_new(report, "wait_s", json_figure(wait));
    json_object_set_new(report, "training_s", json_figure(wall));
    json_object_set_new(report, "wait_share", json_figure(wall > 0 ? wait / wall : 0));
}

/* The mean over the training threads that have a loader; or one loader's own. */
static void set_share(json_t *report, int only_loader)
{
    const json_t *loader =
        only_loader < 0 ? NULL : json_array_get(json_object_get(report, "loaders"), (size_t)only_loader);
    double wait = number_in(loader, "wait_s");
    double wall = number_in(loader, "loop_s");
    int count = loader != NULL;
    bool ranks = true;
    EACH_JSON(trainer, loader ? NULL : json_object_get(report, "trainers")) {
        wait += number_in(trainer, "wait_s");
        wall += number_in(trainer, "wall_s");
        count += number_in(trainer, "wall_s") > 0;
        ranks &= number_in(trainer, "rank") >= 0;
    }
    count = ranks ? MAX(count, 1) : 1; /* ranks run side by side; other trainers, such as a notebook's, in turn */
    put_share(report, wait / count, wall / count);
}

static json_t *not_loader(const json_t *report)
{
    const json_t *longest = NULL;
    EACH_JSON(trainer, json_object_get(report, "trainers"))
        if (!longest || number_in(trainer, "wall_s") > number_in(longest, "wall_s"))
            longest = trainer;
    double rest = number_in(report, "training_s") - number_in(report, "wait_s");
    g_autofree char *evidence = g_strdup_printf("%s of %s went to the steps and what lies between them", say_time(rest),
                                                say_time(number_in(report, "training_s")));
    return finding_new(
        "not_loader", rest, "The loader is not the bottleneck.", evidence,
        "A faster loader would gain little. To speed the job up, start with the training thread's lines above.",
        json_incref(json_object_get(longest, "where")));
}

static double missing_share(const json_t *report)
{
    double lost = number_in(report, "lost_events");
    return MIN(number_in(report, "unread_share") + lost / MAX(lost + number_in(report, "events"), 1), 1);
}

static json_t *no_evidence(const json_t *report)
{
    if (missing_share(report) > PARTLY_MISSING) {
        g_autofree char *evidence =
            g_strdup_printf("%.0f%% of the trace was lost or cannot be read", 100 * missing_share(report));
        return finding_new("unknown", 0, "Too much of the trace is missing to say why.", evidence,
                           "Run `stalltrace doctor`, and record again. The findings cover only what is there.", NULL);
    }
    if (json_array_size(json_object_get(report, "pools")))
        return finding_new("unknown", 0, "No data loader was seen, only pools of workers.",
                           "no process iterated a PyTorch DataLoader or marked its batches",
                           "See below for where each pool's time went.", NULL);
    return finding_new("unknown", 0, "No data loader was seen.",
                       "no process iterated a PyTorch DataLoader or marked its batches",
                       "Trace the job as far as its training loop. A program with its own loader can mark its waits "
                       "with stalltrace.h.",
                       NULL);
}

static void judge(json_t *report, json_t *findings, int only_loader)
{
    const json_t *loaders = json_object_get(report, "loaders");
    const json_t *finding = find_failure(findings);
    json_t *added = NULL;
    bool stalls = number_in(report, "wait_share") >= STALL_SHARE;
    bool enough = json_array_size(loaders) && missing_share(report) <= (stalls ? MOSTLY_MISSING : PARTLY_MISSING);
    if (!finding && !enough)
        added = no_evidence(report);
    if (!finding && !added && only_loader < 0)
        added = ranks_straggler(json_object_get(report, "trainers"), loaders);
    if (number_in(added, "rank_wall_s") > 0) /* all ranks lose what the late one waits */
        put_share(report, number_in(added, "rank_wait_s"), number_in(added, "rank_wall_s"));
    if (!finding && !added && number_in(report, "wait_share") >= STALL_SHARE)
        finding = largest_cause(findings);
    if (!finding && !added)
        added = not_loader(report);
    finding = finding ? finding : added;
    json_object_set_new(report, "verdict",
                        verdict_json(text_in(finding, "cause"), text_in(finding, "title"), number_in(report, "wait_s"),
                                     number_in(report, "training_s")));
    if (added)
        json_array_append_new(findings, added);
    sort_by_number(findings, "seconds");
}

json_t *summarize(json_t *machines, int only_loader)
{
    json_t *report = json_pack("{si s{} sf sf sf sf si si sb s{} s[] s[] s{sf s[]} s[] s[] s[] s[]}", "schema",
                               SUMMARY_SCHEMA, "verdict", "wait_share", 0.0, "wait_s", 0.0, "training_s", 0.0, "wall_s",
                               0.0, "events", 0, "lost_events", 0, "gpu", 0, "layers", "notes", "findings", "startup",
                               "seconds", 0.0, "parts", "trainers", "loaders", "pools", "threads");
    EACH_JSON(machine, machines) {
        EACH_JSON(thread, json_object_get(machine, "threads"))
            json_object_set_new(thread, "recording", json_integer((json_int_t)machine_at));
        merge(report, machine);
    }
    json_t *loaders = json_object_get(report, "loaders");
    json_t *findings = json_object_get(report, "findings");
    for (size_t number = 0; number < json_array_size(loaders); number++) {
        json_t *loader = json_array_get(loaders, number);
        json_object_set_new(loader, "id", json_integer((json_int_t)number));
        judge_loader(loader);
        EACH_JSON(finding, json_object_get(loader, "findings")) {
            json_object_set_new(finding, "loader", json_integer((json_int_t)number));
            if (only_loader < 0 || (size_t)only_loader == number)
                json_array_append(findings, finding);
        }
    }
    sort_by_number(findings, "seconds");
    set_share(report, only_loader);
    judge(report, findings, only_loader);
    for (size_t number = json_array_size(loaders); number-- > 0;) {
        json_object_del(json_array_get(loaders, number), "findings"); /* the report's own list has them */
        if (only_loader >= 0 && (size_t)only_loader != number)
            json_array_remove(loaders, number);
    }
    return report;
}
