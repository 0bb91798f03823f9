#include "checks.h"
#include "package/contents.h"
#include "package/writer.h"

#include <fcntl.h>

#define PACKAGE "net.run"

static Error error;

// Returns its size.
static off_t write_package(const char *manifest) {
    static const char index[] = JSON({
        "Add" : {
            "staticList" : [ {
                "simplifiedKey" : "Add/d=0,p=0/",
                "binPath" : "net/chip/Add/k.o",
                "coreType" : 2,
                "binDesc" : {"kernelName" : "k", "blockDim" : 1}
            } ]
        }
    });
    PackageWriter *writer = package_begin(PACKAGE, PACKAGE_STATIC, "version=1\n", &error);
    assert_non_null(writer);
    assert_true(package_add(writer, MANIFEST_FILE, manifest, strlen(manifest), &error));
    assert_true(package_add(writer, "chip/Add/k.o", "kernel", 6, &error));
    assert_true(package_add(writer, "config/chip/" INDEX_FILE, index, strlen(index), &error));
    assert_true(package_finish(writer, NULL, &error));
    size_t size;
    close(file_open_regular(PACKAGE, &size, &error));
    return (off_t)size;
}

static bool count_member(void *count, const PackageMember *member, Error *unused) {
    (void)member, (void)unused;
    ++*(size_t *)count;
    return true;
}

static void assert_refused_unseen(void) {
    Wrapper wrapper;
    size_t count = 0;
    assert_false(package_read(PACKAGE, &wrapper, count_member, &count, &error));
    assert_int_equal(count, 0);
    assert_true(string_starts_with(error.message, PACKAGE ": "));
}

TEST(what_was_written_is_read_back) {
    Manifest manifest = {"static", "cann", "chip", "Chip1", "9.0.0", "tune"};
    ARRAY_PUSH(&manifest.left_out, (LeftOut){"Mul/", "/sk", "failed"});
    strings_add(&manifest.excluded_types, "Cast");
    Text written = {0}, rewritten = {0};
    manifest_write(&manifest, &written);
    write_package(written.bytes);

    PackageContents contents;
    assert_true(package_contents_read(&contents, PACKAGE, &error));
    assert_string_equal(contents.name, "net");
    assert_string_equal(contents.soc, "chip");
    assert_int_equal(contents.index.entries.count, 1);
    assert_int_equal(package_contents_find(&contents, contents.index.entries.items->path)->size, 6);
    manifest_write(&contents.manifest, &rewritten);
    assert_owned_equal(rewritten.bytes, written.bytes);
    package_contents_free(&contents);
    manifest_free(&manifest);
    text_free(&written);
}

TEST(every_truncation_is_refused_before_a_member_is_seen) {
    for (off_t size = write_package("{}") - 1; size >= 0; size--) {
        assert_int_equal(truncate(PACKAGE, size), 0);
        assert_refused_unseen();
    }
}

static void flip_bit(int descriptor, off_t place) {
    unsigned char byte;
    assert_int_equal(pread(descriptor, &byte, 1, place), 1);
    byte ^= 1 << place % 8;
    assert_int_equal(pwrite(descriptor, &byte, 1, place), 1);
}

TEST(a_change_to_any_byte_is_refused_before_a_member_is_seen) {
    off_t size = write_package("{}");
    int descriptor = open(PACKAGE, O_RDWR);
    for (off_t place = 0; place < size; place++) {
        flip_bit(descriptor, place);
        assert_refused_unseen();
        flip_bit(descriptor, place);
    }
    close(descriptor);
}

TEST(a_bad_manifest_is_named_with_its_cause) {
    static const char *const cases[][2] = {
        {"{\"format_version\": 2}", "newer op_compiler"},
        {"[]", "no format_version"},
        {"{\"format_version\": 1, \"left_out\": 3}", "lists"},
        {"{\"format_version\": 1, \"left_out\": [{}]}", "no key"},
        {"{\"format_version\": 1, \"excluded_types\": [\"Add\", 1]}", "strings"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Manifest manifest;
        assert_true(file_write(MANIFEST_FILE, cases[i][0], strlen(cases[i][0]), &error));
        assert_false(manifest_load(MANIFEST_FILE, &manifest, &error));
        assert_contains(error.message, MANIFEST_FILE);
        assert_contains(error.message, cases[i][1]);
        manifest_free(&manifest);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_unit_test(what_was_written_is_read_back),
        scratch_unit_test(every_truncation_is_refused_before_a_member_is_seen),
        scratch_unit_test(a_change_to_any_byte_is_refused_before_a_member_is_seen),
        scratch_unit_test(a_bad_manifest_is_named_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
