#include "report/metrics.h"
#include "advise/advise.h"
#include "diagnosis/thresholds.h"
#include "history/join.h"
#include "report/prometheus.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#define ROWS_FILE "metrics.json" /* in a recording: its latest rows, for the other recorders of this machine */
#define IDLE_LOADER_S 600        /* after which a loader has no more rows, unless it is its process's latest */
#define STALE_INTERVALS 3
#define STALE_S 30
#define DUMPING (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* A loader keeps its number, its name and its rows through intervals in which it gives nothing. */
struct known_loader {
    const char *identity, *name, *host;
    int32_t pid, rank;
    int number; /* in its rank */
    double used_at;
};

struct metrics {
    struct metrics_places places;
    const char *trace; /* the folder that all the job's recorders share */
    GArray *loaders;
    bool had_rows;
};

struct metrics *metrics_new(struct metrics_places places)
{
    g_autofree char *recording = g_canonicalize_filename(places.recording, NULL);
    g_autofree char *trace = g_path_get_dirname(recording);
    return g_memdup2(&(struct metrics){places, intern(trace), ARRAY_OF(struct known_loader), false},
                     sizeof(struct metrics));
}

void metrics_free(struct metrics *metrics)
{
    g_array_unref(metrics->loaders);
    g_free(metrics);
}

static void meet(GArray *loaders, struct known_loader met)
{
    EACH(struct known_loader, known, loaders) {
        if (known->identity == met.identity) {
            known->rank = met.rank;
            known->used_at = met.used_at;
            return;
        }
        met.number = known->rank == met.rank ? MAX(met.number, known->number + 1) : met.number;
    }
    g_array_append_val(loaders, met);
}

static const struct rank_status *status_of(const struct diagnosis *interval, int32_t pid)
{
    EACH(struct rank_status, status, interval->statuses)
        if (status->pid == pid)
            return status;
    return NULL;
}

static bool hangs(const struct diagnosis *interval, int32_t pid)
{
    const struct rank_status *status = status_of(interval, pid);
    return finding_of(interval->findings, CAUSE_hang) && status && status->condition >= CONDITION_QUIET &&
           status->condition != CONDITION_DIED;
}

static bool waits_for_ranks(const struct diagnosis *interval, int32_t pid)
{
    const struct rank_status *status = status_of(interval, pid);
    bool all_stand = true;
    EACH(struct rank_status, other, interval->statuses)
        all_stand &= other->condition != CONDITION_MOVING;
    return status && status->waits_for_unseen_rank && all_stand;
}

static double last_use_in(const GArray *loaders, int32_t pid)
{
    double latest = 0;
    EACH(struct known_loader, known, loaders)
        latest = known->pid == pid ? MAX(latest, known->used_at) : latest;
    return latest;
}

static const struct loader_diagnosis *loader_in(const struct diagnosis *interval, const struct known_loader *known)
{
    EACH(struct loader_diagnosis, loader, interval->loaders)
        if (loader_identity(loader) == known->identity)
            return loader;
    return NULL;
}

/* Whoever kept it busy. */
static json_t *gpu_share_of(const struct diagnosis *interval, const struct known_loader *known)
{
    const struct gpu_row *row = gpu_of_trainer(interval, known->pid, known->host);
    return row && row->measured_s > 0 ? json_figure(gpu_row_share(row)) : json_null();
}

static json_t *figure_if(bool is_known, double value)
{
    return is_known ? json_figure(value) : json_null();
}

