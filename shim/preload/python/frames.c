/* Reads CPython's frames without the GIL. Every read may race, so each is a copy that cannot fault and is checked. */
#include "cpython/bytecode.h"
#include "cpython/lines.h"
#include "preload/python/api.h"

#include <stalltrace/redact.h>
#include <stdio.h>
#include <string.h>

#define PAGE 4096
#define MAX_PYTHON_THREADS 4096
#define MAX_STEPS (3 * ST_MAX_DEPTH) /* of a walk, which also passes entry frames */
#define MAX_LINE_TABLE 65536
#define MAX_BYTECODE 65536
#define KNOWN_CODES 1024
#define LONGEST_TRUST (5 * ST_SECOND)

static const struct py_layout *layout;

static bool copy(void *to, uintptr_t from, size_t size)
{
    return from && st_peek(st_shim.pid, to, from, size) == size;
}

static uintptr_t word(const unsigned char *bytes, int offset)
{
    uintptr_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

static int32_t integer(const unsigned char *bytes, int offset)
{
    int32_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

static int in_object(int offset)
{
    return layout->object_head + offset;
}

static bool has_type(const unsigned char *object, const PyObject *type)
{
    return word(object, in_object(PY_OBJECT_TYPE)) == (uintptr_t)type;
}

static uintptr_t find_thread(pthread_t thread)
{
    unsigned char bytes[PY_THREAD_BYTES];
    void *interpreter = py.Py_IsInitialized() ? py.PyInterpreterState_Main() : NULL;
    uintptr_t state = interpreter ? (uintptr_t)py.PyInterpreterState_ThreadHead(interpreter) : 0;
    uintptr_t found = 0;
    /* A thread that is starting briefly has its creator's id, and is newer: the last match is the true one. */
    for (int i = 0; i < MAX_PYTHON_THREADS && copy(bytes, state, sizeof bytes); i++) {
        if (word(bytes, layout->thread_id) == (uintptr_t)thread)
            found = state;
        state = word(bytes, PY_THREAD_NEXT);
    }
    return found;
}

static bool top_frame(uintptr_t state, pthread_t thread, uintptr_t *frame)
{
    unsigned char bytes[PY_THREAD_BYTES];
    if (!copy(bytes, state, sizeof bytes) || word(bytes, layout->thread_id) != (uintptr_t)thread)
        return false;
    *frame = word(bytes, layout->thread_frame);
    return layout->cframe_frame == PY_ABSENT || copy(frame, *frame + (uintptr_t)layout->cframe_frame, sizeof *frame);
}

/* From 3.11 on, callers lie just below their callees, so one copy serves many frames. */
struct window {
    uintptr_t from, last; /* every frame that starts between them is whole */
    unsigned char bytes[PAGE + PY_FRAME_BYTES];
};

static const unsigned char *look(struct window *window, uintptr_t frame)
{
    size_t needed = layout->minor >= 11 ? (size_t)layout->frame_owner + 1 : PY_FRAME_BYTES;
    if (frame % sizeof(uintptr_t))
        return NULL;
    if (frame < window->from || frame > window->last) {
        uintptr_t from = layout->minor >= 11 ? frame & ~(uintptr_t)(PAGE - 1) : frame;
        if (!copy(window->bytes, from, frame - from + needed))
            return NULL;
        window->from = from;
        window->last = frame;
    }
    return window->bytes + (frame - window->from);
}

/* From 3.12 on, a whole chain ends in the interpreter's own entry frame. A generator has no caller once it yields. */
static bool can_be_outermost(int owner)
{
    return layout->minor >= 12 ? owner >= PY_FIRST_ENTRY_OWNER : owner != PY_GENERATOR_OWNER;
}

/* Fails where frames that came and went meanwhile have left a chain that is broken, cut short or circular. */
static bool walk(uintptr_t state, pthread_t thread, uintptr_t base, struct st_python_stack *stack)
{
    struct window window;
    uintptr_t frame = 0;
    uintptr_t landmark = 0;
    window.from = window.last = 0;
    stack->depth = 0;
    if (!top_frame(state, thread, &frame))
        return false;
    for (int steps = 0; frame && frame != base && stack->depth < ST_MAX_DEPTH && steps < MAX_STEPS; steps++) {
        const unsigned char *bytes = look(&window, frame);
        if (!bytes || frame == landmark)
            return false;
        bool at_power_of_two = (steps & (steps - 1)) == 0;
        if (at_power_of_two) /* Brent's search for a cycle */
            landmark = frame;
        int owner = layout->minor >= 11 ? bytes[layout->frame_owner] : PY_THREAD_OWNER;
        if (layout->minor < 12 || owner < PY_FIRST_ENTRY_OWNER)
            stack->frames[stack->depth++] = (struct st_python_frame){
                word(bytes, layout->frame_code) & ~(uintptr_t)PY_REFERENCE_TAGS,
                layout->minor >= 11 ? (intptr_t)word(bytes, layout->frame_position)
                                    : integer(bytes, layout->frame_position),
                frame,
                layout->frame_copy == PY_ABSENT ? 0 : (uint32_t)integer(bytes, layout->frame_copy),
            };
        frame = word(bytes, layout->frame_back);
        if (!frame && !can_be_outermost(owner))
            return false;
    }
    return true;
}

/* What lives at the address of a code object. Reading that is the most expensive part of a sample, so an identity is
 * trusted for as long again as it has held. */
static struct known_code {
    uintptr_t address;
    uint64_t identity, since, trusted_until;
} known_codes[KNOWN_CODES];

static struct known_code *known_code_at(uintptr_t address)
{
    return &known_codes[(st_mix(0, address) >> 32) % KNOWN_CODES];
}

static uint64_t learn_code(uintptr_t address, const unsigned char *code, uint64_t now)
{
    if (!has_type(code, py.code_type))
        return 0;
    uint64_t identity = st_mix(st_mix(address, word(code, layout->code_name)), word(code, layout->code_file));
    identity = st_mix(st_mix(identity, word(code, layout->code_lines)), word(code, layout->code_first_line));
    struct known_code *known = known_code_at(address);
    if (known->identity != identity)
        *known = (struct known_code){address, identity, now, 0};
    known->trusted_until = now + (now - known->since < LONGEST_TRUST ? now - known->since : LONGEST_TRUST);
    return identity;
}

/* Only the tracer calls this. */
static void identify(const struct st_python_stack *stack, uint64_t *keys)
{
    static unsigned char codes[ST_MAX_DEPTH][PY_CODE_BYTES];
    struct iovec remote[ST_MAX_DEPTH];
    size_t count = 0;
    uint64_t now = st_now();
    for (int i = 0; i < stack->depth; i++) {
        const struct known_code *known = known_code_at(stack->frames[i].code);
        keys[i] = known->address == stack->frames[i].code && now < known->trusted_until ? known->identity : 0;
    }
    /* Outermost first: the copy stops at the first bad address, and inner frames are the ones that race. */
    for (int i = stack->depth; i-- > 0;)
        if (!keys[i])
            remote[count++] = (struct iovec){(void *)stack->frames[i].code, PY_CODE_BYTES};
    struct iovec local = {codes, count * PY_CODE_BYTES};
    ssize_t copied = count ? process_vm_readv(st_shim.pid, &local, 1, remote, count, 0) : 0;
    for (int i = stack->depth, next = 0; i-- > 0;) {
        next += !keys[i];
        if (!keys[i] && copied >= (ssize_t)next * PY_CODE_BYTES)
            keys[i] = learn_code(stack->frames[i].code, codes[next - 1], now);
        keys[i] = keys[i] ? st_mix(keys[i], (uint64_t)stack->frames[i].position) : 0;
    }
}

static size_t encode_utf8(uint32_t point, char *to)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (point >= 0xdc80 && point <= 0xdcff) /* an undecodable byte of a file name */
        point = '?';
    size_t size = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        to[i] = (char)(0x80 | (point & 0x3f));
    to[0] = (char)(leads[size] | point);
    return size;
}

/* A string that is too long keeps its end, which says more of a path. */
static bool read_text(uintptr_t object, char *to, size_t room)
{
    unsigned char head[PY_HEAD_BYTES + PY_TEXT_STATE + sizeof(int32_t)];
    unsigned char units[ST_MAX_TEXT * 4];
    if (!copy(head, object, (size_t)in_object(PY_TEXT_STATE) + sizeof(int32_t)) || !has_type(head, py.text_type))
        return false;
    uint32_t state = (uint32_t)integer(head, in_object(PY_TEXT_STATE)) >> layout->text_width_bit;
    size_t width = state & PY_TEXT_WIDTH_MASK;
    bool compact = state & PY_TEXT_COMPACT;
    bool ascii = state & PY_TEXT_ASCII;
    size_t length = word(head, in_object(PY_OBJECT_SIZE));
    size_t kept = length < room ? length : room - 1;
    uintptr_t data = object + (uintptr_t)(ascii ? layout->ascii_data : layout->compact_data);
    if (!compact || width < 1 || width > 4 || (kept && !copy(units, data + (length - kept) * width, kept * width)))
        return false;
    size_t used = 0;
    for (size_t i = 0; i < kept; i++) {
        uint32_t point = 0;
        char encoded[4];
        memcpy(&point, units + i * width, width);
        size_t size = encode_utf8(point, encoded);
        if (used + size >= room)
            break;
        memcpy(to + used, encoded, size);
        used += size;
    }
    to[used] = '\0';
    return true;
}

/* Where the instructions that a frame runs begin, or 0 if that cannot be read. */
static uintptr_t first_instruction(const unsigned char *code, const struct st_python_frame *frame)
{
    if (layout->code_bytecode != PY_ABSENT)
        return word(code, layout->code_bytecode) + (uintptr_t)in_object(PY_BYTES_DATA);
    if (!frame->copy)
        return frame->code + (uintptr_t)layout->code_instructions;
    uintptr_t copies = 0;
    uintptr_t first = 0;
    bool read = copy(&copies, frame->code + (uintptr_t)layout->code_copies, sizeof copies) &&
                copy(&first, copies + PY_COPIES_ENTRIES + frame->copy * sizeof first, sizeof first);
    return read ? first : 0;
}

static long instruction_offset(uintptr_t first, const struct st_python_frame *frame)
{
    if (layout->minor >= 11)
        return (long)((uintptr_t)frame->position - first);
    return layout->minor == 10 ? frame->position * PY_INSTRUCTION_BYTES : frame->position;
}

static bool read_name(const unsigned char *code, long index, char *to, size_t room)
{
    uintptr_t name = 0;
    uintptr_t items = word(code, layout->code_names) + (uintptr_t)layout->tuple_items;
    return index != PY_NO_NAME && copy(&name, items + (uintptr_t)index * sizeof name, sizeof name) &&
           read_text(name, to, room);
}

static bool read_code(unsigned char code[PY_CODE_BYTES], const struct st_python_frame *frame)
{
    return copy(code, frame->code, PY_CODE_BYTES) && has_type(code, py.code_type);
}

/* Finds a code object's table of lines, and returns its size. */
static size_t find_lines(const unsigned char *code, uintptr_t *table)
{
    unsigned char head[PY_HEAD_BYTES + PY_BYTES_DATA];
    size_t data = (size_t)in_object(PY_BYTES_DATA);
    uintptr_t object = word(code, layout->code_lines);
    if (!copy(head, object, data) || !has_type(head, py.bytes_type))
        return 0;
    size_t whole = word(head, in_object(PY_OBJECT_SIZE));
    *table = object + data;
    return whole < MAX_LINE_TABLE ? whole : MAX_LINE_TABLE;
}

static uint32_t read_line(const unsigned char *code, long offset)
{
    uintptr_t address = 0;
    size_t size = find_lines(code, &address);
    unsigned char table[size + 1];
    if (!address || (size && !copy(table, address, size)))
        return 0;
    return st_line_at(layout->minor, table, size, integer(code, layout->code_first_line), offset);
}

static bool is_method(const unsigned char *code)
{
    char name[sizeof(struct st_python_line){0}.function];
    const char *dot = read_text(word(code, layout->code_name), name, sizeof name) ? strrchr(name, '.') : NULL;
    return dot && dot > name && dot[-1] != '>' && dot[1] != '<';
}

static struct st_action action_of(const unsigned char *code, const unsigned char *units, size_t count)
{
    uintptr_t address = 0;
    size_t size = layout->minor >= 11 ? find_lines(code, &address) : 0;
    unsigned char table[size + 1];
    if (!size || !copy(table, address, size))
        return st_action_at(layout, units, count);
    struct st_locations locations = {.table = table, .size = size, .line = integer(code, layout->code_first_line)};
    return st_action_by_columns(layout, units, count, locations, is_method(code));
}

static void read_action(const struct st_python_frame *frame, struct st_python_action *into)
{
    unsigned char code[PY_CODE_BYTES];
    *into = (struct st_python_action){0};
    if (!read_code(code, frame))
        return;
    uintptr_t first = first_instruction(code, frame);
    long offset = instruction_offset(first, frame);
    if (offset < 0 || offset >= MAX_BYTECODE)
        return;
    size_t count = (size_t)offset / PY_INSTRUCTION_BYTES + 1;
    size_t size = count * PY_INSTRUCTION_BYTES;
    unsigned char units[size + PY_INSTRUCTION_BYTES];
    if (!copy(units, first, size))
        return;
    /* Before 3.11, a frame stays at the prefix of the instruction that it runs: that of a `for` with a long body. */
    if (layout->roles[units[size - PY_INSTRUCTION_BYTES]] == PY_PREFIX)
        count += copy(units + size, first + size, PY_INSTRUCTION_BYTES);
    struct st_action action = action_of(code, units, count);
    if (!read_name(code, action.callee, into->calls, sizeof into->calls))
        snprintf(into->calls, sizeof into->calls, "%s", action.multiplies ? ST_MATRIX_PRODUCT : "");
    into->invariant = action.is_invariant;
    into->asks = action.iterates || (!action.is_attribute && strcmp(into->calls, "next") == 0);
}

static bool describe(const struct st_python_frame *frame, struct st_python_line *line)
{
    unsigned char code[PY_CODE_BYTES];
    if (!read_code(code, frame) || !read_text(word(code, layout->code_name), line->function, sizeof line->function) ||
        !read_text(word(code, layout->code_file), line->file, sizeof line->file))
        return false;
    st_redact_urls(line->file); /* code can be compiled from a download, and named after it */
    uintptr_t first = first_instruction(code, frame);
    line->line = first ? read_line(code, instruction_offset(first, frame)) : 0;
    line->generator = integer(code, layout->code_flags) & PY_GENERATOR_FLAG;
    return true;
}

static uintptr_t variable(const struct st_python_frame *frame, uint32_t slot, bool in_cell, uintptr_t *type)
{
    uintptr_t object = 0;
    bool read =
        copy(&object, frame->address + (uintptr_t)layout->frame_variables + slot * sizeof object, sizeof object);
    if (read && in_cell)
        read = copy(&object, object + (uintptr_t)in_object(PY_CELL_CONTENTS), sizeof object);
    return read && copy(type, object + (uintptr_t)in_object(PY_OBJECT_TYPE), sizeof *type) ? object : 0;
}

bool st_frames_init(int minor, bool free_threaded)
{
    static const struct st_python_reader reader = {find_thread, walk, identify, describe, read_action, variable};
    layout = py_layout_of(minor, free_threaded);
    if (layout)
        st_shim.python = &reader;
    return layout != NULL;
}

static uintptr_t own_state(void)
{
    return st_shim.python && py.Py_IsInitialized() ? (uintptr_t)py.PyGILState_GetThisThreadState() : 0;
}

uintptr_t st_frames_caller(int levels)
{
    struct st_python_stack stack;
    uintptr_t state = own_state();
    return state && walk(state, pthread_self(), 0, &stack) && levels < stack.depth ? stack.frames[levels].address : 0;
}

void st_python_own_stack(struct st_python_stack *stack)
{
    uintptr_t state = own_state();
    if (!state || !walk(state, pthread_self(), st_self ? st_self->python_base : 0, stack))
        stack->depth = 0;
}

bool st_python_forks_for_work(void)
{
    struct st_python_stack stack;
    struct st_python_line line;
    if (!st_shim.python_version[0])
        return false;
    st_python_own_stack(&stack);
    return !stack.depth || !describe(stack.frames, &line) || strstr(line.file, "/popen_fork.py") ||
           strstr(line.file, "/forkserver.py");
}
