#include "history/analyze.h"
#include "base/units.h"
#include "diagnosis/thresholds.h"
#include "history/slowdowns.h"
#include "history/summaries.h"
#include "predict/predict.h"

#define SMALL_BYTES (32 << 20) /* of a trace that is read as one: half a second's work */
#define TINY_BYTES (8 << 20)   /* and of one that is, even for its last minute */
#define PART_EVENTS 200000
#define WRITTEN_LATE_NS (2 * SECOND_NS)
#define LONGEST_EXCERPT_NS (300 * SECOND_NS) /* of a stretch, which explains it */

struct window_source {
    struct recording *recording;
    struct interval extent; /* of the events that are still there */
    uint64_t began;
    GArray *summaries;
};

uint64_t recording_start(const struct recording *recording, struct interval extent)
{
    return recording->began ? recording->began : extent.begin;
}

static struct window_source source_of(struct recording *recording)
{
    struct interval extent = trace_extent(recording);
    GArray *summaries = summaries_list(recording->folder);
    if (!extent.end && recording->trimmed) /* the size cap has left only summaries, if anything */
        EACH(struct interval, stored, summaries)
            extent.begin = extent.end = MAX(extent.end, stored->end);
    return (struct window_source){recording, extent, recording_start(recording, extent), summaries};
}

static uint64_t in_ns(double seconds)
{
    return (uint64_t)(seconds * 1e9);
}

static struct interval time_of(const struct window_source *source, struct window window)
{
    uint64_t begin =
        window.last_s > 0 ? start_of(source->extent.end, in_ns(window.last_s)) : source->began + in_ns(window.from_s);
    return (struct interval){MAX(begin, source->began),
                             window.to_s > 0 ? source->began + in_ns(window.to_s) : UINT64_MAX};
}

/* What must be read for a window. */
static struct interval range_for(struct interval time)
{
    return (struct interval){start_of(time.begin, DEFINITIONS_NS),
                             time.end == UINT64_MAX ? UINT64_MAX : time.end + LEAD_OUT_NS + WRITTEN_LATE_NS};
}

static bool is_read_as_one(const struct window_source *source, struct window window)
{
    const struct recording *recording = source->recording;
    bool skips_some = window.last_s > 0 && recording->bytes > TINY_BYTES &&
                      range_for(time_of(source, window)).begin > source->extent.begin;
    return !source->extent.end ||
           (recording->bytes <= SMALL_BYTES && !skips_some && !(recording->trimmed && source->summaries->len));
}

/* Returns false if the size cap has removed some of that time. */
static bool add_from_events(const struct window_source *source, struct interval time, GArray *parts, bool is_last)
{
    struct recording *recording = source->recording;
    bool is_whole = !recording->trimmed || time.begin >= source->extent.begin;
    time.begin = is_whole ? time.begin : source->extent.begin;
    if (time.begin >= time.end)
        return is_whole;
    g_autoptr(event_buffer_t) buffer = event_buffer_new();
    struct cutter cutter = {parts, buffer, source->began, time, PART_EVENTS, UINT64_MAX, 0, 0};
    recording->range = range_for(time);
    trace_read(recording, cutter_add, &cutter);
    cutter_finish(&cutter, is_last ? recording : NULL);
    return is_whole;
}

static bool is_within(struct interval inner, struct interval outer)
{
    return inner.begin >= outer.begin && inner.end <= outer.end;
}

struct coverage {
    bool has_holes;
    struct interval time; /* wider than was asked for, if only a summary is left of an edge */
};

/* The end of a window always comes from the events, as how a job stands needs their last seconds. So does
 * whatever another analyzer summarized, while they are there. */
