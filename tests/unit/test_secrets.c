/* What is kept of a job's text: URLs, what failing calls were given, and quoted lines. */
#include "cases.h"
#include "diagnosis/schema.h"
#include "model/literals.h"

#include <stalltrace/redact.h>

static void a_url_loses_its_user_password_and_query(void **unused)
{
    static const char *const cases[][2] = {
        {"https://alice:pw@host/a.jpg?sig=x#top", "https://host/a.jpg"},
        {"https://token@host:8080/a@2x.png", "https://host:8080/a@2x.png"},
        {"/home/me/https:/alice:p@ss@host/a.jpg?x", "/home/me/https:/host/a.jpg"},
        {"s3://AKIA:se/cr?et@bucket/key", "s3://bucket/key"},
        {"https://alice:123/pw@host/a.png", "https://host/a.png"},
        {"http://10.0.0.7:9000/rows@main/a.png", "http://10.0.0.7:9000/rows@main/a.png"},
        {"postgresql://alice:cut-off-passwo", "postgresql://"},
        {"zip://a.jpg::https://u:p@host/b.zip?sig=x", "zip://a.jpg::https://host/b.zip"},
        {"/vsicurl/https://host/b.tif?id=me@example.com&sig=x", "/vsicurl/https://host/b.tif"},
        {"https://[::1]:9000/a", "https://[::1]:9000/a"},
        {"hf://datasets/me/rows@main/a.parquet", "hf://datasets/me/rows@main/a.parquet"},
        {"/cache/a.jpg?sig=x\n/data/#1/why?.jpg\nftp://u:p@host", "/cache/a.jpg\n/data/#1/why?.jpg\nftp://host"},
        {"/data/10:30/a.jpg", "/data/10:30/a.jpg"},
    };
    (void)unused;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup(cases[i][0]);
        st_redact_urls(text);
        assert_string_equal(text, cases[i][1]);
    }
}

static bool is_kept(const char *function, const char *given)
{
    g_autofree char *text = g_strdup(given);
    st_redact_failed_target(function, text);
    assert_true(!*text || g_str_equal(text, given));
    return *text;
}

static void a_failing_call_keeps_only_paths_and_hosts(void **unused)
{
    static const char *const paths[] = {"/data/train/0001.jpg", "/mnt/ready",        "../my photos/a cat.png",
                                        "config.json",          "shards/a.tar",      "~/größe.npy",
                                        "10.0.0.7:9000",        "https://host/rows", "/dev/shm/torch_12_34_0"};
    static const char *const others[] = {"Patient 7 has diabetes",
                                         "/home/me/Patient 7 has diabetes",
                                         "He and/or she wrote to example.com",
                                         "hf_abcdef",
                                         "alice:pw@host:80/a.png",
                                         "eyJhbGci.eyJzdWIi.c2ln",
                                         "alice@example.com",
                                         "{\"path\": \"/a/b.jpg\"}",
                                         "first line\n/second.txt",
                                         "/9j/4AAQSkZJRg",
                                         "data:image/png;base64,iVBOR/w0",
                                         "eyJhbGciOiJ.eyJzdWIiOi.SflKxwRJSMeKKF2QT4fwpM"};
    (void)unused;
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (!is_kept("stat", paths[i]))
            fail_msg("%s is dropped", paths[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (is_kept("stat", others[i]))
            fail_msg("%s is kept", others[i]);
    assert_true(is_kept("getaddrinfo", "minio") && is_kept("connect", "[::1]:80"));
    assert_false(is_kept("getaddrinfo", "bob:pw@minio"));
}

static void any_text_keeps_its_lines(void **unused)
{
    static const char *const pieces[] = {"a",  "1", ":",  "/", "://", "@", "?", "#", "=",
                                         "\n", "[", "\"", "'", "f",   "{", "}", "\\"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    (void)unused;
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) given = g_string_new(NULL);
        for (int i = g_rand_int_range(random, 0, 12); i > 0; i--)
            g_string_append(given, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autofree char *text = g_strdup(given->str);
        g_autofree char *masked = literals_mask(text);
        st_redact_urls(text);
        assert_true(strlen(text) <= given->len);
        assert_int_equal(st_count_character(text, '\n'), st_count_character(given->str, '\n'));
        assert_int_equal(st_count_character(masked, '\n'), st_count_character(given->str, '\n'));
    }
}

static void a_quoted_line_keeps_only_short_subscripts(void **unused)
{
    static const char *const cases[][2] = {
        {"get(row[\"image\"]['a.b'], 'key', \"\")  # don't tell", "get(row[\"image\"]['a.b'], '…', \"\")  "},
        {"keys = [\"secret\"]", "keys = [\"…\"]"},
        {"env[\"a-key-that-is-too-long-to-be-a-column\"]", "env[\"…\"]"},
        {"x = 'a\\'b#' + rb\"c\"", "x = '…' + rb\"…\""},
        {"f\"{{{get(\"secret\")}}} {n:>{width}}\" + y", "f\"…\" + y"},
        {"run(\"\"\"one\ntwo \" 2\nthree\"\"\", x)", "run(\"…\n…\n…\", x)"},
        {"if'{' in text: y", "if'…' in text: y"},
    };
    (void)unused;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *masked = literals_mask(cases[i][0]);
        assert_string_equal(masked, cases[i][1]);
    }
}

static void an_older_summary_loses_them_too(void **unused)
{
    (void)unused;
    g_autoptr(diagnosis_t) diagnosis = diagnosis_from_text(
        "{\"notes\": [{\"text\": \"https://u:SECRET@host/a?SECRET\"}], \"traps\": [{\"trap\": \"failing_calls\", "
        "\"failing\": {\"function\": \"stat\", \"target\": \"a SECRET text\", \"error\": 2}}]}");
    g_autofree char *stored = diagnosis_to_text(diagnosis);
    assert_true(strstr(stored, "https://host/a") && strstr(stored, "\"stat\""));
    assert_null(strstr(stored, "SECRET"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_loses_its_user_password_and_query),
        cmocka_unit_test(a_failing_call_keeps_only_paths_and_hosts),
        cmocka_unit_test(any_text_keeps_its_lines),
        cmocka_unit_test(a_quoted_line_keeps_only_short_subscripts),
        cmocka_unit_test(an_older_summary_loses_them_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
