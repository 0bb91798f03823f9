#include "base/leftover.h"
#include "base/walk.h"
#include "checks.h"

#include <sys/stat.h>

static Error error;

static char *listing(const char *folder) {
    Strings names = {0};
    Text joined = {0};
    assert_true(folder_list(folder, &names, &error));
    strings_join(&names, " ", &joined);
    strings_free(&names);
    return text_release(&joined);
}

static char *content_of(const char *path) {
    Text content = {0};
    assert_true(file_read(path, 100, &content, &error));
    return text_release(&content);
}

TEST(reading_keeps_to_the_limit) {
    Text content = {0};
    assert_true(file_write("four", "a\0bc", 4, &error) && file_read("four", 4, &content, &error));
    assert_int_equal(content.size, 4);
    assert_memory_equal(content.bytes, "a\0bc", 5);
    assert_false(file_read("four", 3, &content, &error));
    assert_contains(error.message, "four: larger than the limit");
    text_free(&content);
}

TEST(only_regular_files_are_read) {
    static const char *const paths[] = {"absent", "pipe", "folder"};
    Text content = {0};
    assert_true(mkfifo("pipe", 0600) == 0 && folder_create("folder", &error));
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_false(file_read(paths[i], 100, &content, &error));
        assert_contains(error.message, paths[i]);
    }
    text_free(&content);
}

TEST(a_draft_appears_whole_and_only_abandoned_ones_are_cleared) {
    Draft draft;
    char *abandoned = string_format(".draft-op_compiler-%s1-0", leftover_node_tag());
    assert_true(file_publish("file", "old", 3, &error) && file_write(abandoned, "", 0, &error));
    free(abandoned);
    assert_true(draft_open(&draft, "file", 0666, &error));
    assert_true(file_write_all(draft.descriptor, "new", 3));
    draft_clear_abandoned(".");
    assert_owned_equal(content_of("file"), "old");
    assert_true(draft_publish(&draft, &error));
    assert_owned_equal(content_of("file"), "new");
    assert_owned_equal(listing("."), "file");
}

TEST(a_failed_publication_leaves_nothing) {
    assert_true(folder_create("taken", &error));
    assert_false(file_publish("taken", "x", 1, &error));
    assert_contains(error.message, "taken");
    assert_owned_equal(listing("."), "taken");
}

TEST(removing_a_tree_follows_no_link) {
    assert_true(folder_create("tree/a//b/", &error) && folder_create("kept/inner", &error));
    assert_int_equal(symlink("../kept", "tree/link"), 0);
    assert_owned_equal(listing("tree"), "a link");
    tree_remove("tree");
    assert_owned_equal(listing("."), "kept");
    assert_owned_equal(listing("kept"), "inner");
}

TEST(paths_join_and_split) {
    assert_owned_equal(path_join("a", "b"), "a/b");
    assert_owned_equal(path_join("/", "b"), "/b");
    assert_owned_equal(path_parent("a/b/c"), "a/b");
    assert_owned_equal(path_parent("/a"), "/");
    assert_owned_equal(path_parent("a"), ".");
    assert_string_equal(path_name("a/b.c"), "b.c");
}

TEST(a_walk_stops_at_the_first_file_past_its_limit) {
    for (char name[] = "a"; *name <= 'e'; ++*name)
        assert_true(file_write(name, "", 0, &error));
    Walk roomy = {.most_files = 5}, tight = {.most_files = 2};
    assert_true(walk_add(&roomy, ".", &error));
    assert_false(walk_add(&tight, ".", &error));
    assert_contains(error.message, "more files than the limit of 2");
    assert_int_equal(tight.paths.count, 3);
    walk_free(&tight);
    walk_free(&roomy);
}

TEST(a_walk_enters_a_folder_once_but_lists_each_link_to_it) {
    assert_true(folder_create("root/v1", &error) && file_write("root/v1/file", "", 0, &error));
    assert_int_equal(symlink("v1", "root/current"), 0);
    assert_int_equal(symlink("..", "root/v1/up"), 0);
    assert_int_equal(symlink("v1/file", "root/to_file"), 0);
    Walk walk = {.most_files = 5};
    assert_true(walk_add(&walk, "root", &error));
    assert_int_equal(walk.paths.count, 2);

    Text links = {0};
    strings_sort(&walk.links);
    strings_join(&walk.links, " ", &links);
    assert_owned_equal(text_release(&links), "root/current root/current/up");
    walk_free(&walk);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_unit_test(reading_keeps_to_the_limit),
        scratch_unit_test(only_regular_files_are_read),
        scratch_unit_test(a_draft_appears_whole_and_only_abandoned_ones_are_cleared),
        scratch_unit_test(a_failed_publication_leaves_nothing),
        scratch_unit_test(removing_a_tree_follows_no_link),
        scratch_unit_test(a_walk_stops_at_the_first_file_past_its_limit),
        scratch_unit_test(a_walk_enters_a_folder_once_but_lists_each_link_to_it),
        cmocka_unit_test(paths_join_and_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
