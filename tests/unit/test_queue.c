/* The queue, from st_emit on the host's threads to st_fire on the tracer's. */
#include "preload/core/queue.c" // NOLINT(bugprone-suspicious-include): the unit tests link only the analyzer
#include "tracer/definitions.c" // NOLINT(bugprone-suspicious-include)
#include "tracer/drain.c"       // NOLINT(bugprone-suspicious-include)

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PID 41
#define TID 42
#define WRITERS 4
#define NOTES_PER_WRITER 5000

struct st_shim st_shim;
struct st_shim *shim = &st_shim;
ST_TLS struct st_thread *st_self;

static _Atomic int wakes;
static uint64_t fired;
static void (*on_fire)(enum st_event_type type, void *event);

/* The notes of each writer are numbered from 1 in `time`, and their text follows from that number. */
static uint64_t last_number[WRITERS];

void st_tracer_wake(void)
{
    wakes++;
}

void st_fire(enum st_event_type type, void *event)
{
    fired++;
    on_fire(type, event);
}

void st_count_batches(enum st_event_type type, const union st_event *event)
{
    (void)type, (void)event;
}

void st_fire_annotated(enum st_event_type type, void *event)
{
    st_fire(type, event);
}

static void drain(void)
{
    st_drain(st_shim.head, true);
}

static const char *text_of(uint64_t number, char *text)
{
    size_t length = st_mix(1, number) % ST_MAX_TEXT;
    memset(text, 'a' + (int)(number % 26), length);
    text[length] = '\0';
    return text;
}

static void emit_numbered(uint64_t number)
{
    char text[ST_MAX_TEXT];
    st_emit(ST_EVENT_note, &(struct st_note){.time = number, .topic = "numbered", .text = text_of(number, text)});
}

static void expect_numbered(enum st_event_type type, void *event)
{
    const struct st_note *note = event;
    char text[ST_MAX_TEXT];
    assert_int_equal(type, ST_EVENT_note);
    assert_int_equal(note->pid, PID);
    assert_in_range(note->tid, TID, TID + WRITERS - 1);
    assert_true(note->time > last_number[note->tid - TID]);
    last_number[note->tid - TID] = note->time;
    assert_string_equal(note->topic, "numbered");
    assert_string_equal(note->text, text_of(note->time, text));
}

static int open_queue(void **state)
{
    (void)state;
    st_shim.pid = PID;
    st_self = &st_shim.threads[0];
    st_self->tid = TID;
    wakes = 0;
    fired = 0;
    on_fire = expect_numbered;
    memset(last_number, 0, sizeof last_number);
    st_definitions_forget();
    return st_queue_open() ? 0 : -1;
}

static void drains_in_order_up_to_the_given_head(void **state)
{
    (void)state;
    emit_numbered(1);
    emit_numbered(2);
    uint64_t head = st_shim.head;
    emit_numbered(3);
    st_drain(head, true);
    assert_int_equal(fired, 2);
    drain();
    assert_int_equal(fired, 3);
    assert_int_equal(st_shim.tail, st_shim.head);
}

static void waits_for_a_record_that_is_not_finished(void **state)
{
    (void)state;
    emit_numbered(1);
    struct st_record *second = (void *)(st_shim.queue + st_shim.head);
    emit_numbered(2);
    emit_numbered(3);
    uint32_t size = atomic_exchange(&second->size, 0);
    drain();
    assert_int_equal(fired, 1);
    second->size = size;
    drain();
    assert_int_equal(fired, 3);
}

static void discards_without_firing(void **state)
{
    (void)state;
    emit_numbered(1);
    st_drain(st_shim.head, false);
    emit_numbered(2);
    drain();
    assert_int_equal(fired, 1);
    assert_int_equal(last_number[0], 2);
}

static void ignores_a_thread_that_is_not_traced(void **state)
{
    (void)state;
    st_self = NULL;
    emit_numbered(1);
    assert_int_equal(st_shim.head + st_shim.dropped, 0);
}

static void pads_the_end_of_the_ring(void **state)
{
    (void)state;
    int paddings = 0;
    uint64_t number = 0;
    while (st_shim.head < 8ULL * ST_QUEUE_BYTES) {
        size_t offset = st_shim.head % ST_QUEUE_BYTES;
        const struct st_record *first = (void *)(st_shim.queue + offset);
        emit_numbered(++number);
        assert_true(offset + first->size <= ST_QUEUE_BYTES);
        if (first->type == ST_PADDING) {
            assert_int_equal(offset + first->size, ST_QUEUE_BYTES);
            paddings++;
        }
        if (number % 100 == 0)
            drain();
    }
    drain();
    assert_true(paddings > 0);
    assert_int_equal(fired, number);
    for (size_t i = 0; i < ST_QUEUE_BYTES; i++) /* writers count on zeros */
        assert_int_equal(st_shim.queue[i], 0);
}

static void drops_and_counts_when_full(void **state)
{
    (void)state;
    uint64_t number = 0;
    while (st_shim.dropped < 100)
        emit_numbered(++number);
    assert_in_range(st_shim.head, ST_QUEUE_BYTES - 2 * ST_MAX_TEXT, ST_QUEUE_BYTES);
    assert_int_equal(wakes, 1);
    drain();
    assert_int_equal(fired, number - 100);
    emit_numbered(++number);
    drain();
    assert_int_equal(last_number[0], number);
    assert_int_equal(st_shim.dropped, 100);
}

static void expect_cut_and_empty(enum st_event_type type, void *event)
{
    const struct st_note *note = event;
    assert_int_equal(type, ST_EVENT_note);
    assert_int_equal(strspn(note->topic, "x"), ST_MAX_TEXT - 1);
    assert_int_equal(strlen(note->topic), ST_MAX_TEXT - 1);
    assert_string_equal(note->text, "");
}