static json_t *row_of(const struct metrics *metrics, const struct diagnosis *interval, const struct known_loader *known,
                      double unix_s)
{
    const struct loader_diagnosis *loader = loader_in(interval, known);
    double wait_s = loader ? loader->wait_s : 0;
    uint64_t batches = loader ? loader->batches : 0;
    json_t *causes = json_object();
    for (guint i = 0; loader && i < loader->findings->len; i++) {
        const struct finding *finding = &g_array_index(loader->findings, struct finding, i);
        if (cause_kind(finding->cause) == KIND_WAIT)
            PUT(causes, cause_name(finding->cause), json_figure(finding->seconds));
    }
    bool hung = hangs(interval, known->pid);
    double lost_s = wait_s > 0 && interval->wait_s > 0 ? wait_s * seconds_at_most_lost(interval) / interval->wait_s : 0;
    bool matters = loader && (lost_s >= STALL_SHARE * interval->wall_s || cause_kind(loader->verdict) == KIND_FAILURE);
    bool is_known = known->number != NO_LOADER && interval->missing_share <= PARTLY_MISSING;
    bool is_counted = is_known && (!loader || !loader->estimated);
    enum cause cause = hung ? CAUSE_hang : matters ? loader->verdict : is_known ? CAUSE_not_loader : CAUSE_unknown;
    return json_pack(
        "{so so ss ss si si si si ss so so so so so sb sb ss so so}", "time", json_figure(unix_s), "interval_s",
        json_figure(interval->wall_s), "host", known->host, "trace", metrics->trace, "attempt", metrics->places.attempt,
        "rank", known->rank, "pid", known->pid, "loader", known->number, "name", known->name, "wait_s",
        figure_if(is_known, wait_s), "wait_share", figure_if(is_known, wait_s / interval->wall_s), "lost_share",
        figure_if(is_known, lost_s / interval->wall_s), "batches", is_counted ? json_count(batches) : json_null(),
        "batches_per_second", figure_if(is_counted, (double)batches / interval->wall_s), "hung", hung,
        "waits_for_ranks", waits_for_ranks(interval, known->pid), "cause", cause_name(cause), "seconds_by_cause",
        causes, "gpu_busy", gpu_share_of(interval, known));
}

/* Before its first batch, a process has a row while it hangs. A rank has one in any long pause, for the others' sake.
 */
static void add_rows_without_loader(const struct metrics *metrics, const struct diagnosis *interval, double unix_s,
                                    json_t *rows)
{
    EACH(struct rank_status, status, interval->statuses) {
        bool pauses =
            status->rank >= 0 && status->finding.cause == CAUSE_hang && status->finding.seconds >= DOUBTFUL_HANG_S;
        struct known_loader none = {NULL, "", g_get_host_name(), status->pid, status->rank, NO_LOADER, unix_s};
        if ((pauses || hangs(interval, status->pid)) && last_use_in(metrics->loaders, status->pid) <= 0)
            json_array_append_new(rows, row_of(metrics, interval, &none, unix_s));
    }
}

static json_t *rows_of(struct metrics *metrics, const struct diagnosis *interval, double unix_s)
{
    json_t *rows = json_array();
    EACH(struct loader_diagnosis, loader, interval->loaders)
        meet(metrics->loaders, (struct known_loader){loader_identity(loader), say_loader(loader), loader->host,
                                                     loader->pid, loader->rank, 0, unix_s});
    add_rows_without_loader(metrics, interval, unix_s, rows);
    EACH(struct known_loader, known, metrics->loaders) {
        const struct rank_status *status = status_of(interval, known->pid);
        bool is_current =
            known->used_at + IDLE_LOADER_S > unix_s || known->used_at >= last_use_in(metrics->loaders, known->pid);
        if (known->used_at >= unix_s || (is_current && status && !status->has_ended))
            json_array_append_new(rows, row_of(metrics, interval, known, unix_s));
    }
    return rows;
}

/* Nobody reads this process's errors, and the next interval tries again. */
static void replace_file(const char *path, const char *text)
{
    g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, NULL);
}

/* In one write, so that the lines of several recorders do not mix. */
static void append_lines(const char *path, const json_t *rows)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autofree char *line = json_dumps(json_array_get(rows, i), DUMPING);
        g_string_append_printf(lines, "%s\n", line);
    }
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
    if (file >= 0) {
        G_GNUC_UNUSED ssize_t written = write(file, lines->str, lines->len);
        close(file);
    }
}

static double number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value) ? 1 : json_number_value(value);
}

