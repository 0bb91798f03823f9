// The names that a toolchain mentions, and the watch over its files.
#include "base/clock.h"
#include "base/file.h"
#include "cache/mentions.h"
#include "cache/toolchain_watch.h"
#include "checks.h"

#include <string.h>
#include <unistd.h>

static Error error;

static void save(const char *path, const char *text) {
    assert_true(file_save(path, text, strlen(text), &error));
}

static Text mentions_of(const void *bytes, size_t size) {
    const char *const paths[] = {"file", "missing"};
    Text mentions = {0};
    assert_true(file_write(paths[0], bytes, size, &error));
    assert_true(mentions_collect(paths, COUNT_OF(paths), &mentions));
    return mentions;
}

TEST(names_are_found_as_programs_spell_them) {
    static const char code[] = "getenv(\"IN_C\") env['small'] ${in_shell} plain 'a.dotted'\n"
                               "'TILING_' + kind, 'MY_'\0MERGED_TAIL\0\n"
                               "import one, two.part\nfrom three import x\nf(y, four) AT_THE_END";
    Text mentions = mentions_of(code, sizeof code - 1);
    Strings found = {0}, absent = {0};
    strings_split(&found, "IN_C small in_shell a.dotted TILING_ADD MERGED_TAIL TAIL AT_THE_END",
                  " ");
    strings_split(&absent, "IN N_C IN_CC plain MY_JOB MERGED END -", " ");
    for (size_t i = 0; i < found.count; i++)
        assert_true(mentions_have_variable(&mentions, found.items[i]));
    for (size_t i = 0; i < absent.count; i++)
        assert_false(mentions_have_variable(&mentions, absent.items[i]));

    assert_true(mentions_have_module(&mentions, "one") && mentions_have_module(&mentions, "two"));
    assert_true(mentions_have_module(&mentions, "three"));
    assert_false(mentions_have_module(&mentions, "four"));
    strings_free(&found);
    strings_free(&absent);
    text_free(&mentions);
}

TEST(a_name_of_any_length_is_found_amid_noise_and_across_reads) {
    enum { READ = 64 * 1024, LONGEST = 150 };
    static char bytes[READ + LONGEST + 1];
    unsigned seed = 1;
    for (size_t length = 1; length <= LONGEST; length += 7) {
        char name[LONGEST + 1] = {0};
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)rand_r(&seed);
        for (size_t i = 0; i < length; i++)
            name[i] = (char)('A' + rand_r(&seed) % 26);
        char *place = bytes + READ - (size_t)rand_r(&seed) % length;
        place[-1] = '\0';
        memcpy(place, name, length + 1);

        Text mentions = mentions_of(bytes, sizeof bytes);
        assert_true(mentions_have_variable(&mentions, name));
        text_free(&mentions);
    }
}

static void list_tree(const void *path, Fingerprint *fingerprint) {
    fingerprint_add_filtered(fingerprint, "tree", path, (FileFilter){.is_code = true});
}

TEST(mentions_are_remembered_by_content) {
    Cache cache;
    cache_open(&cache, "cache", UINT64_MAX, false);
    const char *const names[] = {"ONE", "TWO", "ONE", "ONE"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        save("tree/file", names[i]);
        Fingerprint fingerprint = fingerprint_start(&cache);
        list_tree("tree", &fingerprint);
        assert_int_equal(mentions_have_variable(&fingerprint.mentions, "TWO"), i == 1);
        assert_int_equal(mentions_have_variable(&fingerprint.mentions, "ONE"), i != 1);
        fingerprint_finish(&fingerprint);
    }
    // The hashes of the files, and the mentions of two contents.
    assert_int_equal(cache_trim(&cache, UINT64_MAX).entries[SHELF_NOTES], 3);
    cache_close(&cache);
}

// Each is made once the watch has settled, when it trusts the kernel's notices if it can.
TEST(every_kind_of_change_is_noticed) {
    static const char *const changes[] = {
        "echo >>v1/a/b/file", "rm v1/a/b/file",       "touch v1/a/empty/new", "mv v1/a/b v1/a/c",
        "echo >>soft",        "echo >>hard",          "echo >>outside/file",  "ln -sfn v2 tree",
        "ln -sfn v2 hop",     "touch v1/a/later/new",
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        assert_int_equal(
            system(
                "rm -rf v1 v2 outside soft hard hop tree; mkdir -p v1/a/b v1/a/empty v2 outside; "
                "touch v1/a/b/file v2/file soft hard outside/file; "
                "ln hard v1/a; ln -s ../../soft ../../hop v1/a; "
                "ln -s outside hop; ln -s v1 tree"),
            0);
        clock_sleep(0.02);
        ToolchainWatch watch;
        toolchain_watch_start(&watch, list_tree, "tree");
        assert_true(folder_create("v1/a/later", &error));
        for (int look = 0; look < 3; look++)
            assert_true(toolchain_watch_check(&watch, &error));

        assert_int_equal(system(changes[i]), 0);
        if (toolchain_watch_check(&watch, &error))
            fail_msg("%s went unnoticed", changes[i]);
        toolchain_watch_stop(&watch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_unit_test(names_are_found_as_programs_spell_them),
        scratch_unit_test(a_name_of_any_length_is_found_amid_noise_and_across_reads),
        scratch_unit_test(mentions_are_remembered_by_content),
        scratch_unit_test(every_kind_of_change_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
