#include "base/clock.h"
#include "base/parallel.h"
#include "cache/fingerprint.h"
#include "cache/history.h"
#include "checks.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

// Each entry holds its own name, and a name of one letter makes an entry of this size.
#define ENTRY_SIZE UINT64_C(41)

static Error error;

static Digest key_of(const char *name) {
    return digest_of(name, strlen(name));
}

static void store(Cache *cache, const char *name) {
    Digest key = key_of(name);
    cache_store(cache, SHELF_KERNELS, &key, &(Text){(char *)name, strlen(name)});
}

static bool holds(Cache *cache, const char *name) {
    Digest key = key_of(name);
    Text value = {0};
    bool hit = cache_load(cache, SHELF_KERNELS, &key, &value);
    assert_string_equal(text_string(&value), hit ? name : "");
    text_free(&value);
    return hit;
}

static char *path_of(const char *name) {
    Digest key = key_of(name);
    DigestHex hex = digest_hex(&key);
    return string_format("cache/v1/kernels/%.2s/%s", hex.text, hex.text + 2);
}

static void store_at(Cache *cache, const char *name, time_t when) {
    char *path = path_of(name);
    store(cache, name);
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{when}, {when}}, 0), 0);
    free(path);
}

TEST(every_truncation_and_every_changed_byte_is_a_miss) {
    Cache cache;
    Text entry = {0};
    char *path = path_of("value");
    cache_open(&cache, "cache", UINT64_MAX, false);
    store(&cache, "value");
    assert_true(holds(&cache, "value") && file_read(path, 100, &entry, &error));
    for (size_t at = 0; at < entry.size; at++) {
        assert_true(file_write(path, entry.bytes, at, &error) && !holds(&cache, "value"));
        entry.bytes[at] ^= 1;
        assert_true(file_write(path, entry.bytes, entry.size, &error) && !holds(&cache, "value"));
        entry.bytes[at] ^= 1;
    }
    assert_true(unlink(path) == 0 && mkfifo(path, 0600) == 0 && !holds(&cache, "value"));
    store(&cache, "value");
    assert_true(holds(&cache, "value"));
    cache_close(&cache);
    text_free(&entry);
    free(path);
}

TEST(closing_evicts_the_least_recently_used) {
    Cache cache;
    cache_open(&cache, "cache", 2 * ENTRY_SIZE, false);
    store_at(&cache, "a", 1);
    store_at(&cache, "b", 2);
    store_at(&cache, "c", 3);
    assert_true(holds(&cache, "a"));
    cache_close(&cache);
    cache_open(&cache, "cache", 0, true);
    assert_true(holds(&cache, "a") && !holds(&cache, "b") && holds(&cache, "c"));
    assert_int_equal(cache_counters(&cache).bytes, 2 * ENTRY_SIZE);
    cache_close(&cache);
}

TEST(a_full_disk_leaves_no_entry_and_no_draft) {
    Cache cache;
    struct rlimit before;
    cache_open(&cache, "cache", UINT64_MAX, false);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ENTRY_SIZE - 1, before.rlim_max}), 0);
    store(&cache, "a");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_true(cache.store_failed && !holds(&cache, "a"));
    assert_int_equal(rmdir("cache/v1/drafts"), 0);
    store(&cache, "a");
    assert_true(holds(&cache, "a"));
    cache_close(&cache);
}

TEST(a_claim_lasts_until_it_is_released_or_its_holder_ends) {
    Cache first, second;
    Digest a = key_of("a"), b = key_of("b");
    cache_open(&first, "cache", UINT64_MAX, false);
    cache_open(&second, "cache", UINT64_MAX, false);
    assert_true(cache_claim(&first, &a) && cache_claim(&second, &b));
    assert_false(cache_claim(&second, &a) || cache_claim(&first, &b));
    cache_release(&first, &a);
    assert_true(cache_claim(&second, &a));
    cache_close(&second);
    assert_true(cache_claim(&first, &a) && cache_claim(&first, &b));
    cache_close(&first);
}

static void count_hits(void *context) {
    Cache own;
    cache_open(&own, "cache", UINT64_MAX, false);
    for (int i = 0; i < 50; i++)
        cache_count_uses(i % 2 ? &own : context, 1, 0);
    cache_close(&own);
}

TEST(no_count_is_lost_between_threads_or_openings) {
    Cache shared;
    cache_open(&shared, "cache", UINT64_MAX, false);
    parallel_run(4, count_hits, &shared);
    assert_int_equal(cache_counters(&shared).hits, 200);
    cache_close(&shared);
}

TEST(a_history_keeps_the_newest_of_all_builds) {
    Cache cache;
    History first, second;
    cache_open(&cache, "cache", UINT64_MAX, false);
    history_open(&first, &cache, "opc");
    history_open(&second, &cache, "opc");
    history_add(&first, "Add", (CompileEffort){1, 10});
    history_add(&first, "Mul", (CompileEffort){2, 20});
    history_add(&second, "Add", (CompileEffort){3, 30});
    history_close(&first);
    history_close(&second);
    history_open(&first, &cache, "opc");
    assert_int_equal(history_find(&first, "Add").peak_memory, 30);
    assert_int_equal(history_find(&first, "Mul").peak_memory, 20);
    assert_int_equal(history_find(&first, "Sub").peak_memory, 0);
    history_close(&first);
    cache_close(&cache);
}

static Digest fingerprint_of(Cache *cache, const char *path) {
    Fingerprint fingerprint = fingerprint_start(cache);
    fingerprint_add_files(&fingerprint, "tree", path, NULL);
    return fingerprint_finish(&fingerprint);
}

// What this process has read so far, by the kernel's count.
static uint64_t bytes_read(void) {
    Text counts = {0};
    if (!file_read("/proc/self/io", 4096, &counts, &error))
        skip();
    uint64_t count = strtoull(text_string(&counts) + strlen("rchar:"), NULL, 10);
    text_free(&counts);
    return count;
}

TEST(an_unchanged_file_is_not_read_again) {
    enum { SIZE = 1 << 20 };
    Cache cache;
    assert_true(file_save("tree/file", "", 0, &error) && truncate("tree/file", SIZE) == 0);
    clock_sleep(0.05);
    uint64_t start = bytes_read();
    cache_open(&cache, "cache", UINT64_MAX, false);
    Digest first = fingerprint_of(&cache, "tree");
    Digest second = fingerprint_of(&cache, "tree");
    assert_in_range(bytes_read() - start, SIZE, 2 * SIZE - 1);
    assert_memory_equal(&first, &second, sizeof first);
    assert_int_equal(rename("tree/file", "tree/other"), 0);
    second = fingerprint_of(&cache, "tree");
    assert_memory_not_equal(&first, &second, sizeof first);
    cache_close(&cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_unit_test(every_truncation_and_every_changed_byte_is_a_miss),
        scratch_unit_test(closing_evicts_the_least_recently_used),
        scratch_unit_test(a_full_disk_leaves_no_entry_and_no_draft),
        scratch_unit_test(a_claim_lasts_until_it_is_released_or_its_holder_ends),
        scratch_unit_test(no_count_is_lost_between_threads_or_openings),
        scratch_unit_test(a_history_keeps_the_newest_of_all_builds),
        scratch_unit_test(an_unchanged_file_is_not_read_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
