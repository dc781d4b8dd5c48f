/* Frees a diagnosis, and passes one between processes. Both walk the texts and arrays that each struct holds. */
#include "diagnose/diagnosis.h"

#include <string.h>

#define NO_TEXT UINT32_MAX

enum purpose { FREEING, WRITING, READING };

struct walk {
    enum purpose purpose;
    FILE *file;
    bool failed;
};

typedef void element_walker(struct walk *walk, void *element);

static void pass_bytes(struct walk *walk, void *bytes, size_t size)
{
    if (walk->purpose == WRITING && size)
        walk->failed |= fwrite(bytes, size, 1, walk->file) != 1;
    if (walk->purpose == READING && size && (walk->failed |= fread(bytes, size, 1, walk->file) != 1))
        memset(bytes, 0, size);
}

static void walk_text(struct walk *walk, void *pointer)
{
    const char **text = pointer;
    uint32_t length = walk->purpose == WRITING && *text ? (uint32_t)strlen(*text) : NO_TEXT;
    pass_bytes(walk, &length, sizeof length);
    if (walk->purpose == WRITING && *text)
        pass_bytes(walk, (void *)*text, length);
    if (walk->purpose != READING)
        return;
    g_autofree char *read = length == NO_TEXT ? NULL : g_malloc0(length + 1);
    pass_bytes(walk, read, read ? length : 0);
    *text = read ? intern(read) : NULL;
}

static void walk_array(struct walk *walk, GArray **array, size_t size, element_walker *walk_element)
{
    guint length = walk->purpose == READING ? 0 : (*array)->len;
    pass_bytes(walk, &length, sizeof length);
    if (walk->purpose == READING)
        *array = g_array_set_size(g_array_new(FALSE, TRUE, (guint)size), length);
    pass_bytes(walk, (*array)->data, length * size);
    for (guint i = 0; walk_element && i < length; i++)
        walk_element(walk, (*array)->data + i * size);
    if (walk->purpose == FREEING)
        g_array_unref(*array);
}
#define WALK_ARRAY(array, type, walk_element) walk_array(walk, &(array), sizeof(type), walk_element)

static void walk_place(struct walk *walk, struct place *place)
{
    walk_text(walk, &place->function);
    walk_text(walk, &place->file);
}

static void walk_where(struct walk *walk, struct where *where)
{
    for (int i = 0; i < where->count; i++)
        walk_place(walk, &where->places[i]);
}

static void walk_hot_lines(struct walk *walk, struct hot_lines *hot)
{
    for (struct hot_line *line = hot->lines; line < hot->lines + hot->count; line++) {
        walk_place(walk, &line->place);
        walk_text(walk, &line->call);
        walk_text(walk, &line->inside);
        walk_text(walk, &line->text);
    }
}

static void walk_failing_call(struct walk *walk, struct failing_call *call)
{
    walk_text(walk, &call->function);
    walk_text(walk, &call->target);
}

static void walk_amount(struct walk *walk, void *amount)
{
    walk_text(walk, &((struct amount *)amount)->name);
}

static void walk_step_cost(struct walk *walk, void *step)
{
    walk_text(walk, &((struct step_cost *)step)->name);
}

static void walk_note(struct walk *walk, void *note)
{
    walk_text(walk, &((struct note *)note)->text);
    for (int i = 0; i < NEAREST_NAMES; i++)
        walk_text(walk, &((struct note *)note)->nearest[i]);
}

static void walk_finding(struct walk *walk, void *pointer)
{
    struct finding *finding = pointer;
    walk_where(walk, &finding->where);
    walk_text(walk, &finding->subject);
    walk_place(walk, &finding->waiter);
    walk_failing_call(walk, &finding->failing);
    walk_hot_lines(walk, &finding->hot);
}

static void walk_trap(struct walk *walk, void *pointer)
{
    struct trap_finding *trap = pointer;
    walk_where(walk, &trap->where);
    walk_failing_call(walk, &trap->failing);
    walk_hot_lines(walk, &trap->hot);
    for (int i = 0; i < MAX_PEERS; i++)
        walk_text(walk, &trap->paths[i]);
}

static void walk_standing(struct walk *walk, void *standing)
{
    walk_finding(walk, &((struct standing *)standing)->finding);
}

static void walk_slow_item(struct walk *walk, void *pointer)
{
    struct slow_item *item = pointer;
    WALK_ARRAY(item->indices, int64_t, NULL);
    WALK_ARRAY(item->files, const char *, walk_text);
}

static void walk_stretch(struct walk *walk, void *stretch)
{
    walk_where(walk, &((struct stretch *)stretch)->where);
}

