#include "cli/follow.h"
#include "cli/analysis.h"
#include "history/analyze.h"
#include "history/reader.h"
#include "history/summaries.h"
#include "record/summarizer.h"
#include "record/tree.h"
#include "report/metrics.h"

#include <fcntl.h>
#include <poll.h>
#include <stalltrace/shared_state.h>
#include <unistd.h>

#define PART_EVENTS 100000
#define LONGEST_PART_NS (600 * SECOND_NS)
#define SPANS_KNOWN_NS (3 * SECOND_NS / 2) /* a span that is open is written each second */
#define READABLE_NS (6 * SECOND_NS)        /* after an interval's end, by which all of that is on disk and settled */
#define SHORTEST_INTERVAL_NS (SECOND_NS / 10)
#define SHORTEST_PAUSE_MS 500
#define LONGEST_PAUSE_MS 20000
#define QUICK_PAUSE_MS 1500 /* after a chunk is closed, until all of it has been read */
#define QUICK_READS 4
#define MOST_NEWS 64

struct follower {
    const struct follow_orders *orders;
    struct live_reader reader;
    struct cutter cutter; /* its `held_from` is where the next interval begins, or 0 while nobody wants any */
    struct metrics *metrics;
    char *wanted, *latest;
    uint64_t every_ns;
    struct summarizer_news latest_news;
    int quick_reads;
};

enum news { NEWS_NONE, NEWS_CHUNK, NEWS_END };

static enum news await_news(struct follower *follower)
{
    uint64_t due = follower->cutter.held_from + follower->every_ns + READABLE_NS;
    uint64_t pause_ms = follower->cutter.held_from ? start_of(due, (uint64_t)g_get_monotonic_time() * 1000) / 1000000
                                                   : LONGEST_PAUSE_MS;
    uint64_t longest_ms = follower->quick_reads ? QUICK_PAUSE_MS : LONGEST_PAUSE_MS;
    struct summarizer_news news[MOST_NEWS];
    struct pollfd supervisor = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&supervisor, 1, (int)CLAMP(pause_ms, SHORTEST_PAUSE_MS, longest_ms)) <= 0)
        return NEWS_NONE;
    ssize_t count = read(STDIN_FILENO, news, sizeof news) / (ssize_t)sizeof *news;
    if (count <= 0)
        return NEWS_END;
    bool has_closed_one = news[count - 1].closed_chunks != follower->latest_news.closed_chunks;
    follower->latest_news = news[count - 1];
    follower->quick_reads = has_closed_one ? QUICK_READS : follower->quick_reads;
    return has_closed_one ? NEWS_CHUNK : NEWS_NONE;
}

static void write_interval(struct follower *follower, const struct recording *recording, uint64_t end)
{
    struct cutter *cutter = &follower->cutter;
    struct model *model = model_of_buffers((struct event_buffer *[]){cutter->buffer, NULL},
                                           (struct interval){cutter->held_from, end}, cutter->began, recording);
    g_autoptr(diagnosis_t) interval = diagnosis_new();
    double unix_s = (double)((int64_t)model->window.end + model->unix_offset_ns) / 1e9;
    diagnosis_merge(interval, diagnose(model, NULL));
    model_free(model);
    diagnosis_judge(interval, NO_LOADER);
    if (interval->wall_s > 0)
        metrics_write(follower->metrics, interval, unix_s, follower->orders->every_s);
    cutter->held_from = end;
}

static void write_intervals(struct follower *follower, const struct recording *recording)
{
    struct cutter *cutter = &follower->cutter;
    uint64_t latest = event_buffer_latest(cutter->buffer);
    uint64_t known = recording->ended ? latest : start_of(follower->reader.read_to, SPANS_KNOWN_NS);
    if (!cutter->held_from && follower->wanted && g_file_test(follower->wanted, G_FILE_TEST_EXISTS))
        cutter->held_from = MAX(start_of(known, follower->every_ns), cutter->began);
    while (cutter->held_from && cutter->held_from + follower->every_ns <= known)
        write_interval(follower, recording, cutter->held_from + follower->every_ns);
    if (cutter->held_from && recording->ended && cutter->held_from + SHORTEST_INTERVAL_NS <= latest)
        write_interval(follower, recording, UINT64_MAX);
}

/* Fewer and longer parts take less room. */
static void store_parts(const struct follower *follower)
{
    GArray *parts = follower->cutter.parts;
    g_autofree char *folder = g_build_filename(follower->orders->recording, SUMMARIES_FOLDER, NULL);
    while (summaries_store(follower->orders->recording, parts) && parts->len > 1 &&
           tree_size(AT_FDCWD, folder) > follower->latest_news.most_bytes)
        parts_join_two(parts);
}

static void catch_up(struct follower *follower, enum news news)
{
    g_autoptr(GPtrArray) found = trace_find(follower->orders->recording, NULL);
    struct recording *recording = found ? found->pdata[0] : NULL;
    struct cutter *cutter = &follower->cutter;
    if (!recording)
        return;
    if (!follower->metrics) {
        follower->metrics = metrics_new((struct metrics_places){follower->orders->metrics, follower->latest,
                                                                follower->orders->recording, recording->attempt});
        cutter->began = cutter->left.begin = recording->began;
        cutter->held_from = follower->orders->metrics ? recording->began : 0;
    }
    recording->ended |= news == NEWS_END;
    live_read(&follower->reader, recording, cutter_add, cutter);
    write_intervals(follower, recording);
    bool has_paused = follower->quick_reads && live_quiet_seconds(&follower->reader) > seconds_between(0, SETTLED_NS);
    if (has_paused && !recording->ended) /* for lack of room, so the size cap may remove all of its events */
        cutter_cut_all(cutter);
    else if (news != NEWS_NONE && follower->latest_news.closed_chunks)
        cutter_cut(cutter);
    follower->quick_reads -= follower->quick_reads && news == NEWS_NONE;
    if (cutter->parts->len)
        store_parts(follower);
}

int follow_recording(const struct follow_orders *orders)
{
    const char *home = getenv(ST_HOME_VARIABLE);
    g_autofree char *wanted = home ? g_build_filename(home, ST_WANTED_FILE, NULL) : NULL;
    g_autofree char *latest = home ? g_build_filename(home, ST_LATEST_FILE, NULL) : NULL;
    g_autoptr(GArray) parts = parts_new();
    g_autoptr(event_buffer_t) buffer = event_buffer_new();
    struct follower follower = {orders,
                                .cutter = {parts, buffer, 0, {0, UINT64_MAX}, PART_EVENTS, LONGEST_PART_NS, 0, 0},
                                .wanted = wanted,
                                .latest = latest,
                                .every_ns = (uint64_t)(orders->every_s * 1e9),
                                .latest_news.most_bytes = UINT64_MAX};
    analysis_prepare();
    enum news news = NEWS_NONE;
    for (catch_up(&follower, news); news != NEWS_END; catch_up(&follower, news))
        news = await_news(&follower);
    g_clear_pointer(&follower.metrics, metrics_free);
    return 0;
}
