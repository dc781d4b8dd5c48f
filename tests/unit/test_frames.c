/* The reader of CPython's frames, on memory that a running interpreter has torn. The sanitizers catch a stray access.
 */
#include "cpython/bytecode.c"      // NOLINT(bugprone-suspicious-include)
#include "cpython/layouts.c"       // NOLINT(bugprone-suspicious-include)
#include "cpython/lines.c"         // NOLINT(bugprone-suspicious-include)
#include "preload/python/frames.c" // NOLINT(bugprone-suspicious-include): the unit tests link only the analyzer

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define THREAD ((pthread_t)77)
#define FRAMES 8

struct st_shim st_shim;
struct py_api py;
ST_TLS struct st_thread *st_self;

/* A thread with a whole chain of frames, the outermost first, as CPython lays them out. */
static struct {
    unsigned char state[PY_THREAD_BYTES], cframe[16], frames[FRAMES][PY_FRAME_BYTES];
} __attribute__((aligned(PAGE))) interpreter;

static void put(unsigned char *bytes, int offset, uintptr_t value)
{
    memcpy(bytes + offset, &value, sizeof value);
}

static void lay_out(const struct py_layout *version)
{
    uintptr_t top = (uintptr_t)interpreter.frames[FRAMES - 1];
    st_shim.pid = getpid();
    assert_true(st_frames_init(version->minor, version->free_threaded));
    memset(&interpreter, 0, sizeof interpreter);
    put(interpreter.state, layout->thread_id, THREAD);
    put(interpreter.state, layout->thread_frame,
        layout->cframe_frame == PY_ABSENT ? top : (uintptr_t)interpreter.cframe);
    if (layout->cframe_frame != PY_ABSENT)
        put(interpreter.cframe, layout->cframe_frame, top);
    for (int i = 0; i < FRAMES; i++) {
        put(interpreter.frames[i], layout->frame_back, i ? (uintptr_t)interpreter.frames[i - 1] : 0);
        put(interpreter.frames[i], layout->frame_code, 64UL * (i + 1));
    }
    if (version->minor >= 12)
        interpreter.frames[0][layout->frame_owner] = PY_FIRST_ENTRY_OWNER;
}

static bool walked(struct st_python_stack *stack)
{
    return walk((uintptr_t)interpreter.state, THREAD, 0, stack);
}

static void copies_enough_of_each_structure(void **state)
{
    (void)state;
    for (const struct py_layout *each = py_layouts; each < py_layouts + py_layout_count; each++) {
        const int in_thread[] = {each->thread_id, each->thread_frame};
        const int in_frame[] = {each->frame_back, each->frame_code, each->frame_position};
        const int in_code[] = {each->code_first_line, each->code_file, each->code_name, each->code_lines,
                               each->code_names};
        int frame_bytes = each->frame_owner == PY_ABSENT ? PY_FRAME_BYTES : each->frame_owner + 1;
        assert_in_range(frame_bytes, 1, PY_FRAME_BYTES);
        assert_in_range(each->object_head, 1, PY_HEAD_BYTES);
        assert_true(each->frame_copy + (int)sizeof(int32_t) <= frame_bytes);
        for (size_t i = 0; i < ST_COUNT(in_thread); i++)
            assert_in_range(in_thread[i], 0, PY_THREAD_BYTES - sizeof(uintptr_t));
        for (size_t i = 0; i < ST_COUNT(in_frame); i++)
            assert_in_range(in_frame[i], 0, frame_bytes - sizeof(uintptr_t));
        for (size_t i = 0; i < ST_COUNT(in_code); i++)
            assert_in_range(in_code[i], 0, PY_CODE_BYTES - sizeof(uintptr_t));
    }
}

static void reads_a_whole_chain(void **state)
{
    (void)state;
    struct st_python_stack stack = {0};
    for (size_t i = 0; i < py_layout_count; i++) {
        lay_out(&py_layouts[i]);
        assert_true(walked(&stack));
        assert_int_equal(stack.depth, FRAMES - (layout->minor >= 12));
        assert_int_equal(stack.frames[0].code, 64 * FRAMES);
    }
}