static struct coverage cover(const struct window_source *source, struct interval time, GArray *parts)
{
    struct coverage coverage = {false, time};
    uint64_t covered = time.begin;
    EACH(struct interval, stored, source->summaries) {
        bool overlaps = stored->end > covered && stored->begin < time.end && (stored->begin >= covered || !parts->len);
        bool events_are_gone = source->recording->trimmed && MAX(stored->begin, covered) < source->extent.begin;
        struct diagnosis *diagnosis =
            overlaps && (events_are_gone || is_within(*stored, (struct interval){covered, time.end}))
                ? summary_read(source->recording->folder, *stored)
                : NULL;
        if (diagnosis && !events_are_gone && !summary_is_current(diagnosis))
            g_clear_pointer(&diagnosis, diagnosis_free);
        if (!diagnosis)
            continue;
        if (stored->begin > covered)
            coverage.has_holes |= !add_from_events(source, (struct interval){covered, stored->begin}, parts, false);
        parts_add(parts, (struct part_of_run){*stored, diagnosis, true});
        coverage.time = (struct interval){MIN(coverage.time.begin, stored->begin), MAX(coverage.time.end, stored->end)};
        covered = stored->end;
    }
    if (covered < time.end)
        coverage.has_holes |= !add_from_events(source, (struct interval){covered, time.end}, parts, true);
    return coverage;
}

/* From the summaries inside it. Else from some of its events, or if they are gone, from a summary that it fills. */
static struct diagnosis *read_stretch(void *pointer, struct interval time)
{
    const struct window_source *source = pointer;
    g_autoptr(GArray) parts = parts_new();
    bool has_events = time.end > source->extent.begin + SECOND_NS;
    uint64_t covered = 0;
    EACH(struct interval, stored, source->summaries) {
        double inside = seconds_between(MAX(stored->begin, time.begin), MIN(stored->end, time.end)) /
                        seconds_between(stored->begin, stored->end);
        struct diagnosis *diagnosis = stored->begin >= covered && inside >= (has_events ? 1 : 1 - 2 * NOTABLE_PART)
                                          ? summary_read(source->recording->folder, *stored)
                                          : NULL;
        if (diagnosis)
            parts_add(parts, (struct part_of_run){*stored, diagnosis, true});
        covered = diagnosis ? stored->end : covered;
    }
    if (!parts->len) {
        g_autoptr(GPtrArray) gaps = g_ptr_array_new_with_free_func(g_free); /* which have been noted */
        struct recording again = *source->recording;
        again.gaps = gaps;
        uint64_t begin = MAX(time.begin, source->extent.begin);
        uint64_t left_out = start_of(start_of(time.end, begin), LONGEST_EXCERPT_NS) / 2;
        add_from_events(&(struct window_source){&again, source->extent, source->began, NULL},
                        (struct interval){begin + left_out, time.end - left_out}, parts, false);
    }
    return parts_join(parts);
}

static void add_note(struct diagnosis *diagnosis, const char *text)
{
    g_array_append_val(diagnosis->notes, ((struct note){.kind = NOTE_GIVEN, .text = intern(text)}));
}

static void quote(const struct model *files, struct hot_lines *hot)
{
    for (struct hot_line *line = hot->lines; line < hot->lines + hot->count; line++)
        line->text = line->place.own ? source_line(files, line->place.file, line->place.line) : NULL;
}

/* A summary holds no source. */
static void quote_lines(const struct window_source *source, struct diagnosis *diagnosis)
{
    struct model *files = model_new((struct window){0});
    files->time.begin = source->began;
    files->unix_offset_ns = source->recording->unix_offset_ns;
    EACH(struct loader_diagnosis, loader, diagnosis->loaders) {
        files->host = loader->host;
        EACH(struct finding, finding, loader->findings)
            quote(files, &finding->hot);
    }
    EACH(struct trap_finding, trap, diagnosis->traps)
        quote(files, &trap->hot);
    model_free(files);
}