static void cuts_a_long_text_and_takes_null_as_empty(void **state)
{
    (void)state;
    char text[2 * ST_MAX_TEXT] = "";
    on_fire = expect_cut_and_empty;
    for (size_t length = ST_MAX_TEXT - 1; length <= ST_MAX_TEXT + 1; length++) {
        memset(text, 'x', length);
        st_emit(ST_EVENT_note, &(struct st_note){.time = 1, .topic = text});
    }
    memset(text, 0, sizeof text); /* the queue has its own copy */
    drain();
    assert_int_equal(fired, 3);
}

/* An event of each type, with each text field holding its own name as a path, and each other field a number. */
#define VALUE_OF(name) _Generic(event->name, const char * : "/" #name, default : sizeof #name)
#define FILL_FIELD(type, name) event->name = VALUE_OF(name);
#define CHECK_FIELD(type, name) \
    _Generic(event->name, const char * : check_text, default : check_number)(event->name, VALUE_OF(name));
#define CASE(name, layout, action)        \
    case ST_EVENT_##name: {               \
        struct st_##layout *event = any;  \
        ST_FIELDS_##layout(action) break; \
    }
#define FILL_EVENT(name, layout) CASE(name, layout, FILL_FIELD)
#define CHECK_EVENT(name, layout) CASE(name, layout, CHECK_FIELD)

static void check_text(const char *text, const char *original)
{
    assert_ptr_not_equal(text, original);
    assert_string_equal(text, original);
}

static void check_number(uint64_t number, uint64_t original)
{
    assert_int_equal(number, original);
}

static void emit_filled(enum st_event_type type)
{
    union st_event filled = {.common.time = 1};
    void *any = &filled;
    switch (type) {
        ST_EVENTS(FILL_EVENT) // NOLINT(bugprone-branch-clone): events may share a layout
    case ST_EVENT_COUNT:
        fail();
    }
    st_emit(type, any);
}

static void expect_filled(enum st_event_type type, void *any)
{
    switch (type) {
        ST_EVENTS(CHECK_EVENT) // NOLINT(bugprone-branch-clone)
    case ST_EVENT_COUNT:
        fail();
    }
}

static void carries_every_field_of_every_event(void **state)
{
    (void)state;
    on_fire = expect_filled;
    for (int type = 0; type < ST_EVENT_COUNT; type++)
        emit_filled(type);
    drain();
    assert_int_equal(fired, ST_EVENT_COUNT);
}

static void repeats_each_definition_once_with_its_texts(void **state)
{
    (void)state;
    on_fire = expect_filled;
    for (int round = 0; round < 2; round++) {
        emit_filled(ST_EVENT_loader);
        emit_filled(ST_EVENT_worker);
        emit_filled(ST_EVENT_note);
    }
    st_drain(st_shim.head, false);
    st_definitions_repeat();
    assert_int_equal(fired, 2);
}

static uint32_t last_defined;

static void expect_loader(enum st_event_type type, void *event)
{
    if (type == ST_EVENT_loader)
        last_defined = ((struct st_loader *)event)->loader;
}

static void repeats_any_loader_that_is_used_again(void **state)
{
    (void)state;
    on_fire = expect_loader;
    for (uint32_t number = 1; number <= MOST_LOADERS + 2; number++) {
        st_emit(ST_EVENT_loader, &(struct st_loader){.loader = number});
        st_emit(ST_EVENT_worker, &(struct st_worker){.loader = number, .worker_pid = (int32_t)number});
        st_drain(st_shim.head, false);
        st_definitions_use(1);
    }
    st_definitions_repeat();
    assert_int_equal(fired, 2 * RECENT_LOADERS);
    assert_int_equal(last_defined, MOST_LOADERS + 2);
    assert_int_equal(st_definitions_worker(1)->loader, 1);

    fired = 0;
    st_definitions_use(1);
    st_definitions_use(2); /* forgotten */
    assert_int_equal(fired, 0);
    st_definitions_use(4);
    st_definitions_use(4);
    assert_int_equal(fired, 2);
    assert_int_equal(last_defined, 4);
}

static _Atomic int writing;

static void *write_notes(void *slot)
{
    st_self = slot;
    for (uint64_t number = 1; number <= NOTES_PER_WRITER; number++) {
        emit_numbered(number);
        if (number % 64 == 0)
            sched_yield();
    }
    writing--;
    return NULL;
}

static void keeps_the_order_of_each_of_several_writers(void **state)
{
    (void)state;
    pthread_t threads[WRITERS];
    writing = WRITERS;
    for (int i = 0; i < WRITERS; i++) {
        st_shim.threads[i].tid = TID + i;
        assert_int_equal(pthread_create(&threads[i], NULL, write_notes, &st_shim.threads[i]), 0);
    }
    while (writing) {
        drain();
        sched_yield();
    }
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    drain();
    assert_true(st_shim.head >= ST_QUEUE_BYTES - 2 * ST_MAX_TEXT);
    assert_int_equal(fired + st_shim.dropped, WRITERS * NOTES_PER_WRITER);
}

#define TEST(name) cmocka_unit_test_setup(name, open_queue)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(drains_in_order_up_to_the_given_head),
        TEST(waits_for_a_record_that_is_not_finished),
        TEST(discards_without_firing),
        TEST(ignores_a_thread_that_is_not_traced),
        TEST(pads_the_end_of_the_ring),
        TEST(drops_and_counts_when_full),
        TEST(cuts_a_long_text_and_takes_null_as_empty),
        TEST(carries_every_field_of_every_event),
        TEST(repeats_each_definition_once_with_its_texts),
        TEST(repeats_any_loader_that_is_used_again),
        TEST(keeps_the_order_of_each_of_several_writers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