/* Where each rank has a recorder, all of a machine's replace the same file, so each writes the others' rows too. */
static void replace_prometheus(const struct metrics *metrics, json_t *rows, double stale_s)
{
    g_autofree char *own = g_build_filename(metrics->places.recording, ROWS_FILE, NULL);
    g_autofree char *pattern = g_build_filename(metrics->places.recording, "..", "*", ROWS_FILE, NULL);
    g_autofree char *dumped = json_dumps(rows, DUMPING);
    g_autoptr(json_t) all = json_copy(rows);
    glob_t found = {0};
    replace_file(own, dumped);
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autoptr(json_t) others = json_load_file(found.gl_pathv[i], 0, NULL);
        const json_t *first = json_array_get(others, 0);
        if (g_strcmp0(json_string_value(json_object_get(first, "host")), g_get_host_name()) == 0 &&
            number_in(first, "attempt") == metrics->places.attempt &&
            number_in(first, "time") + stale_s > (double)g_get_real_time() / 1e6)
            json_array_extend(all, others);
    }
    globfree(&found);
    g_autofree char *text = prometheus_text(all);
    replace_file(metrics->places.file, text);
}

static void add_figure(json_t *flat, const char *name, double value)
{
    g_autofree char *key = g_strconcat("stalltrace/", name, NULL);
    PUT(flat, key, json_figure(number_in(flat, key) + value));
}

/* A process's loaders together, as numbers alone. */
static void add_to_flat(json_t *flat, const json_t *row)
{
    static const char *const summed[] = {"wait_share", "lost_share", "wait_s", "batches_per_second"};
    const char *cause = NULL;
    json_t *seconds = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(summed); i++)
        if (json_is_number(json_object_get(row, summed[i])))
            add_figure(flat, summed[i], number_in(row, summed[i]));
    if (json_is_number(json_object_get(row, "gpu_busy")))
        PUT(flat, "stalltrace/gpu_busy", json_figure(number_in(row, "gpu_busy")));
    PUT(flat, "stalltrace/hung", json_figure(number_in(row, "hung")));
    PUT(flat, "stalltrace/interval_s", json_figure(number_in(row, "interval_s")));
    json_object_foreach(json_object_get(row, "seconds_by_cause"), cause, seconds)
        add_figure(flat, intern_printf("wait_s_by_cause/%s", cause), json_number_value(seconds));
}

/* By pid, and under "most" the process that waited most. */
static void replace_latest(const char *path, const json_t *rows, double stale_s)
{
    g_autoptr(json_t) latest = json_object();
    json_t *most = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autofree char *pid = g_strdup_printf("%.0f", number_in(json_array_get(rows, i), "pid"));
        if (!json_object_get(latest, pid))
            PUT(latest, pid, json_object());
        json_t *flat = json_object_get(latest, pid);
        add_to_flat(flat, json_array_get(rows, i));
        most = !most || number_in(flat, "stalltrace/wait_s") > number_in(most, "stalltrace/wait_s") ? flat : most;
    }
    json_object_set_new(latest, "most", most ? json_incref(most) : json_object());
    PUT(latest, "expires", json_figure((double)g_get_real_time() / 1e6 + stale_s));
    g_autofree char *text = json_dumps(latest, DUMPING);
    replace_file(path, text);
}

void metrics_write(struct metrics *metrics, const struct diagnosis *interval, double unix_s, double every_s)
{
    g_autoptr(json_t) rows = rows_of(metrics, interval, unix_s);
    const char *file = metrics->places.file;
    double stale_s = STALE_INTERVALS * every_s + STALE_S;
    bool had_rows = metrics->had_rows;
    metrics->had_rows = json_array_size(rows) > 0;
    bool has_got_on = had_rows && !metrics->loaders->len; /* from a hang before its first batch, which must not stay */
    if (file && g_str_has_suffix(file, ".prom") && (json_array_size(rows) || has_got_on))
        replace_prometheus(metrics, rows, stale_s);
    else if (file && !g_str_has_suffix(file, ".prom"))
        append_lines(file, rows);
    if (metrics->places.latest)
        replace_latest(metrics->places.latest, rows, stale_s);
}
