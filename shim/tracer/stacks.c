/* A stack's id is a hash of its frames, so it is the same in every process and chunk, and no table needs to grow. */
#include "tracer/sample.h"

#include <string.h>

#define DEFINED 16384
#define LINES 4096
#define MOST_TRIES 8 /* among busy generators, half of the walks fail */
#define SEARCH_INTERVAL (200 * ST_MS)

/* Both are caches: a collision only costs a definition that is written again. */
static uint64_t defined[DEFINED];
static struct line {
    uint64_t key, code;
    uint32_t line;
    uint8_t origin;
    bool courier, ours, iterates;
    struct st_python_action action;
} lines[LINES];

void st_stacks_forget(void)
{
    memset(defined, 0, sizeof defined);
    memset(lines, 0, sizeof lines);
}

static bool is_new(uint64_t id)
{
    uint64_t *place = &defined[(id >> 20) % DEFINED];
    bool fresh = *place != id;
    *place = id;
    return fresh;
}

uint64_t st_code_id(const char *function, const char *file, const char *build_id)
{
    return st_mix_text(st_mix_text(st_mix_text(1, function), file), build_id);
}

uint64_t st_intern_code(const char *function, const char *file, const char *build_id, enum st_code_kind kind)
{
    struct st_code code = {.function = function,
                           .file = file,
                           .build_id = build_id,
                           .native = kind == ST_CODE_NATIVE,
                           .generator = kind == ST_CODE_GENERATOR};
    code.id = st_code_id(function, file, build_id);
    if (is_new(code.id))
        st_fire(ST_EVENT_code, &code);
    return code.id;
}

uint64_t st_intern_frame(uint64_t parent, uint64_t code, uint32_t line, const struct st_python_action *action)
{
    struct st_stack node = {.parent = parent,
                            .code = code,
                            .line = line,
                            .asks = action && action->asks,
                            .calls = action ? action->calls : "",
                            .invariant = action && action->invariant};
    node.id = st_mix_text(st_mix(st_mix(st_mix(2 + node.asks + 2 * node.invariant, parent), code), line), node.calls);
    if (is_new(node.id))
        st_fire(ST_EVENT_stack, &node);
    return node.id;
}

/* A pool's thread that watches its workers waits on pipes for ever, also in a pool of threads. */
static bool is_courier(const struct st_python_line *line)
{
    return (strstr(line->function, "_handle_workers") && strstr(line->file, "/pool.py")) ||
           (strstr(line->function, "_feed") && strstr(line->file, "multiprocessing/queues.py")) ||
           (strstr(line->function, "_serve") && strstr(line->file, "multiprocessing/resource_sharer.py"));
}

static const struct line *find_line(const struct st_python_reader *reader, const struct st_python_frame *frame,
                                    uint64_t key)
{
    struct line *line = &lines[(key >> 20) % LINES];
    struct st_python_line read;
    if (line->key == key)
        return line;
    if (!reader->describe(frame, &read))
        return NULL;
    bool ours = strcmp(read.file, "<stalltrace>") == 0;
    struct st_python_action action;
    reader->action(frame, &action);
    enum st_code_kind kind = read.generator ? ST_CODE_GENERATOR : ST_CODE_FUNCTION;
    *line = (struct line){.key = key,
                          .code = ours ? 0 : st_intern_code(read.function, read.file, "", kind),
                          .line = read.line,
                          .origin = st_origin_of(&read),
                          .courier = is_courier(&read),
                          .ours = ours,
                          .action = action,
                          .iterates = action.asks || read.generator};
    return line;
}

/* A frame that cannot be read had just returned, and so had those that it called: the rest is still true. */
uint64_t st_intern_python(uint64_t parent, const struct st_python_stack *stack, struct st_watch *whose)
{
    const struct st_python_reader *reader = shim->python;
    uint64_t keys[ST_MAX_DEPTH];
    if (!reader || !stack->depth)
        return parent;
    reader->identify(stack, keys);
    if (stack->depth == ST_MAX_DEPTH)
        parent = st_intern_frame(parent, st_intern_code("(more than 128 frames)", "", "", ST_CODE_FUNCTION), 0, NULL);
    const struct st_python_frame *named = NULL;
    for (int i = stack->depth - 1; i >= 0; i--) {
        const struct line *line = keys[i] ? find_line(reader, &stack->frames[i], keys[i]) : NULL;
        if (!line || line->ours)
            break;
        whose->courier |= line->courier;
        whose->asks |= line->iterates;
        parent = st_intern_frame(parent, line->code, line->line, &line->action);
        if (!named || line->origin >= whose->place.origin) {
            named = &stack->frames[i];
            whose->place = (struct st_place){line->code, line->line, line->origin};
        }
    }
    if (named)
        st_places_learn(whose->place.code, reader, named);
    return parent;
}

uint64_t st_python_stack_of(const struct st_thread *thread, struct st_watch *watch, uint64_t parent)
{
    const struct st_python_reader *reader = shim->python;
    struct st_python_stack stack;
    watch->step = -1;
    watch->asks = false;
    watch->place = (struct st_place){0};
    if (!reader)
        return parent;
    bool read = false;
    for (int tries = 0; watch->python_state && !read && tries < MOST_TRIES; tries++)
        read = reader->walk(watch->python_state, thread->handle, thread->python_base, &stack);
    if (!read ||
        (watch->is_producer && !stack.depth)) { /* a native thread gets a new state for each call into Python */
        uint64_t now = st_now();
        if (thread != shim->threads && !watch->is_producer && now - watch->searched_at < SEARCH_INTERVAL)
            return parent;
        watch->searched_at = now;
        watch->python_state = reader->find_thread(thread->handle);
        if (!watch->python_state || !reader->walk(watch->python_state, thread->handle, thread->python_base, &stack))
            return parent;
    }
    if (thread->counted_fetch.running)
        watch->step = st_step_in(&stack, thread->counted_fetch.loader);
    return st_intern_python(parent, &stack, watch);
}
