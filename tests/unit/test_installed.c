// The rules that C shares with the installer, which tests/installer/test_vectors.py tests alike.
#include "checks.h"

#include "base/json.h"
#include "call/key.h"
#include "formats/ini.h"
#include "formats/installed.h"
#include "package/inventory.h"

#include <fcntl.h>
#include <sys/stat.h>

static cJSON *vectors;

static const cJSON *first_row(const char *table) {
    const cJSON *row = cJSON_GetArrayItem(json_member(vectors, table), 0);
    assert_non_null(row);
    return row;
}

static const char *cell(const cJSON *row, int column) {
    return cJSON_GetArrayItem(row, column)->valuestring;
}

static void save(const char *path, const char *content) {
    Error error;
    char *folder = string_format("%.*s", (int)(strrchr(path, '/') - path), path);
    assert_true(folder_create(folder, &error));
    assert_true(file_write(path, content, strlen(content), &error));
    free(folder);
}

TEST(priorities) {
    for (const cJSON *row = first_row("priorities"); row; row = row->next) {
        Strings names = {0};
        save("core/config.ini", cell(row, 0));
        ini_add_load_priority("core/config.ini", &names);

        Text found = {0};
        for (size_t i = 0; i < names.count; i++)
            text_format(&found, "%s%s", i > 0 ? "|" : "", names.items[i]);
        assert_string_equal(text_string(&found), cell(row, 1));
        text_free(&found);
        strings_free(&names);
        assert_int_equal(unlink("core/config.ini"), 0);
    }
}

TEST(keys) {
    for (const cJSON *row = first_row("keys"); row; row = row->next) {
        Text expected = {0}, found = {0};
        Strings words = {0};
        text_add(&expected, cell(row, 1));
        strings_split(&words, cell(row, 2), ",");
        for (size_t i = 0; i < words.count; i++) {
            uint64_t word = strtoull(words.items[i], NULL, 16);
            text_append(&expected, &word, sizeof word);
        }

        key_bytes(cell(row, 0), &found);
        assert_int_equal(found.size, expected.size);
        assert_memory_equal(found.bytes, expected.bytes, found.size);
        strings_free(&words);
        text_free(&found);
        text_free(&expected);
    }
}

// Each file has a later ctime than the one before, and an earlier mtime.
static void make_in_order(const char *files) {
    Strings names = {0};
    strings_split(&names, files, " ");
    struct timespec last = {0};
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join("root/" INSTALLED_CORE, names.items[i]);
        save(path, "{}");
        struct timespec times[2] = {{0}, {.tv_sec = 1000 - (time_t)i}};
        struct stat status;
        do {
            assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
            assert_int_equal(stat(path, &status), 0);
        } while (status.st_ctim.tv_sec == last.tv_sec && status.st_ctim.tv_nsec <= last.tv_nsec);
        last = status.st_ctim;
        free(path);
    }
    strings_free(&names);
}

TEST(orders) {
    for (const cJSON *row = first_row("orders"); row; row = row->next) {
        save("root/" INSTALLED_CORE "/config.ini", cell(row, 0));
        make_in_order(cell(row, 1));
        Inventory inventory;
        Error error;
        assert_true(inventory_read(&inventory, "root", &error));

        Text found = {0};
        for (size_t i = inventory.packages.count; i-- > 0;)
            text_format(&found, "%s%s", inventory.packages.items[i].name, i > 0 ? "|" : "");
        assert_string_equal(text_string(&found), cell(row, 2));
        text_free(&found);
        inventory_free(&inventory);
        tree_remove("root");
    }
}

static int load_vectors(__attribute__((unused)) void **state) {
    Error error;
    vectors = json_load(TEST_SOURCES "/installer/vectors.json", 1 << 20, &error);
    return !vectors;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_unit_test(priorities),
        cmocka_unit_test(keys),
        scratch_unit_test(orders),
    };
    int failed = cmocka_run_group_tests(tests, load_vectors, NULL);
    cJSON_Delete(vectors);
    return failed;
}