/* An entry frame lives on the C stack, where the next call leaves small numbers of either sign in its place. */
static void refuses_a_caller_that_is_no_address(void **state)
{
    (void)state;
    struct st_python_stack stack = {0};
    for (size_t i = 0; i < py_layout_count; i++)
        for (intptr_t caller = -200; caller <= 200; caller++) {
            lay_out(&py_layouts[i]);
            put(interpreter.frames[FRAMES / 2], layout->frame_back, (uintptr_t)caller);
            assert_true(!caller || !walked(&stack));
        }
}

static uintptr_t any_word(unsigned *seed)
{
    uintptr_t near = (uintptr_t)&interpreter + rand_r(seed) % sizeof interpreter;
    uintptr_t choices[] = {near, near & ~(uintptr_t)7, (uintptr_t)(rand_r(seed) % 256 - 128L), st_mix(0, rand_r(seed))};
    return choices[rand_r(seed) % ST_COUNT(choices)];
}

static void takes_any_chain(void **state)
{
    (void)state;
    unsigned seed = 1;
    int whole = 0;
    struct st_python_stack stack = {0};
    for (int round = 0; round < 20000; round++) {
        lay_out(&py_layouts[round % py_layout_count]);
        for (int torn = 0; torn < 12; torn++)
            put(interpreter.frames[rand_r(&seed) % FRAMES], 8 * (rand_r(&seed) % (PY_FRAME_BYTES / 8)),
                any_word(&seed));
        whole += walked(&stack);
        assert_in_range(stack.depth, 0, ST_MAX_DEPTH);
    }
    assert_in_range(whole, 2000, 18000);
}

/* A string can be freed, and its memory used again, between the read of its head and that of its text. */
static void keeps_any_text_in_its_room(void **state)
{
    (void)state;
    static unsigned char object[512];
    unsigned seed = 1;
    int read = 0;
    for (int round = 0; round < 20000; round++) {
        lay_out(&py_layouts[round % py_layout_count]);
        size_t room = 1 + rand_r(&seed) % 32;
        char *text = malloc(room);
        for (size_t i = 0; i < sizeof object; i++)
            object[i] = rand_r(&seed);
        put(object, in_object(PY_OBJECT_TYPE), (uintptr_t)py.text_type);
        put(object, in_object(PY_OBJECT_SIZE), rand_r(&seed) % 64);
        if (read_text((uintptr_t)object, text, room)) {
            assert_non_null(memchr(text, 0, room));
            read++;
        }
        free(text);
    }
    assert_true(read > 1000);
}

static void takes_any_bytecode(void **state)
{
    (void)state;
    unsigned seed = 1;
    int calls = 0;
    for (int round = 0; round < 100000; round++) {
        const struct py_layout *version = &py_layouts[round % py_layout_count];
        size_t count = 1 + rand_r(&seed) % 16;
        unsigned char *units = malloc(count * PY_INSTRUCTION_BYTES);
        for (size_t i = 0; i < count; i++) {
            do
                units[2 * i] = rand_r(&seed);
            while (round % 2 && version->roles[units[2 * i]] == PY_OTHER);
            units[2 * i + 1] = rand_r(&seed) % (round % 3 ? 2 : 256);
        }
        struct st_action action = st_action_at(version, units, count);
        assert_false(action.iterates && action.callee != PY_NO_NAME);
        calls += action.callee != PY_NO_NAME;
        free(units);
    }
    assert_true(calls > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(copies_enough_of_each_structure),
                                       cmocka_unit_test(reads_a_whole_chain),
                                       cmocka_unit_test(takes_any_bytecode),
                                       cmocka_unit_test(refuses_a_caller_that_is_no_address),
                                       cmocka_unit_test(takes_any_chain),
                                       cmocka_unit_test(keeps_any_text_in_its_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
