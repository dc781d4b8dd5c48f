#include "history/retained_events.h"

#include <string.h>

#define KEPT_COUNTERS 16 /* of a process's life, for the growth of its memory */
#define EXPIRY_NS (2 * DEFINITIONS_NS)
#define LAST_WORDS_NS (10 * SECOND_NS) /* after its exit, in which a process may still write */

/* What an event is about. A later event on the same subject replaces it. */
struct subject {
    uint64_t type, id;
};

struct kept {
    struct subject subject;
    uint64_t kept_at;
    int depth; /* of a section */
    union st_event event;
};

struct kept_process {
    GHashTable *events;
    GArray *counters;
    uint64_t started, exited_at;
};

struct retained_events {
    GHashTable *frames, *processes;
    uint64_t latest;
};

static guint hash_subject(const void *pointer)
{
    const struct subject *subject = pointer;
    return g_int64_hash(&subject->id) + (guint)subject->type;
}

static gboolean is_same_subject(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(struct subject)) == 0;
}

static void free_kept(void *pointer)
{
    struct kept *kept = pointer;
    for (uint64_t texts = event_layout_of(kept->subject.type).texts; texts; texts &= texts - 1)
        g_free(((char **)&kept->event)[__builtin_ctzll(texts)]);
    g_free(kept);
}

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(hash_subject, is_same_subject, free_kept, NULL);
}

static struct kept *find(GHashTable *table, enum st_event_type type, uint64_t id)
{
    return g_hash_table_lookup(table, &(struct subject){type, id});
}

static void free_process(void *pointer)
{
    struct kept_process *process = pointer;
    g_hash_table_unref(process->events);
    g_array_unref(process->counters);
    g_free(process);
}

struct retained_events *retained_new(void)
{
    struct retained_events retained = {table_new(), g_hash_table_new_full(NULL, NULL, NULL, free_process), 0};
    return g_memdup2(&retained, sizeof retained);
}

void retained_free(struct retained_events *retained)
{
    g_hash_table_unref(retained->frames);
    g_hash_table_unref(retained->processes);
    g_free(retained);
}

static struct kept *keep(const struct retained_events *retained, GHashTable *table, struct subject subject,
                         const union st_event *event)
{
    struct event_layout layout = event_layout_of(subject.type);
    struct kept *kept = layout.texts ? NULL : g_hash_table_lookup(table, &subject);
    if (!kept) {
        kept = g_new0(struct kept, 1);
        kept->subject = subject;
        g_hash_table_add(table, kept);
    }
    kept->kept_at = retained->latest;
    char **copy = memcpy(&kept->event, event, layout.size);
    for (uint64_t texts = layout.texts; texts; texts &= texts - 1)
        copy[__builtin_ctzll(texts)] = g_strdup(copy[__builtin_ctzll(texts)]);
    return kept;
}

static struct kept_process *process_of(struct retained_events *retained, int32_t pid)
{
    struct kept_process *process = g_hash_table_lookup(retained->processes, GINT_TO_POINTER(pid));
    if (!process) {
        process = g_memdup2(&(struct kept_process){table_new(), ARRAY_OF(struct st_counters), 0, 0}, sizeof *process);
        g_hash_table_insert(retained->processes, GINT_TO_POINTER(pid), process);
    }
    return process;
}

/* The first and the latest stay, and the rest stay evenly spread. */
static void keep_counters(GArray *counters, const struct st_counters *event)
{
    g_array_append_val(counters, *event);
    if (counters->len <= KEPT_COUNTERS)
        return;
    const struct st_counters *all = (const void *)counters->data;
    guint closest = 1;
    for (guint i = 2; i + 1 < counters->len; i++)
        if (all[i + 1].time - all[i - 1].time < all[closest + 1].time - all[closest - 1].time)
            closest = i;
    g_array_remove_index(counters, closest);
}

static void keep_section(const struct retained_events *retained, GHashTable *events, const union st_event *event)
{
    struct subject subject = {ST_EVENT_section, (uint64_t)event->common.tid};
    struct kept *open = g_hash_table_lookup(events, &subject);
    if (event->section.begins)
        (open ? open : keep(retained, events, subject, event))->depth++;
    else if (open && !--open->depth)
        g_hash_table_remove(events, &subject);
}

/* A pid may be used again, and an exec begins a new process under the same one. */
static void keep_process(struct retained_events *retained, const union st_event *event)
{
    struct kept_process *process = process_of(retained, event->common.pid);
    if (process->exited_at || (process->started && process->started != event->process.started))
        g_hash_table_remove(retained->processes, GINT_TO_POINTER(event->common.pid));
    process = process_of(retained, event->common.pid);
    process->started = event->process.started;
    keep(retained, process->events, (struct subject){ST_EVENT_process, 0}, event);
}

