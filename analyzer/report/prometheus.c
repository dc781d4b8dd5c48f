#include "report/prometheus.h"

static const struct gauge {
    const char *name, *key, *help;
} gauges[] = {
    {"wait_ratio", "wait_share", "Share of the last interval in which training waited for this loader."},
    {"lost_ratio", "lost_share", "The most of the last interval that this waiting cost, given how busy the GPU was."},
    {"wait_seconds", "seconds_by_cause", "Seconds of that waiting, by cause."},
    {"batches_per_second", "batches_per_second", "Batches that this loader gave in the last interval, per second."},
    {"gpu_busy_ratio", "gpu_busy", "Share of the loop in which its idlest GPU ran a kernel of any job, or of NCCL."},
    {"hung", "hung", "1 if this loader's training process hangs."},
    {"waits_for_ranks", "waits_for_ranks", "1 if it has long waited for ranks that its recorder cannot see."},
    {"interval_seconds", "interval_s", "Length of the last interval."},
    {"interval_end_timestamp_seconds", "time", "Unix time at which the last interval ended."},
};

static void add_label(GString *labels, const char *name, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value ? value : "");
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    g_string_append_printf(labels, "%s%s=\"%s\"", labels->len ? "," : "", name, escaped->str);
}

static char *labels_of(const json_t *row)
{
    GString *labels = g_string_new(NULL);
    add_label(labels, "host", json_string_value(json_object_get(row, "host")));
    g_string_append_printf(labels, ",rank=\"%lld\",loader=\"%lld\"", json_integer_value(json_object_get(row, "rank")),
                           json_integer_value(json_object_get(row, "loader")));
    add_label(labels, "name", json_string_value(json_object_get(row, "name")));
    add_label(labels, "trace", json_string_value(json_object_get(row, "trace")));
    return g_string_free(labels, FALSE);
}

static void add_samples(GString *text, const struct gauge *gauge, const char *labels, json_t *value)
{
    const char *cause = NULL;
    json_t *seconds = NULL;
    if (!json_is_object(value) && !json_is_null(value))
        g_string_append_printf(text, "stalltrace_%s{%s} %.15g\n", gauge->name, labels,
                               json_is_true(value) ? 1 : json_number_value(value));
    json_object_foreach(value, cause, seconds)
        g_string_append_printf(text, "stalltrace_%s{%s,cause=\"%s\"} %.15g\n", gauge->name, labels, cause,
                               json_number_value(seconds));
}

char *prometheus_text(const json_t *rows)
{
    GString *text = g_string_new(NULL);
    for (const struct gauge *gauge = gauges; gauge < gauges + G_N_ELEMENTS(gauges); gauge++) {
        g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_string_append_printf(text, "# HELP stalltrace_%s %s\n# TYPE stalltrace_%s gauge\n", gauge->name, gauge->help,
                               gauge->name);
        for (size_t i = 0; i < json_array_size(rows); i++) {
            char *labels = labels_of(json_array_get(rows, i));
            if (g_hash_table_add(written, labels)) /* one repeated series would void the file */
                add_samples(text, gauge, labels, json_object_get(json_array_get(rows, i), gauge->key));
        }
    }
    return g_string_free(text, FALSE);
}
