#include "base/file.h"
#include "base/hash.h"
#include "package/writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

static int enter_scratch_folder(void **state) {
    const char *parent = getenv("TMPDIR");
    char *folder = path_join(parent ? parent : "/tmp", "package_writer_XXXXXX");
    *state = folder;
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static int leave_scratch_folder(void **state) {
    int status = chdir("/");
    tree_remove(*state);
    free(*state);
    return status;
}

static void assert_folder_is_empty(void) {
    Error error;
    Strings names = {0};
    assert_true(folder_list(".", &names, &error));
    assert_int_equal(names.count, 0);
    strings_free(&names);
}

static Text write_sample(const char *path, PackageKind kind) {
    Error error;
    PackageWriter *writer = package_begin(path, kind, "version=1\n", &error);
    assert_non_null(writer);
    assert_true(package_add(writer, "soc/Add/k.o", "kernel", 6, &error));
    assert_true(package_add(writer, "manifest.json", NULL, 0, &error));
    assert_false(file_exists(path));
    assert_true(package_finish(writer, NULL, &error));
    assert_int_equal(access(path, X_OK), 0);
    Text bytes = {0};
    assert_true(file_read(path, 1 << 20, &bytes, &error));
    return bytes;
}

static const char *field_of(const Text *package, const char *name) {
    const char *field = strstr(package->bytes, name);
    assert_non_null(field);
    return field + strlen(name);
}

static size_t number_of(const Text *package, const char *name) {
    return strtoul(field_of(package, name), NULL, 10);
}

// `expected` has a line for each member: its mode, and its name without `top`.
static void assert_members(PackageKind kind, const char *top, const char *expected) {
    Text package = write_sample("net.run", kind), listing = {0};
    struct archive *archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_format_tar(archive);
    archive_read_open_memory(archive, package.bytes + number_of(&package, "\npayload_offset="),
                             number_of(&package, "\npayload_size="));
    for (struct archive_entry *entry; archive_read_next_header(archive, &entry) == ARCHIVE_OK;) {
        const char *name = archive_entry_pathname(entry);
        assert_true(string_starts_with(name, top));
        assert_int_equal(archive_entry_mtime(entry) | archive_entry_uid(entry), 0);
        text_format(&listing, "%o %s\n", archive_entry_perm(entry), name + strlen(top));
    }
    assert_string_equal(text_string(&listing), expected);
    archive_read_free(archive);
    text_free(&listing);
    text_free(&package);
}

static void static_layout(void **state) {
    (void)state;
    assert_members(PACKAGE_STATIC, "static_kernel/ai_core/",
                   "644 net/scripts/install.py\n755 net/scripts/uninstall.py\n"
                   "644 net/scripts/help.info\n755 net/uninstall.sh\n644 config.ini\n"
                   "644 version.info\n755 config/\n644 net/soc/Add/k.o\n644 net/manifest.json\n");
}

static void debug_layout(void **state) {
    (void)state;
    assert_members(PACKAGE_DEBUG, "debug_kernel/",
                   "644 scripts/install.py\n755 scripts/uninstall.py\n644 scripts/help.info\n"
                   "755 uninstall.sh\n644 version.info\n644 soc/Add/k.o\n644 manifest.json\n");
}

static void header_describes_the_payload(void **state) {
    (void)state;
    Text package = write_sample("net.run", PACKAGE_STATIC);
    size_t offset = number_of(&package, "\npayload_offset=");
    assert_int_equal(offset + number_of(&package, "\npayload_size="), package.size);
    Digest digest = digest_of(package.bytes + offset, package.size - offset);
    assert_true(
        string_starts_with(field_of(&package, "\npayload_sha256="), digest_hex(&digest).text));
    text_free(&package);
}

static void bytes_depend_on_neither_place_nor_time(void **state) {
    (void)state;
    Error error;
    assert_true(folder_create("elsewhere", &error));
    Text first = write_sample("net.run", PACKAGE_STATIC);
    Text second = write_sample("elsewhere/net.run", PACKAGE_STATIC);
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.bytes, second.bytes, first.size);
    const char *gzip_time = first.bytes + number_of(&first, "\npayload_offset=") + 4;
    assert_memory_equal(gzip_time, "\0\0\0\0", 4);
    text_free(&first);
    text_free(&second);
}

static void names_that_cannot_be_installed_are_refused(void **state) {
    (void)state;
    static const char *const names[] = {"",   "a b", "a,b",    "a/b",          "net.old", "..",
                                        ".a", "a\n", "config", "uninstall.sh", "$(a)"};
    Error error;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_false(package_name_check(names[i], &error));
        assert_int_equal(error.kind, ERROR_USAGE);
    }
    char *longest = string_format("%0241d", 0);
    assert_false(package_name_check(longest, &error));
    assert_true(package_name_check(longest + 1, &error));
    free(longest);
    assert_true(package_name_check("Net-v1.2_config", &error));
    assert_null(package_begin("config.run", PACKAGE_STATIC, "", &error));
    assert_null(package_begin("net.zip", PACKAGE_STATIC, "", &error));
    assert_null(package_begin("missing/net.run", PACKAGE_STATIC, "", &error));
    assert_non_null(strstr(error.message, "missing/net.run"));
    assert_folder_is_empty();
}

static void members_stay_within_the_package(void **state) {
    (void)state;
    static const char *const members[] = {"", "/a", "a/", "a//b", "../a", "a/..", "a/./b"};
    Error error;
    PackageWriter *writer = package_begin("net.run", PACKAGE_STATIC, "", &error);
    for (size_t i = 0; i < COUNT_OF(members); i++)
        assert_false(package_add(writer, members[i], "", 0, &error));
    assert_true(package_add(writer, "a/..b/...", "", 0, &error));
    package_abandon(writer);
    assert_folder_is_empty();
}

static bool write_noise(size_t members, Error *error) {
    PackageWriter *writer = package_begin("net.run", PACKAGE_STATIC, "", error);
    if (!writer)
        return false;
    for (size_t i = 0; i < members; i++) {
        Digest noise = digest_of(&i, sizeof i);
        if (!package_add(writer, "noise", &noise, sizeof noise, error)) {
            package_abandon(writer);
            return false;
        }
    }
    return package_finish(writer, NULL, error);
}

// In the header, in the last bytes, and while members are being added.
static void a_failed_write_leaves_nothing(void **state) {
    (void)state;
    static const size_t cases[][2] = {{100, 0}, {4000, 0}, {4000, 4000}};
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){cases[i][0], usual.rlim_max});
        bool written = write_noise(cases[i][1], &error);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_false(written);
        assert_string_equal(error.message, "cannot write net.run: File too large");
        assert_folder_is_empty();
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch_folder, leave_scratch_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(static_layout),
        TEST(debug_layout),
        TEST(header_describes_the_payload),
        TEST(bytes_depend_on_neither_place_nor_time),
        TEST(names_that_cannot_be_installed_are_refused),
        TEST(members_stay_within_the_package),
        TEST(a_failed_write_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