static struct diagnosis *analyze_parts(struct window_source *source, struct window window)
{
    g_autoptr(GArray) parts = parts_new();
    struct interval time = time_of(source, window);
    struct coverage coverage = cover(source, time, parts);
    struct diagnosis *diagnosis = parts->len ? parts_join(parts) : diagnosis_new();
    diagnosis->events = MAX(diagnosis->events, 1); /* the trace has some, if the window has none */
    slowdowns_find(diagnosis, source->began, read_stretch, source);
    quote_lines(source, diagnosis);
    endings_explain(diagnosis, source->recording);
    if (!source->recording->chunks->len) { /* else its last part has these */
        diagnosis->job_status = source->recording->status;
        EACH_POINTER(const char, gap, source->recording->gaps)
            add_note(diagnosis, gap);
    }
    if (coverage.has_holes)
        add_note(diagnosis, NOTE_OF_TRIMMING);
    if (coverage.time.begin < time.begin || coverage.time.end > time.end)
        add_note(diagnosis,
                 intern_printf("The size cap left only summaries of that time, so this report is of %s to %s.",
                               say_moment(seconds_between(source->began, coverage.time.begin)),
                               say_moment(seconds_between(source->began, MIN(coverage.time.end, source->extent.end)))));
    return diagnosis;
}

struct diagnosis *analyze_model(struct recording *recording, const struct model *model, GArray *attributions)
{
    struct window_source source = source_of(recording);
    g_autoptr(GArray) summaries = source.summaries;
    struct diagnosis *diagnosis = diagnose(model, attributions);
    predict(model, diagnosis);
    slowdowns_find(diagnosis, model->time.begin, read_stretch, &source);
    endings_explain(diagnosis, recording);
    return diagnosis;
}

struct diagnosis *analyze_window(struct recording *recording, struct window window)
{
    struct window_source source = source_of(recording);
    g_autoptr(GArray) summaries = source.summaries;
    if (!is_read_as_one(&source, window))
        return analyze_parts(&source, window);
    struct model *model = model_read(recording, window);
    struct diagnosis *diagnosis = analyze_model(recording, model, NULL);
    model_free(model);
    return diagnosis;
}

struct model *read_window_model(struct recording *recording, struct window window, uint64_t most_bytes)
{
    struct window_source source = source_of(recording);
    g_autoptr(GArray) summaries = source.summaries;
    if (recording->bytes <= SMALL_BYTES || !source.extent.end)
        return model_read(recording, window);
    struct interval time = time_of(&source, window);
    double most_s =
        seconds_between(source.extent.begin, source.extent.end) * (double)most_bytes / (double)recording->bytes;
    uint64_t earliest = most_bytes ? start_of(MIN(time.end, source.extent.end), in_ns(most_s)) : 0;
    bool is_cut = earliest > MAX(time.begin, source.extent.begin);
    time.begin = is_cut ? earliest : time.begin;
    recording->range = range_for(time);
    recording->range.begin *= recording->range.begin > source.extent.begin;
    recording->began = source.began;
    struct model *model =
        model_read(recording, (struct window){seconds_between(source.began, time.begin), window.to_s, 0});
    if (is_cut)
        model_note(model, intern_printf("The trace is long, so this shows only the %s from %s. --from and --to choose "
                                        "another part, and the summary covers all.",
                                        say_time(most_s), say_moment(seconds_between(source.began, time.begin))));
    return model;
}

bool summarize_recording(struct recording *recording, bool to_end)
{
    struct window_source source = source_of(recording);
    g_autoptr(GArray) summaries = source.summaries;
    g_autoptr(GArray) parts = parts_new();
    uint64_t end = start_of(source.extent.end, to_end ? 0 : 2 * LEAD_OUT_NS);
    EACH(struct interval, stored, summaries)
        end = MAX(end, stored->end);
    if (end > source.began)
        cover(&source, (struct interval){source.began, end}, parts);
    EACH(struct part_of_run, part, parts) { /* a summary says nothing of the recording as a whole */
        part->diagnosis->job_status = 0;
        part->diagnosis->unread_share = 0;
        for (guint i = part->diagnosis->notes->len; i-- > 0;)
            if (g_array_index(part->diagnosis->notes, struct note, i).kind == NOTE_SIGNAL)
                g_array_remove_index(part->diagnosis->notes, i);
    }
    return !parts->len || summaries_store(recording->folder, parts);
}
