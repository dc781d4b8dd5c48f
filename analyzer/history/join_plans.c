/* Predictions add up: a change gains in each part what was predicted for that part, and nothing where none was. */
#include "base/units.h"
#include "diagnosis/thresholds.h"
#include "history/join.h"
#include "predict/predict.h"

static bool is_same_setting(struct setting one, struct setting other)
{
    return one.workers == other.workers && one.prefetch == other.prefetch && one.persistent == other.persistent &&
           one.in_order == other.in_order;
}

static const struct predicted_loop *row_of(const struct prediction *prediction, struct setting setting)
{
    EACH(struct predicted_loop, loop, prediction->loops)
        if (is_same_setting(loop->setting, setting))
            return loop;
    return NULL;
}

/* A setting that a part did not try is taken to do as well as that many workers alone. */
static double loop_with(const struct loader_diagnosis *loader, struct setting setting)
{
    const struct predicted_loop *current = prediction_current(&loader->prediction);
    const struct predicted_loop *row = row_of(&loader->prediction, setting);
    if (current && !row) {
        struct setting plain = current->setting;
        plain.workers = setting.workers;
        row = row_of(&loader->prediction, plain);
    }
    return row ? row->loop_s : loader->loop_s;
}

static const struct fix *same_fix(const struct loader_diagnosis *loader, const struct fix *wanted)
{
    EACH(struct fix, fix, loader->prediction.fixes)
        if (fix->kind == wanted->kind && fix->trap == wanted->trap && fix->cause == wanted->cause)
            return fix;
    return NULL;
}

static double gain_of_options(const struct loader_diagnosis *loader)
{
    const struct fix *options = prediction_options(&loader->prediction);
    return options && options->high_s > 0 ? loader->loop_s - options->high_s : 0;
}

/* The range of a part's loop after a fix that may be another part's. */
static struct fix range_in(const struct loader_diagnosis *loader, const struct fix *wanted)
{
    const struct fix *own = same_fix(loader, wanted);
    if (!own || own->loop_s <= 0)
        return (struct fix){.loop_s = loader->loop_s, .low_s = loader->loop_s, .high_s = loader->loop_s};
    double scale = own->kind == FIX_OPTIONS ? loop_with(loader, wanted->setting) / loop_with(loader, own->setting) : 1;
    if (own->high_s <= 0)
        return (struct fix){.loop_s = own->loop_s, .low_s = own->loop_s, .high_s = loader->loop_s};
    return (struct fix){.loop_s = scale * own->loop_s, .low_s = scale * own->low_s, .high_s = scale * own->high_s};
}

void predictions_join(struct loader_diagnosis *earlier, struct loader_diagnosis *later, double between_s)
{
    double lead = gain_of_options(later) - gain_of_options(earlier);
    bool later_leads = lead != 0 ? lead > 0
                                 : later->prediction.loops->len &&
                                       (!earlier->prediction.loops->len || later->loop_s > earlier->loop_s);
    struct loader_diagnosis *leading = later_leads ? later : earlier;
    struct loader_diagnosis *other = later_leads ? earlier : later;
    GArray *fixes = g_array_copy(leading->prediction.fixes);
    EACH(struct fix, fix, other->prediction.fixes)
        if (!same_fix(leading, fix))
            g_array_append_val(fixes, *fix);
    EACH(struct fix, fix, fixes) {
        struct fix first = range_in(earlier, fix);
        struct fix second = range_in(later, fix);
        fix->loop_s = first.loop_s + second.loop_s + between_s;
        fix->low_s = first.low_s + second.low_s + between_s;
        fix->high_s = first.high_s + second.high_s + between_s;
    }
    EACH(struct predicted_loop, loop, leading->prediction.loops)
        loop->loop_s += (loop->current ? other->loop_s : loop_with(other, loop->setting)) + between_s;
    g_array_unref(leading->prediction.fixes);
    leading->prediction.fixes = fixes;
    if (later_leads) {
        struct prediction discarded = earlier->prediction;
        earlier->prediction = later->prediction;
        later->prediction = discarded;
    }
}

static bool is_worth_advising(const struct diagnosis *whole, const struct loader_diagnosis *loader, int id,
                              const struct fix *fix)
{
    if (fix->kind == FIX_OPTIONS)
        return fix->high_s <= (1 - LEAST_GAIN) * loader->loop_s && setting_is_safe(loader, fix->setting);
    if (fix->kind == FIX_TRAP)
        return trap_of_loader(whole, id, fix->trap);
    const struct finding *finding = finding_of(loader->findings, fix->cause);
    return finding && (cause_kind(fix->cause) == KIND_WARNING || finding == (void *)loader->findings->data ||
                       finding->seconds >= STALL_SHARE * loader->loop_s);
}

void prediction_conclude(const struct diagnosis *whole, struct loader_diagnosis *loader, int id)
{
    struct prediction *prediction = &loader->prediction;
    for (guint i = prediction->fixes->len; i-- > 0;) {
        struct fix *fix = &g_array_index(prediction->fixes, struct fix, i);
        bool promises = fix->kind == FIX_OPTIONS || fix->loop_s <= (1 - RERUN_ERROR) * loader->loop_s;
        bool has_range = fix->kind == FIX_OPTIONS || (promises && fix->high_s <= (1 - LEAST_GAIN) * loader->loop_s);
        fix->loop_s = promises ? rounded(fix->loop_s) : 0;
        fix->low_s = has_range ? rounded(fix->low_s) : 0;
        fix->high_s = has_range ? rounded(fix->high_s) : 0;
        if (!is_worth_advising(whole, loader, id, fix))
            g_array_remove_index(prediction->fixes, i);
    }
    const struct fix *options = prediction_options(prediction);
    EACH(struct predicted_loop, loop, prediction->loops) {
        loop->loop_s = loop->current ? loader->loop_s : rounded(loop->loop_s);
        loop->recommended = options ? is_same_setting(loop->setting, options->setting) : loop->current;
    }
}