static void walk_loader(struct walk *walk, void *pointer)
{
    struct loader_diagnosis *loader = pointer;
    const char **texts[MAX_EVENT_FIELDS];
    walk_text(walk, &loader->host);
    for (size_t count = loader_texts(&loader->options, texts); count-- > 0;)
        walk_text(walk, texts[count]);
    WALK_ARRAY(loader->queued_by_library, struct amount, walk_amount);
    WALK_ARRAY(loader->findings, struct finding, walk_finding);
    WALK_ARRAY(loader->workers, struct worker_row, NULL);
    WALK_ARRAY(loader->limits, struct limit, NULL);
    WALK_ARRAY(loader->steps, struct step_cost, walk_step_cost);
    WALK_ARRAY(loader->slowest, struct slow_item, walk_slow_item);
    WALK_ARRAY(loader->prediction.loops, struct predicted_loop, NULL);
    WALK_ARRAY(loader->prediction.fixes, struct fix, NULL);
    WALK_ARRAY(loader->history, struct slice, NULL);
    WALK_ARRAY(loader->stretches, struct stretch, walk_stretch);
}

static void walk_trainer(struct walk *walk, void *pointer)
{
    struct trainer *trainer = pointer;
    walk_text(walk, &trainer->host);
    walk_where(walk, &trainer->where);
    WALK_ARRAY(trainer->loaders, int, NULL);
    WALK_ARRAY(trainer->pace.steps, struct rank_step, NULL);
    WALK_ARRAY(trainer->sections, struct amount, walk_amount);
}

static void walk_pool(struct walk *walk, void *pointer)
{
    struct pool *pool = pointer;
    walk_where(walk, &pool->where);
    WALK_ARRAY(pool->workers, struct worker_row, NULL);
}

static void walk_thread_row(struct walk *walk, void *pointer)
{
    struct thread_row *row = pointer;
    walk_text(walk, &row->name);
    walk_text(walk, &row->library);
    walk_where(walk, &row->where);
}

static void walk_gpu_row(struct walk *walk, void *pointer)
{
    struct gpu_row *row = pointer;
    walk_text(walk, &row->host);
    walk_text(walk, &row->uuid);
    walk_text(walk, &row->name);
}

static void walk_startup_part(struct walk *walk, void *pointer)
{
    struct startup_part *part = pointer;
    walk_text(walk, &part->subject);
    walk_where(walk, &part->where);
}

static void walk_diagnosis(struct walk *walk, struct diagnosis *diagnosis)
{
    pass_bytes(walk, diagnosis, sizeof *diagnosis);
    walk_finding(walk, &diagnosis->verdict);
    walk_where(walk, &diagnosis->plain_loop.where);
    walk_text(walk, &diagnosis->plain_loop.likely_loader);
    WALK_ARRAY(diagnosis->startup.parts, struct startup_part, walk_startup_part);
    WALK_ARRAY(diagnosis->notes, struct note, walk_note);
    WALK_ARRAY(diagnosis->trainers, struct trainer, walk_trainer);
    WALK_ARRAY(diagnosis->loaders, struct loader_diagnosis, walk_loader);
    WALK_ARRAY(diagnosis->pools, struct pool, walk_pool);
    WALK_ARRAY(diagnosis->threads, struct thread_row, walk_thread_row);
    WALK_ARRAY(diagnosis->standings, struct standing, walk_standing);
    WALK_ARRAY(diagnosis->gpus, struct gpu_row, walk_gpu_row);
    WALK_ARRAY(diagnosis->traps, struct trap_finding, walk_trap);
    WALK_ARRAY(diagnosis->findings, struct finding, walk_finding);
}

struct diagnosis *diagnosis_new(void)
{
    struct diagnosis empty = {
        .startup.parts = ARRAY_OF(struct startup_part),
        .notes = ARRAY_OF(struct note),
        .trainers = ARRAY_OF(struct trainer),
        .loaders = ARRAY_OF(struct loader_diagnosis),
        .pools = ARRAY_OF(struct pool),
        .threads = ARRAY_OF(struct thread_row),
        .standings = ARRAY_OF(struct standing),
        .gpus = ARRAY_OF(struct gpu_row),
        .traps = ARRAY_OF(struct trap_finding),
        .findings = ARRAY_OF(struct finding),
    };
    return g_memdup2(&empty, sizeof empty);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    walk_diagnosis(&(struct walk){.purpose = FREEING}, diagnosis);
    g_free(diagnosis);
}

void loader_diagnosis_clear(struct loader_diagnosis *loader)
{
    walk_loader(&(struct walk){.purpose = FREEING}, loader);
}

bool diagnosis_write(struct diagnosis *diagnosis, FILE *out)
{
    struct walk walk = {.purpose = WRITING, .file = out};
    walk_diagnosis(&walk, diagnosis);
    return !walk.failed;
}

struct diagnosis *diagnosis_read(FILE *in)
{
    struct walk walk = {.purpose = READING, .file = in};
    struct diagnosis *diagnosis = g_new(struct diagnosis, 1);
    walk_diagnosis(&walk, diagnosis);
    if (walk.failed)
        g_clear_pointer(&diagnosis, diagnosis_free);
    return diagnosis;
}
