/* Takes a stream through every stage of the analyzer. */
#include "advise/advise.h"
#include "cases.h"
#include "compare/compare.h"
#include "diagnosis/schema.h"
#include "history/slowdowns.h"
#include "model/literals.h"
#include "predict/predict.h"
#include "report/json.h"

#include <math.h>

#define SUM_TOLERANCE_S 1e-6

/* Stands in for GLib's, which abandons its table on purpose when it outgrows it. The words of many diagnoses make it
 * do that, and the leak check would fail. */
const gchar *g_intern_string(const gchar *string)
{
    static GStringChunk *texts;
    if (!texts)
        texts = g_string_chunk_new(BUFSIZ);
    return string ? g_string_chunk_insert_const(texts, string) : NULL;
}

static void assert_charges_sum_to_wait(const struct attribution *attribution)
{
    double charged = 0;
    for (int cause = 0; cause < CAUSE_COUNT; cause++) {
        assert_true(attribution->charges[cause].seconds >= 0);
        charged += attribution->charges[cause].seconds;
    }
    assert_true(fabs(charged - attribution->loader->wait_s) < SUM_TOLERANCE_S);
}

static void assert_states_sum_to_life(const struct model *model, const struct worker *worker)
{
    double states[STATE_COUNT] = {0};
    double unaccounted = 0;
    worker_states(model, worker, states, model->window, NULL, 0);
    EACH_POINTER(struct thread, life, worker->lives)
        unaccounted += seconds_outside(life->process->stops, MAX(life->life.begin, model->window.begin),
                                       MIN(life->life.end, model->window.end));
    if (worker->thread)
        unaccounted += seconds_between(worker->thread->life.begin, worker->thread->life.end);
    for (int state = 0; state < STATE_COUNT; state++)
        unaccounted -= states[state];
    assert_true(fabs(unaccounted) < SUM_TOLERANCE_S);
}

static void assert_findings_have_words(const struct diagnosis *diagnosis)
{
    EACH(struct finding, finding, diagnosis->findings) {
        struct advice advice = advise(diagnosis, finding);
        if (!advice.title[0] || !advice.evidence[0] || !advice.fix[0])
            fail_msg("%s lacks words: '%s', '%s', '%s'", cause_name(finding->cause), advice.title, advice.evidence,
                     advice.fix);
    }
}

static void assert_plan_is_sound(const struct diagnosis *diagnosis)
{
    g_autoptr(GArray) plan = advise_plan(diagnosis);
    EACH(struct planned, planned, plan) {
        assert_true(planned->advice[0] && planned->fix.low_s <= planned->fix.high_s);
        assert_true(!planned->loader || MAX(planned->fix.loop_s, planned->fix.high_s) <= planned->loader->loop_s);
    }
    EACH(struct trap_finding, trap, diagnosis->traps)
        assert_true(advise_on_trap(diagnosis, trap).evidence[0] && advise_on_trap(diagnosis, trap).fix[0]);
}

static void write_reports(const struct diagnosis *diagnosis, const struct examined *examined)
{
    struct writer nowhere = {
        .out = fopen("/dev/null", "w"), .only_loader = NO_LOADER, .details = {true, true, true, true, true, true}};
    format_text.finish(&nowhere, diagnosis);
    format_json.finish(&nowhere, diagnosis);
    nowhere.details = (struct details){0};
    format_text.finish(&nowhere, diagnosis);
    format_csv.add_recording(&nowhere, examined);
    fclose(nowhere.out);
}

static struct model *model_of(const struct stream *stream, struct window window)
{
    struct model *model = model_new(window);
    model->trimmed = stream->trimmed;
    g_autofree char *source = stream->source ? literals_mask(stream->source) : NULL;
    if (source)
        g_hash_table_insert(model->sources, "job.py", g_strsplit(source, "\n", -1));
    EACH(struct typed_event, each, stream->events)
        model_add(model, each->type, &each->event);
    model->unread_share = stream->unread_share;
    model_finish(model);
    return model;
}

static struct diagnosis *read_stretch(void *stream, struct interval time)
{
    struct model *model =
        model_of(stream, (struct window){seconds_between(AT(0), time.begin), seconds_between(AT(0), time.end), 0});
    struct diagnosis *diagnosis = diagnose(model, NULL);
    model_free(model);
    return diagnosis;
}

static char *report_of_part(struct diagnosis *part)
{
    g_autoptr(diagnosis_t) whole = diagnosis_new();
    diagnosis_merge(whole, part);
    diagnosis_judge(whole, NO_LOADER);
    g_autoptr(json_t) report = json_report(whole, true);
    return json_dumps(report, JSON_REAL_PRECISION(6));
}

/* So a member that a rule sets cannot be missing from diagnosis/schema.c. */
static void assert_summary_keeps_all(const struct model *model)
{
    struct diagnosis *part = diagnose(model, NULL);
    predict(model, part);
    g_autofree char *text = diagnosis_to_text(part);
    g_autofree char *stored = report_of_part(diagnosis_from_text(text));
    g_autofree char *expected = report_of_part(part);
    assert_string_equal(stored, expected);
}

struct diagnosis *stream_analyze(const struct stream *stream, GArray *periods)
{
    struct model *model = model_of(stream, stream->window);
    if (!stream->source) /* which a summary leaves out */
        assert_summary_keeps_all(model);
    g_autoptr(GArray) attributions = ARRAY_OF(struct attribution);
    struct diagnosis *part = diagnose(model, attributions);
    struct diagnosis *diagnosis = diagnosis_new();
    predict(model, part);
    slowdowns_find(part, model->time.begin, read_stretch, (void *)stream);
    endings_explain(part, &stream->recording);
    diagnosis_merge(diagnosis, part);
    diagnosis_judge(diagnosis, NO_LOADER);
    assert_findings_have_words(diagnosis);
    assert_plan_is_sound(diagnosis);
    assert_true(diagnosis->wait_share >= 0 && diagnosis->wait_share <= 1);
    write_reports(diagnosis, &(struct examined){model, attributions, 0, 1});
    EACH(struct attribution, attribution, attributions) {
        assert_charges_sum_to_wait(attribution);
        EACH(struct worker, worker, attribution->loader->workers)
            assert_states_sum_to_life(model, worker);
        if (periods) {
            struct periods measured = periods_of(attribution);
            g_array_append_val(periods, measured);
        }
        attribution_clear(attribution);
    }
    model_free(model);
    return diagnosis;
}