/* False for an event that nothing later depends on. */
static bool find_id(enum st_event_type type, const union st_event *event, uint64_t *id)
{
    switch (type) {
    case ST_EVENT_note:
        *id = (uint64_t)g_str_hash(event->note.topic) << 32 | g_str_hash(event->note.text);
        return true;
    case ST_EVENT_worker:
        *id = (uint64_t)event->worker.loader << 32 | (uint32_t)event->worker.worker;
        return true;
    case ST_EVENT_loader:
    case ST_EVENT_batch:
    case ST_EVENT_decoded:
    case ST_EVENT_randomness:
        *id = event->loader.loader; /* the first field of each */
        return true;
    case ST_EVENT_pthread_create:
        *id = (uint64_t)event->pthread_create.thread;
        return true;
    case ST_EVENT_wait:
        *id = (uint64_t)event->common.tid;
        return event->wait.outcome != ST_OPEN && event->wait.phase != ST_PHASE_BLOCKED;
    case ST_EVENT_thread:
        *id = (uint64_t)event->common.tid;
        return true;
    default:
        *id = 0;
        return type == ST_EVENT_reopened || type == ST_EVENT_exit;
    }
}

void retained_add(struct retained_events *retained, enum st_event_type type, const union st_event *event)
{
    uint64_t id = 0;
    retained->latest = MAX(retained->latest, event->common.time);
    if (type == ST_EVENT_code || type == ST_EVENT_stack) {
        keep(retained, retained->frames,
             (struct subject){type, type == ST_EVENT_code ? event->code.id : event->stack.id}, event);
    } else if (type == ST_EVENT_process) {
        keep_process(retained, event);
    } else if (type == ST_EVENT_child_exit) {
        g_hash_table_remove(retained->processes, GINT_TO_POINTER(event->child_exit.child));
    } else if (type == ST_EVENT_counters) {
        keep_counters(process_of(retained, event->common.pid)->counters, &event->counters);
    } else if (type == ST_EVENT_section) {
        keep_section(retained, process_of(retained, event->common.pid)->events, event);
    } else if (find_id(type, event, &id)) {
        struct kept_process *process = process_of(retained, event->common.pid);
        struct kept *birth = type == ST_EVENT_thread ? find(process->events, ST_EVENT_pthread_create, id) : NULL;
        keep(retained, process->events, (struct subject){type, id}, event);
        process->exited_at = type == ST_EVENT_exit ? event->common.time : process->exited_at;
        if (birth)
            birth->kept_at = retained->latest;
    }
}

/* What is still in use has been repeated. */
static gboolean has_expired(void *pointer, void *unused, void *retained)
{
    const struct kept *kept = pointer;
    enum st_event_type type = kept->subject.type;
    (void)unused;
    return kept->kept_at + EXPIRY_NS < ((const struct retained_events *)retained)->latest &&
           (type == ST_EVENT_code || type == ST_EVENT_stack || type == ST_EVENT_thread ||
            type == ST_EVENT_pthread_create ||
            (type == ST_EVENT_wait && kept->event.common.tid != kept->event.common.pid));
}

static gboolean purge_process(void *unused, void *pointer, void *retained)
{
    struct kept_process *process = pointer;
    (void)unused;
    g_hash_table_foreach_remove(process->events, has_expired, retained);
    return process->exited_at &&
           process->exited_at + LAST_WORDS_NS < ((const struct retained_events *)retained)->latest;
}

void retained_purge(struct retained_events *retained)
{
    g_hash_table_foreach_remove(retained->frames, has_expired, retained);
    g_hash_table_foreach_remove(retained->processes, purge_process, retained);
}

static int by_type_and_id(const void *one, const void *other)
{
    const struct subject *first = one;
    const struct subject *second = other;
    return first->type != second->type ? ORDER(first->type, second->type) : ORDER(first->id, second->id);
}

static void play_list(GList *list, trace_handler *handler, void *user)
{
    for (const GList *link = list; link; link = link->next) {
        const struct kept *kept = link->data;
        for (int i = 0; i < MAX(kept->depth, 1); i++)
            handler(user, kept->subject.type, &kept->event);
    }
    g_list_free(list);
}

static int by_start(const void *one, const void *other)
{
    return ORDER(((const struct kept_process *)one)->started, ((const struct kept_process *)other)->started);
}

void retained_play(const struct retained_events *retained, trace_handler *handler, void *user)
{
    g_autoptr(GList) processes = g_list_sort(g_hash_table_get_values(retained->processes), by_start);
    for (const GList *link = processes; link; link = link->next) {
        const struct kept_process *process = link->data;
        play_list(g_list_sort(g_hash_table_get_keys(process->events), by_type_and_id), handler, user);
        EACH(struct st_counters, counters, process->counters)
            handler(user, ST_EVENT_counters, &(union st_event){.counters = *counters});
    }
    play_list(g_hash_table_get_keys(retained->frames), handler, user);
}
