/* A row a batch, in the order of delivery. */
#include "report/format.h"

struct cursor {
    const struct loader *loader;
    int number;
    guint next;
    double carried_s; /* iter(loader), for the epoch's first batch */
};

/* Moves to the loader's next batch, and returns it. */
static const struct wait *peek(struct cursor *cursor)
{
    for (; cursor->next < cursor->loader->waits->len; cursor->next++) {
        const struct wait *wait = &g_array_index(cursor->loader->waits, struct wait, cursor->next);
        if (wait->outcome == ST_BATCH)
            return wait;
        if (wait->phase == ST_PHASE_ITER && wait->outcome != ST_REPLAY)
            cursor->carried_s += loader_exposure(cursor->loader, wait->begin, wait->end);
    }
    return NULL;
}

static void print_row(FILE *out, const struct model *model, const struct cursor *cursor, const struct wait *wait)
{
    struct thread *life = NULL;
    const struct work *fetch = wait_fetch(model, wait, &life);
    fprintf(out, "%d,%u,%d,%d,%.7f,", cursor->number, wait->epoch, wait->index, loader_worker_id(cursor->loader, life),
            cursor->carried_s + loader_exposure(cursor->loader, wait->begin, wait->end));
    if (fetch)
        fprintf(out, "%.7f", seconds_between(fetch->begin, fetch->end));
    else if (!cursor->loader->workers->len)
        fprintf(out, "%.7f", MAX(seconds_between(wait->begin, wait->end) - wait->sampler_s, 0));
    fputc('\n', out); /* a fetch that the trace lacks is left empty */
}

static void add_recording(struct writer *writer, const struct examined *examined)
{
    static const char header[] = "loader,epoch,index,worker,wait_s,fetch_s\n";
    const struct model *model = examined->model;
    if (!writer->state) /* not in `begin`, so that a trace which cannot be read gives no output */
        fputs(writer->state = (void *)header, writer->out);
    g_autoptr(GArray) cursors = g_array_new(FALSE, FALSE, sizeof(struct cursor));
    for (int i = 0; i < (int)model->loaders->len; i++)
        if (writer_wants(writer, examined->first_loader + i))
            g_array_append_val(
                cursors, ((struct cursor){.loader = model->loaders->pdata[i], .number = examined->first_loader + i}));
    for (;;) {
        struct cursor *earliest = NULL;
        EACH(struct cursor, cursor, cursors)
            if (peek(cursor) && (!earliest || peek(cursor)->end < peek(earliest)->end))
                earliest = cursor;
        if (!earliest)
            return;
        print_row(writer->out, model, earliest, peek(earliest));
        earliest->next++;
        earliest->carried_s = 0;
    }
}

const struct format format_csv = {.add_recording = add_recording};
