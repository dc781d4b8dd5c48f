/* A diagnosis on its way from one process to another. */
#include "cases.h"
#include "report/format.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A job that fills each kind of text and array. Its texts are interned in the process that analyzes it, and no other.
 */
static struct diagnosis *diagnose_varied_job(void)
{
    static const struct job jobs[MOST_JOBS] = {
        {TEN_BATCHES(2), .options.role = "train", .cores.allowed_cpus = 4, .cores.pool_threads = 1,
         .startup = SPAN(ST_CPU, 100, "scan@job.py"),
         .fetch = SPAN(ST_STORAGE, 40, "read@io.py < load@job.py", "/data/shard")},
        {TEN_BATCHES(0), .startup = SPAN(ST_CPU, 200),
         .fetch = SPAN(ST_NETWORK, 40, "read@/site-packages/fsspec/spec.py", "hub:443")},
    };
    static const struct job pool = {
        .startup = SPAN(ST_CPU, 100, "task@job.py < worker@/usr/lib/python3.12/multiprocessing/pool.py")};
    g_auto(stream_t) stream = stream_new();
    stream_add_jobs(&stream, jobs);
    stream_add_job(&stream, &pool);
    ADD(&stream, note, note, .pid = TRAINER, .time = AT(310), .topic = "other", .text = "A note.");
    ADD(&stream, section, section, .pid = TRAINER, .tid = TRAINER, .time = AT(310), .name = "checkpoint", .begins = 1);
    ADD(&stream, section, section, .pid = TRAINER, .tid = TRAINER, .time = AT(320), .name = "checkpoint");
    ADD(&stream, step, step, .pid = WORKER(0), .time = AT(300), .name = "Resize", .calls = 5, .total_ns = 50 * MS);
    ADD(&stream, step, step, .pid = WORKER(0), .time = AT(300), .name = "total", .calls = 5, .total_ns = 200 * MS);
    ADD(&stream, item, item, .pid = WORKER(0), .time = AT(300), .duration_ns = 40 * MS, .samples = 1, .indices = "7",
        .files = "/data/7.jpg");
    return stream_analyze(&stream, NULL);
}

static char *json_of(const struct diagnosis *diagnosis)
{
    char *text = NULL;
    size_t size = 0;
    struct writer writer = {.out = open_memstream(&text, &size), .only_loader = NO_LOADER};
    assert_true(format_json.finish(&writer, diagnosis));
    fclose(writer.out);
    return text;
}

static struct diagnosis *diagnose_in_child(void)
{
    int ends[2];
    int status = -1;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child) {
        FILE *out = fdopen(ends[1], "w");
        _exit(diagnosis_write(diagnose_varied_job(), out) && fclose(out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    close(ends[1]);
    FILE *in = fdopen(ends[0], "r");
    struct diagnosis *diagnosis = diagnosis_read(in);
    fclose(in);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    return diagnosis;
}

/* This must be the first test, so that a pointer which is passed in place of its text points to nothing here. */
static void a_diagnosis_from_another_process_gives_the_same_json(void **unused)
{
    (void)unused;
    static const char *const texts[] = {"scan",    "/data/shard", "hub:443", "task",
                                        "A note.", "checkpoint",  "Resize",  "/data/7.jpg"};
    g_autoptr(diagnosis_t) passed = diagnose_in_child();
    assert_non_null(passed);
    g_autofree char *actual = json_of(passed);
    g_autoptr(diagnosis_t) own = diagnose_varied_job();
    g_autofree char *expected = json_of(own);
    assert_string_equal(actual, expected);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (!strstr(actual, texts[i]))
            fail_msg("the report lacks %s", texts[i]);
}

static void a_diagnosis_that_is_cut_short_anywhere_is_null(void **unused)
{
    (void)unused;
    g_autoptr(diagnosis_t) whole = diagnose_varied_job();
    g_autofree char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    assert_true(diagnosis_write(whole, out));
    fclose(out);
    for (size_t length = 0; length <= size; length++) {
        FILE *in = fmemopen(bytes, length, "r");
        g_autoptr(diagnosis_t) passed = diagnosis_read(in);
        fclose(in);
        assert_int_equal(passed != NULL, length == size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_diagnosis_from_another_process_gives_the_same_json),
        cmocka_unit_test(a_diagnosis_that_is_cut_short_anywhere_is_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
